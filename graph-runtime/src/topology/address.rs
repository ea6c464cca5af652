//! Names for the work that is done within one step of the outermost graph.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The name of a task, or of something within one. Its parts alternate between tasks and keys: a
/// task, then the key of a question, effect or subgraph in it, then a task of that subgraph, and so
/// on. Each task's part includes its step, so no two passes of a loop share an address.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Address(Vec<String>);

impl Address {
    pub const EMPTY: Self = Self(Vec::new());
    /// The address of the outermost graph.
    pub const ROOT: &Self = &Self::EMPTY;

    pub fn task(&self, step: u64, node: &str, item: Option<usize>) -> Self {
        let mut name = format!("{step}:");
        let _ = super::path::write_task(&mut name, node, item);
        self.key(&name)
    }

    pub fn key(&self, key: &str) -> Self {
        Self([&self.0[..], &[key.to_owned()]].concat())
    }

    /// The last part, which is the key if this is the address of a question or an effect.
    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// The address without its last part.
    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    /// If `self` is a graph's address, returns the part that names its task which contains `inner`.
    pub fn task_around<'a>(&self, inner: &'a Self) -> Option<&'a str> {
        inner
            .0
            .strip_prefix(&self.0[..])?
            .first()
            .map(String::as_str)
    }

    /// How many more parts this address has than `outer`, if it is within `outer`.
    pub fn below(&self, outer: &Self) -> Option<usize> {
        self.0.strip_prefix(&outer.0[..]).map(<[_]>::len)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for part in self.0.iter().filter(|part| !part.is_empty()) {
            let part = part.replace('%', "%25").replace('/', "%2F");
            write!(f, "{separator}{part}")?;
            separator = "/";
        }
        Ok(())
    }
}
