//! Draws a graph as a Mermaid flowchart, for the compiler and the runtime alike.
//!
//! This is a part of `graph-runtime`, and has no stable API of its own.

mod marks;
mod text;

use std::fmt::{self, Display, Formatter};

use marks::Styles;
pub use marks::{Mark, Marks};

/// Where an edge starts. Nodes and joins go by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// `START`.
    Start,
    /// A node.
    Node(usize),
    /// A join.
    Join(usize),
}

/// Where an edge leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// A node.
    Node(usize),
    /// `END`.
    End,
}

/// How an edge is taken. A plain edge is none of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EdgeKind {
    /// A route decides.
    pub conditional: bool,
    /// Together with others.
    pub fork: bool,
    /// Once for each item of a list.
    pub fan_out: bool,
}

/// A graph to draw. It displays as Mermaid.
#[derive(Debug)]
pub struct Diagram {
    /// Its nodes.
    pub nodes: Vec<Node>,
    /// The members of each join.
    pub joins: Vec<Vec<usize>>,
    /// Its edges.
    pub edges: Vec<Edge>,
}

/// A node to draw.
#[derive(Debug)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Whether it has `#[defer]`.
    pub deferred: bool,
    /// Whether it is the target of a `for`.
    pub fanned_out: bool,
    /// What is inside it.
    pub body: Body,
}

/// What is inside a node.
#[derive(Debug)]
pub enum Body {
    /// Nothing to draw.
    Function,
    /// A subgraph that is not drawn.
    Folded,
    /// A subgraph that is.
    Opened(Diagram),
}

/// An edge to draw.
#[derive(Debug)]
pub struct Edge {
    /// Where it starts.
    pub from: Source,
    /// Where it leads.
    pub to: Target,
    /// How it is taken.
    pub kind: EdgeKind,
    /// Any text, or none.
    pub label: String,
}

impl Display for Diagram {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "flowchart TD")?;
        self.draw(f, "", 1, &Marks::default(), &mut Styles::default())
    }
}

impl Diagram {
    /// The diagram with what some runs did marked on it.
    pub fn marked(&self, marks: &Marks) -> impl Display {
        fmt::from_fn(|f| {
            let mut styles = Styles::default();
            writeln!(f, "flowchart TD")?;
            self.draw(f, "", 1, marks, &mut styles)?;
            styles.fmt(f)
        })
    }

    /// `scope` keeps the ids of an opened subgraph apart from all others.
    fn draw(
        &self,
        f: &mut Formatter<'_>,
        scope: &str,
        level: usize,
        marks: &Marks,
        styles: &mut Styles,
    ) -> fmt::Result {
        let indent = "    ".repeat(level);
        let id = |node: usize| format!("{scope}{}", text::id(&self.nodes[node].name, node));

        writeln!(f, "{indent}{scope}START([START])")?;
        for (index, node) in self.nodes.iter().enumerate() {
            let (id, mut label) = (id(index), text::label(&node.name));
            if node.deferred {
                label.push_str(" (deferred)");
            }
            if let Some(&mark) = marks.nodes.get(&index) {
                label.push_str(mark.suffix());
                styles.node(&id, mark);
            }
            match &node.body {
                Body::Opened(inner) => {
                    writeln!(f, "{indent}subgraph {id}[\"{label}\"]")?;
                    let unmarked = Marks::default();
                    let marks = marks.subgraphs.get(&index).unwrap_or(&unmarked);
                    inner.draw(f, &format!("{scope}g{index}_"), level + 1, marks, styles)?;
                    writeln!(f, "{indent}end")?;
                }
                Body::Folded => writeln!(f, "{indent}{id}[[\"{label}\"]]")?,
                Body::Function if node.fanned_out => {
                    writeln!(f, "{indent}{id}[\"{label}\"]@{{ shape: processes }}")?;
                }
                Body::Function => writeln!(f, "{indent}{id}[\"{label}\"]")?,
            }
        }
        writeln!(f, "{indent}{scope}END([END])")?;

        for (join, members) in self.joins.iter().enumerate() {
            writeln!(f, "{indent}{scope}join{join}{{{{join}}}}")?;
            let leaves_it = |&edge: &usize| self.edges[edge].from == Source::Join(join);
            let is_passed = marks.edges.keys().any(leaves_it);
            for &member in members {
                writeln!(f, "{indent}{} === {scope}join{join}", id(member))?;
                styles.link(is_passed);
            }
        }
        for (index, edge) in self.edges.iter().enumerate() {
            let from = match edge.from {
                Source::Start => format!("{scope}START"),
                Source::Node(node) => id(node),
                Source::Join(join) => format!("{scope}join{join}"),
            };
            let to = match edge.to {
                Target::Node(node) => id(node),
                Target::End => format!("{scope}END"),
            };
            let arrow = match edge.kind {
                EdgeKind { fan_out: true, .. } => "==o",
                EdgeKind { fork: true, .. } => "==>",
                EdgeKind {
                    conditional: true, ..
                } => "-.->",
                _ => "-->",
            };
            let mut label = text::label(&edge.label);
            if let Some(times) = marks.edges.get(&index) {
                label = format!("{label} ×{times}").trim_start().to_owned();
            }
            styles.link(marks.edges.contains_key(&index));
            match label.as_str() {
                "" => writeln!(f, "{indent}{from} {arrow} {to}")?,
                label => writeln!(f, "{indent}{from} {arrow}|\"{label}\"| {to}")?,
            }
        }
        Ok(())
    }
}
