//! Finds the graphs in a crate's source, without expanding it.

use std::{
    collections::BTreeMap,
    fmt, fs,
    io::{self, ErrorKind},
    path::Path,
};

use syn::visit::{self, Visit};

use super::about;
use crate::{errors::Errors, graph, tokens::name};

/// The folders of a crate that hold its own code.
pub const SOURCES: [&str; 2] = ["src", "examples"];

/// The graphs of one crate.
#[derive(Default)]
pub struct Graphs {
    /// The folders, file, modules and functions that the search is in.
    place: Vec<String>,
    /// Diagrams by name, and then by place.
    found: BTreeMap<String, BTreeMap<String, String>>,
    /// The place and the code of each file or graph that does not parse.
    broken: Vec<(String, String)>,
}

/// Why a name has no diagram.
pub enum Missing<'a> {
    Unknown { name: &'a str, known: Vec<String> },
    Ambiguous { name: &'a str, choices: Vec<String> },
    Broken { name: &'a str, place: &'a str },
}

impl fmt::Display for Missing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown { name, known } => {
                write!(f, "there is no graph `{name}` under `src` or `examples`")?;
                match known[..] {
                    [] => Ok(()),
                    _ => write!(f, "; the graphs are {}", known.join(", ")),
                }
            }
            Self::Ambiguous { name, choices } => {
                write!(
                    f,
                    "several graphs are named `{name}`; write one of {}",
                    choices.join(", ")
                )
            }
            Self::Broken { name, place } => {
                write!(
                    f,
                    "`{name}` cannot be drawn, because the code in {place} has an error"
                )
            }
        }
    }
}

impl Graphs {
    pub fn under(root: &Path) -> io::Result<Self> {
        let mut graphs = Self::default();
        for source in SOURCES {
            graphs.search(&root.join(source))?;
        }
        Ok(graphs)
    }

    /// Each diagram under its graph's name, which begins with its place if another graph shares it.
    pub fn diagrams(&self) -> impl Iterator<Item = (String, &str)> {
        self.found.iter().flat_map(|(name, places)| {
            places
                .iter()
                .map(move |(place, diagram)| match places.len() {
                    1 => (name.clone(), diagram.as_str()),
                    _ => (format!("{place}.{name}"), diagram.as_str()),
                })
        })
    }

    /// The diagram of `Name`, or of `place.Name`.
    pub fn find<'a>(&'a self, name: &'a str) -> Result<&'a str, Missing<'a>> {
        let (place, bare) = name.rsplit_once('.').unwrap_or(("", name));
        let places = self.found.get(bare).into_iter().flatten();
        let fitting: Vec<_> = places
            .filter(|(at, _)| place.is_empty() || *at == place)
            .collect();
        let declares = |code: &str| {
            let heads = code.split('<').map(str::trim_end);
            let mut before = heads.filter_map(|head| head.strip_suffix(bare));
            before.any(|text| !text.ends_with(char::is_alphanumeric))
        };
        match fitting[..] {
            [(_, diagram)] => Ok(diagram),
            [] => Err(match self.broken.iter().find(|(_, code)| declares(code)) {
                Some((place, _)) => Missing::Broken { name, place },
                None => {
                    let known = self.diagrams().map(|(name, _)| name).collect();
                    Missing::Unknown { name, known }
                }
            }),
            _ => {
                let choices = fitting
                    .iter()
                    .map(|(at, _)| format!("{at}.{bare}"))
                    .collect();
                Err(Missing::Ambiguous { name, choices })
            }
        }
    }

    fn search(&mut self, path: &Path) -> io::Result<()> {
        let stem = path.file_stem().unwrap_or_default();
        self.place.push(stem.to_string_lossy().into_owned());
        if path.is_dir() && !path.is_symlink() {
            for entry in fs::read_dir(path).map_err(|error| about(path, &error))? {
                self.search(&entry?.path())?;
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            match fs::read_to_string(path) {
                Ok(code) => match syn::parse_file(&code) {
                    Ok(file) => self.visit_file(&file),
                    // If it is part of the crate, rustc will say what is wrong with it.
                    Err(_) => self.broken.push((self.place.join("."), code)),
                },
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

impl Visit<'_> for Graphs {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.within(&module.ident, &module.attrs, |graphs| {
            visit::visit_item_mod(graphs, module)
        });
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.within(&function.sig.ident, &function.attrs, |graphs| {
            visit::visit_item_fn(graphs, function)
        });
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if call
            .path
            .segments
            .last()
            .is_none_or(|last| last.ident != "graph")
        {
            return;
        }
        let (place, mut errors) = (self.place.join("."), Errors::default());
        match graph::understand(call.tokens.clone(), &mut errors) {
            Some(model) if errors.0.is_empty() => {
                let places = self.found.entry(name(&model.header.name)).or_default();
                places.insert(place, model.diagram().to_string());
            }
            _ => self.broken.push((place, call.tokens.to_string())),
        }
    }
}
