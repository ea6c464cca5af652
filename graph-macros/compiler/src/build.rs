//! For build scripts.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use syn::visit::{self, Visit};

use crate::{errors::Errors, graph, tokens::name};

/// The folders of a crate that hold its own code.
const SOURCES: [&str; 2] = ["src", "examples"];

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
    let root = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let root = root
        .ok_or_else(|| io::Error::other("`write_diagrams` must be called from a build script"))?;
    for source in SOURCES.iter().filter(|source| root.join(source).is_dir()) {
        println!("cargo::rerun-if-changed={source}");
    }
    write_for(&root, &root.join(folder))
}

fn write_for(root: &Path, folder: &Path) -> io::Result<()> {
    let mut finder = Finder::default();
    for source in SOURCES {
        finder.search(&root.join(source))?;
    }
    for (name, graphs) in &finder.graphs {
        for (place, diagram) in graphs {
            let file = match graphs.len() {
                1 => folder.join(format!("{name}.mmd")),
                _ => folder.join(format!("{place}.{name}.mmd")),
            };
            // Git may have checked the file out with other line ends.
            let is_current =
                fs::read_to_string(&file).is_ok_and(|old| old.lines().eq(diagram.lines()));
            if !is_current {
                let written = fs::create_dir_all(folder).and_then(|()| fs::write(&file, diagram));
                written.map_err(|error| about(&file, &error))?;
            }
        }
    }
    Ok(())
}

fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

#[derive(Default)]
struct Finder {
    /// The folders, file, modules and functions that the search is in.
    place: Vec<String>,
    /// Diagrams by name, and then by place.
    graphs: BTreeMap<String, BTreeMap<String, String>>,
}

impl Finder {
    fn search(&mut self, path: &Path) -> io::Result<()> {
        let stem = path.file_stem().unwrap_or_default();
        self.place.push(stem.to_string_lossy().into_owned());
        if path.is_dir() && !path.is_symlink() {
            for entry in fs::read_dir(path).map_err(|error| about(path, &error))? {
                self.search(&entry?.path())?;
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            match fs::read_to_string(path).map(|code| syn::parse_file(&code)) {
                Ok(Ok(file)) => self.visit_file(&file),
                // If it is part of the crate, rustc will say what is wrong with it.
                Ok(Err(_)) => {}
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidData) => {}
                Err(error) => return Err(about(path, &error)),
            }
        }
        self.place.pop();
        Ok(())
    }

    fn within(
        &mut self,
        ident: &syn::Ident,
        attrs: &[syn::Attribute],
        visit: impl FnOnce(&mut Self),
    ) {
        let is_test = |attr: &syn::Attribute| {
            attr.path().is_ident("cfg")
                && attr
                    .parse_args::<syn::Ident>()
                    .is_ok_and(|word| word == "test")
        };
        if !attrs.iter().any(is_test) {
            self.place.push(name(ident));
            visit(self);
            self.place.pop();
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.within(&module.ident, &module.attrs, |finder| {
            visit::visit_item_mod(finder, module)
        });
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.within(&function.sig.ident, &function.attrs, |finder| {
            visit::visit_item_fn(finder, function)
        });
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let mut errors = Errors::default();
        if call
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "graph")
            && let Some(model) = graph::understand(call.tokens.clone(), &mut errors)
            && errors.0.is_empty()
        {
            let places = self.graphs.entry(name(&model.header.name)).or_default();
            places.insert(self.place.join("."), model.diagram().to_string());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, time::SystemTime};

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
}
