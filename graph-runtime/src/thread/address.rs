//! Names for the work done within one step of a thread.

use std::fmt;

use crate::serde_impls::serde_newtype;

/// Tasks and keys in turn: a task, then the key of a question, effect or subgraph in it, then a task
/// of that subgraph, and so on. Each task carries its step, so no two laps of a loop share a name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address(Vec<String>);

serde_newtype!(Address);

impl Address {
    pub const EMPTY: Self = Self(Vec::new());

    pub fn task(&self, step: u64, node: &str, item: Option<usize>) -> Self {
        let mut name = format!("{step}:");
        let _ = crate::path::write_task(&mut name, node, item);
        self.key(&name)
    }

    pub fn key(&self, key: &str) -> Self {
        Self([&self.0[..], &[key.to_owned()]].concat())
    }

    /// How many parts below `outer` it lies, if it is within `outer`.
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
