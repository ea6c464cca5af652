use std::{fs, io, path::PathBuf, time::SystemTime};

use tempfile::TempDir;

use super::Mode;

#[test]
fn each_graph_gets_a_file_that_is_written_only_when_it_changes() {
    let root = tempfile::tempdir().unwrap();
    let (src, out) = (root.path().join("src"), root.path().join("diagrams"));
    let graph = |name, node| {
        format!("graph! {{ {name}<S> {{ nodes {{ {node} }} START -> {node} -> END; }} }}")
    };
    let write = |node| {
        let (solo, twin, hidden) = (
            graph("Solo", node),
            graph("Twin", "a"),
            graph("Hidden", "a"),
        );
        let code = format!(
            "\u{feff}{solo}\r\nmod m {{ {twin} }} fn f() {{ gr::{twin} }} #[cfg(test)] mod t {{ {hidden} }}"
        );
        fs::write(src.join("lib.rs"), code).unwrap();
        super::write_for(root.path(), &out).unwrap();
    };
    fs::create_dir(&src).unwrap();
    fs::write(src.join("half_typed.rs"), "fn (").unwrap();
    write("first");

    let files = fs::read_dir(&out)
        .unwrap()
        .map(|file| file.unwrap().file_name());
    let mut files: Vec<_> = files.collect();
    files.sort();
    assert_eq!(
        files,
        ["Solo.mmd", "src.lib.f.Twin.mmd", "src.lib.m.Twin.mmd"]
    );

    let solo = out.join("Solo.mmd");
    let file = fs::File::options().write(true).open(&solo).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    write("first");
    assert_eq!(
        file.metadata().unwrap().modified().unwrap(),
        SystemTime::UNIX_EPOCH
    );
    write("second");
    assert!(
        fs::read_to_string(solo)
            .unwrap()
            .contains("START --> n_second")
    );
}

const SOLO: &str = "flowchart TD
    START([START])
    n_a[\"a\"]
    END([END])
    START --> n_a
    n_a --> END
";

/// A crate that has the graph `Solo`, two named `Twin` and one that does not parse.
struct Crate(TempDir);

impl Crate {
    fn new(page: impl AsRef<[u8]>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let graph = |name| format!("graph! {{ {name}<S> {{ nodes {{ a }} START -> a -> END; }} }}");
        let (solo, twin) = (graph("Solo"), graph("Twin"));
        let code = format!("{solo} {twin} mod m {{ {twin} }} graph! {{ Typo<S> {{ nodes }} }}");
        fs::create_dir(root.path().join("src")).unwrap();
        fs::write(root.path().join("src/lib.rs"), code).unwrap();
        fs::write(root.path().join("README.md"), page).unwrap();
        Self(root)
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("README.md")
    }

    fn sync(&self, mode: Mode) -> io::Result<()> {
        super::sync_for(self.0.path(), &self.file(), mode)
    }

    fn page(&self) -> Vec<u8> {
        fs::read(self.file()).unwrap()
    }
}

/// A line that ends in `@` stands for the diagram, with what precedes the `@` before each line.
fn drawn(page: &str) -> String {
    let line = |line: &str| match line.strip_suffix("@\n") {
        Some(margin) => SOLO
            .lines()
            .map(|line| format!("{margin}{line}\n"))
            .collect(),
        None => line.to_owned(),
    };
    page.split_inclusive('\n').map(line).collect()
}

#[track_caller]
fn updates_bytes(before: &[u8], after: &[u8]) {
    let subject = Crate::new(before);
    assert_eq!(subject.sync(Mode::Check).is_ok(), before == after);
    assert_eq!(subject.page(), before);
    for _ in 0..2 {
        subject.sync(Mode::Update).unwrap();
        assert_eq!(
            subject.page().escape_ascii().to_string(),
            after.escape_ascii().to_string()
        );
    }
    subject.sync(Mode::Check).unwrap();
}

/// Tries each line ending, with and without a byte order mark.
#[track_caller]
fn updates(before: &str, after: &str) {
    for (ending, mark) in [
        ("\n", ""),
        ("\r\n", ""),
        ("\r", ""),
        ("\n", "\u{feff}"),
        ("\r\n", "\u{feff}"),
    ] {
        let saved = |page| format!("{mark}{}", drawn(page).replace('\n', ending));
        updates_bytes(saved(before).as_bytes(), saved(after).as_bytes());
    }
}

#[track_caller]
fn refusal(page: impl AsRef<[u8]>, mode: Mode) -> String {
    let subject = Crate::new(&page);
    let error = subject.sync(mode).unwrap_err().to_string();
    assert_eq!(subject.page(), page.as_ref());
    error.replace(&subject.file().display().to_string(), "FILE")
}

#[test]
fn a_missing_fence_is_added() {
    updates(
        "<!-- graph: Solo -->\nText\n",
        "<!-- graph: Solo -->\n```mermaid\n@\n```\nText\n",
    );
    updates(
        "Text\n<!--Graph:Solo-->  ",
        "Text\n<!--Graph:Solo-->  \n```mermaid\n@\n```",
    );
    updates(
        "<!-- graph: Solo -->\n<!-- graph: src.lib.m.Twin -->\n\n```rust\nkept\n```\n",
        "<!-- graph: Solo -->\n```mermaid\n@\n```\n<!-- graph: src.lib.m.Twin -->\n```mermaid\n@\n```\n\n```rust\nkept\n```\n",
    );
    updates(
        "<!-- graph: Solo -->\nText\n```mermaid\nkept\n```\n",
        "<!-- graph: Solo -->\n```mermaid\n@\n```\nText\n```mermaid\nkept\n```\n",
    );
}

#[test]
fn a_stale_fence_keeps_its_own_spelling() {
    for (opening, closing) in [("```mermaid", "```"), ("~~~~ Mermaid title ", "~~~~~ ")] {
        for old in ["", "old\n\n"] {
            let page =
                |body| format!("<!-- graph: Solo -->\n \n\n{opening}\n{body}{closing}\nText");
            updates(&page(old), &page("@\n"));
        }
    }
}

#[test]
fn a_fence_stays_in_its_list_quote_or_element() {
    updates(
        "1. <!-- graph: Solo -->\n2. b\n",
        "1. <!-- graph: Solo -->\n   ```mermaid\n   @\n   ```\n2. b\n",
    );
    updates(
        "- a\n  - b\n\n    <!-- graph: Solo -->\n    ```mermaid\n    old\n    ```\n",
        "- a\n  - b\n\n    <!-- graph: Solo -->\n    ```mermaid\n    @\n    ```\n",
    );
    updates(
        "> <!-- graph: Solo -->\n",
        "> <!-- graph: Solo -->\n> ```mermaid\n> @\n> ```\n",
    );
    updates(
        "<details>\n<!-- graph: Solo -->\n</details>\n",
        "<details>\n<!-- graph: Solo -->\n\n```mermaid\n@\n```\n</details>\n",
    );
}

#[test]
fn a_marker_in_code_is_ignored() {
    for page in [
        "",
        "```\n<!-- graph: No -->\n```\n",
        "````md\n```\n<!-- graph: No -->\n```\n````\n",
        "- a\n  ~~~\n  <!-- graph: No -->\n  ~~~\n",
        "Text\n\n    <!-- graph: No -->\n\n\t<!-- graph: No -->\n",
        "Write `<!-- graph: No -->` or <!-- graph: No -->\n",
        "<pre>\n\n<!-- graph: No -->\n</pre>\n",
    ] {
        updates(page, page);
    }
}

#[test]
fn other_encodings_and_mixed_line_endings_are_left_alone() {
    let around = |middle: &str| [b"caf\xe9\r\n", drawn(middle).as_bytes(), b"\x93x\x94\r"].concat();
    let (before, after) = (
        "<!-- graph: Solo -->\n",
        "<!-- graph: Solo -->\n```mermaid\n@\n```\n",
    );
    updates_bytes(&around(before), &around(after));

    let utf16: Vec<_> = "\u{feff}<!-- graph: Solo -->"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(
        refusal(utf16, Mode::Update),
        "FILE: the file is UTF-16, or is not text; save it as UTF-8"
    );
}

#[test]
fn an_unclosed_fence_costs_no_text() {
    for rest in [
        "",
        "Text\n```rust\ncode\n```\n",
        "<!-- graph: Solo -->\n```\n",
    ] {
        let page = format!("<!-- graph: Solo -->\n```mermaid\nold\n{rest}");
        assert_eq!(
            refusal(page, Mode::Update),
            "FILE:1: the fence of `Solo` is never closed"
        );
    }
}

#[test]
fn each_stale_unknown_or_ambiguous_graph_is_named() {
    let page =
        "<!-- graph: Solo -->\n<!-- graph: Sol -->\n<!-- graph: Twin -->\n<!-- graph: Typo -->\n";
    let unknown = "\
FILE:2: there is no graph `Sol` under `src` or `examples`; the graphs are Solo, src.lib.Twin, src.lib.m.Twin
FILE:3: several graphs are named `Twin`; write one of src.lib.Twin, src.lib.m.Twin";
    assert_eq!(refusal(page, Mode::Update), unknown);
    let stale = "FILE:1: the diagram of `Solo` is stale; `update_markdown` rewrites it";
    let broken = "FILE:4: `Typo` cannot be drawn, because the code in src.lib has an error";
    assert_eq!(
        refusal(page, Mode::Check),
        format!("{stale}\n{unknown}\n{broken}")
    );
}

#[test]
fn a_graph_with_a_mistake_is_left_for_rustc_to_report() {
    let page = "<!-- graph: Typo -->\n```mermaid\nold\n```\n";
    let subject = Crate::new(page);
    subject.sync(Mode::Update).unwrap();
    assert_eq!(subject.page(), page.as_bytes());
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link() {
    let subject = Crate::new("<!-- graph: Solo -->\n");
    let real = subject.0.path().join("real.md");
    fs::rename(subject.file(), &real).unwrap();
    std::os::unix::fs::symlink(&real, subject.file()).unwrap();
    subject.sync(Mode::Update).unwrap();
    assert!(subject.file().is_symlink());
    assert!(fs::read_to_string(real).unwrap().contains(SOLO));
}
