//! For build scripts: keeps diagrams in `.mmd` and Markdown files true to the code.

mod finder;
mod markdown;
#[cfg(test)]
mod tests;

use std::{
    env, fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process,
};

use finder::{Graphs, Missing, SOURCES};
use markdown::Page;

/// Writes `Name.mmd` into `folder` for each `graph!` under the crate's `src` and `examples`. A relative
/// folder starts at the crate's root. Call it from `build.rs`:
///
/// ```no_run
/// # mod graph_runtime { pub use graph_compiler::build; }
/// fn main() -> std::io::Result<()> {
///     graph_runtime::build::write_diagrams("docs/diagrams")
/// }
/// ```
///
/// Each file holds the graph's `MERMAID`, and is written only if that has changed. Graphs of the same
/// name are told apart by their place, as in `src.team.Name.mmd`. Those under `#[cfg(test)]`, those
/// that other macros put together and those that do not parse are left out. No file is ever removed.
pub fn write_diagrams(folder: impl AsRef<Path>) -> io::Result<()> {
    let root = watched_root("write_diagrams")?;
    write_for(&root, &root.join(folder))
}

/// Rewrites the `mermaid` fence after each `<!-- graph: Name -->` line of a Markdown file, and adds
/// the fence where there is none. A relative path starts at the crate's root.
///
/// ```no_run
/// # mod graph_runtime { pub use graph_compiler::build; }
/// fn main() -> std::io::Result<()> {
///     graph_runtime::build::update_markdown("README.md")
/// }
/// ```
///
/// Every other byte stays as it is, and a marker inside a code block is ignored. The file is written
/// only if a diagram has changed. Graphs are found and named as in [`write_diagrams`].
///
/// It fails, and changes nothing, if a marker names an unknown graph or its fence is never closed.
/// A graph that does not parse keeps its old diagram, so that rustc gets to report the mistake.
pub fn update_markdown(path: impl AsRef<Path>) -> io::Result<()> {
    sync_markdown("update_markdown", path.as_ref(), Mode::Update)
}

/// Fails if [`update_markdown`] would change the file, and names each graph whose diagram is stale
/// or missing. It changes nothing, so it suits a test as well as `build.rs`.
pub fn check_markdown(path: impl AsRef<Path>) -> io::Result<()> {
    sync_markdown("check_markdown", path.as_ref(), Mode::Check)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Update,
    Check,
}

/// The crate's root. Cargo is told to run the build script again when the code in it changes.
fn watched_root(caller: &str) -> io::Result<PathBuf> {
    let root = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let root = root.ok_or_else(|| {
        io::Error::other(format!(
            "`{caller}` must be called from a build script or a test"
        ))
    })?;
    for source in SOURCES.iter().filter(|source| root.join(source).is_dir()) {
        println!("cargo::rerun-if-changed={source}");
    }
    Ok(root)
}

fn write_for(root: &Path, folder: &Path) -> io::Result<()> {
    for (name, diagram) in Graphs::under(root)?.diagrams() {
        let file = folder.join(format!("{name}.mmd"));
        // Git may have checked the file out with other line ends.
        let is_current = fs::read_to_string(&file).is_ok_and(|old| old.lines().eq(diagram.lines()));
        if !is_current {
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(&file, diagram));
            written.map_err(|error| about(&file, &error))?;
        }
    }
    Ok(())
}

fn sync_markdown(caller: &str, path: &Path, mode: Mode) -> io::Result<()> {
    let root = watched_root(caller)?;
    println!("cargo::rerun-if-changed={}", path.display());
    sync_for(&root, &root.join(path), mode)
}

fn sync_for(root: &Path, file: &Path, mode: Mode) -> io::Result<()> {
    let bytes = fs::read(file).map_err(|error| about(file, &error))?;
    let page = Page::new(&bytes).map_err(|error| about(file, &error))?;
    let graphs = Graphs::under(root)?;
    let (mut edits, mut problems) = (Vec::new(), Vec::new());
    for marker in page.markers() {
        let name = marker.name;
        let problem = match graphs.find(name).map(|diagram| page.edit(&marker, diagram)) {
            Ok(Ok(None)) => continue,
            Ok(Ok(Some(edit))) if mode == Mode::Update => {
                edits.push(edit);
                continue;
            }
            Ok(Ok(Some(_))) => {
                format!("the diagram of `{name}` is stale; `update_markdown` rewrites it")
            }
            Ok(Err(markdown::Unclosed)) => format!("the fence of `{name}` is never closed"),
            Err(broken @ Missing::Broken { .. }) if mode == Mode::Update => {
                println!("cargo::warning={broken}");
                continue;
            }
            Err(missing) => missing.to_string(),
        };
        problems.push(format!("{}:{}: {problem}", file.display(), marker.line + 1));
    }
    if !problems.is_empty() {
        return Err(io::Error::new(ErrorKind::InvalidData, problems.join("\n")));
    }
    if !edits.is_empty() {
        replace(file, &markdown::apply(&bytes, edits)).map_err(|error| about(file, &error))?;
    }
    Ok(())
}

/// Replaces a file whole or not at all, because most of it is the user's own text.
fn replace(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = file.canonicalize()?;
    let permissions = file.metadata()?.permissions();
    if permissions.readonly() {
        return Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "the file is read-only",
        ));
    }
    let draft = file.with_added_extension(format!("{}.tmp", process::id()));
    fs::write(&draft, bytes)
        .and_then(|()| fs::set_permissions(&draft, permissions))
        .and_then(|()| fs::rename(&draft, &file))
        .inspect_err(|_| _ = fs::remove_file(&draft))
}

fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
