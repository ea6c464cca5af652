//! What runs did, to be marked on a diagram.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

/// What runs did in one graph. Nodes and edges go by position.
#[derive(Debug, Default)]
pub struct Marks {
    /// The nodes that were reached.
    pub nodes: BTreeMap<usize, Mark>,
    /// How often each edge was taken, if it was.
    pub edges: BTreeMap<usize, u64>,
    /// The marks inside each node that is an opened subgraph.
    pub subgraphs: BTreeMap<usize, Marks>,
}

/// What became of a node. Where several apply, the greatest is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// It ran.
    Ran,
    /// A run paused in it or before it.
    Paused,
    /// A run failed in it.
    Failed,
}

impl Mark {
    /// Says in words what the colour says.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Ran => "",
            Self::Paused => " (paused)",
            Self::Failed => " (failed)",
        }
    }

    /// Only outlines are coloured, so that the text stays readable in light and dark themes.
    fn class(self) -> (&'static str, &'static str) {
        match self {
            Self::Ran => ("ran", TAKEN),
            Self::Paused => ("paused", "stroke:#d97706,stroke-width:4px"),
            Self::Failed => ("failed", "stroke:#dc2626,stroke-width:4px"),
        }
    }
}

const TAKEN: &str = "stroke:#16a34a,stroke-width:3px";

/// The lines that colour a diagram, which come after the rest of it.
#[derive(Default)]
pub struct Styles {
    nodes: BTreeMap<Mark, Vec<String>>,
    /// Mermaid numbers links in the order in which they are written.
    links: usize,
    taken: Vec<String>,
}

impl Styles {
    pub fn node(&mut self, id: &str, mark: Mark) {
        self.nodes.entry(mark).or_default().push(id.to_owned());
    }

    pub fn link(&mut self, is_taken: bool) {
        if is_taken {
            self.taken.push(self.links.to_string());
        }
        self.links += 1;
    }
}

impl Display for Styles {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (mark, ids) in &self.nodes {
            let (class, style) = mark.class();
            writeln!(f, "    classDef {class} {style}")?;
            writeln!(f, "    class {} {class}", ids.join(","))?;
        }
        match self.taken[..] {
            [] => Ok(()),
            _ => writeln!(f, "    linkStyle {} {TAKEN}", self.taken.join(",")),
        }
    }
}
