//! A graph whose names are resolved to positions. The checks, the code and the diagram all come from it.

use graph_diagram::{Body, Diagram};
pub use graph_diagram::{EdgeKind, Source, Target};
use proc_macro2::Span;
use syn::{Expr, Ident, Pat};

use super::ast::{Flow, Header, Lint, Options, Promise};

pub struct Model {
    pub header: Header,
    pub nodes: Vec<Node>,
    pub joins: Vec<Join>,
    pub edges: Vec<Edge>,
    pub rules: Vec<Rule>,
    /// Each with the node that it is about.
    pub promises: Vec<(usize, Promise<usize>)>,
    /// An edge was refused or never read, so any check would judge another graph than was meant.
    pub edges_missing: bool,
}

pub struct Node {
    pub ident: Ident,
    pub name: String,
    pub origin: Origin,
    pub options: Options,
    /// Edges pass it an argument.
    pub takes_argument: bool,
    pub fanned_out: bool,
    pub binds_returned: bool,
}

pub enum Origin {
    /// Declared by its name alone.
    Named,
    Value(Box<Expr>),
    /// Used, but never declared. It stands in so that checks can go on, and is never at fault.
    Unknown {
        nearest: Option<usize>,
    },
}

pub struct Join {
    /// In order.
    pub members: Vec<usize>,
    pub span: Span,
}

pub struct Edge {
    pub from: Source,
    pub to: Target,
    pub kind: EdgeKind,
    /// It carries an argument or an exit.
    pub passes_value: bool,
    pub label: String,
    /// Where its target is named.
    pub span: Span,
}

/// The edges that one statement gives one source.
pub struct Rule {
    pub from: Source,
    pub binding: Option<Pat>,
    pub flow: Flow<usize>,
}

impl Node {
    pub fn is_unknown(&self) -> bool {
        matches!(self.origin, Origin::Unknown { .. })
    }

    /// Whether it is written as a graph is: `Child`, or `Child.with(..)` and the like. A macro sees no
    /// types, so this is all that it can go by.
    fn looks_like_a_graph(&self) -> bool {
        let mut value = match &self.origin {
            Origin::Value(value) => &**value,
            Origin::Named | Origin::Unknown { .. } => return is_type_name(&self.name),
        };
        loop {
            value = match value {
                Expr::MethodCall(call) if call.method == "map" && call.args.len() == 2 => {
                    return true;
                }
                Expr::MethodCall(call) if call.method == "with" || call.method == "boxed" => {
                    &call.receiver
                }
                Expr::Group(group) => &group.expr,
                Expr::Path(path) => {
                    let last = path.path.segments.last();
                    return last.is_some_and(|last| is_type_name(&last.ident.to_string()));
                }
                _ => return false,
            }
        }
    }
}

fn is_type_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

impl Model {
    /// Fallbacks are called by number too, after all the nodes.
    pub fn fallback_number(&self, node: usize) -> usize {
        self.nodes.len() + node
    }

    /// The joins that each node is a member of.
    pub fn joins_of(&self) -> Vec<Vec<usize>> {
        let mut joins_of = vec![Vec::new(); self.nodes.len()];
        for (index, join) in self.joins.iter().enumerate() {
            for &member in &join.members {
                joins_of[member].push(index);
            }
        }
        joins_of
    }

    /// Whether the graph, or any of `nodes`, turns the check off.
    pub fn allows(&self, lint: Lint, nodes: impl IntoIterator<Item = usize>) -> bool {
        let mut nodes = nodes.into_iter();
        self.header.allows.contains(&lint)
            || nodes.any(|n| self.nodes[n].options.allows.contains(&lint))
    }

    pub fn source_name(&self, source: Source) -> String {
        match source {
            Source::Start => "START".to_owned(),
            Source::Node(node) => self.nodes[node].name.clone(),
            Source::Join(join) => self.list(&self.joins[join].members),
        }
    }

    /// `a`, or `[a, b]`.
    pub fn list(&self, nodes: &[usize]) -> String {
        const SHOWN: usize = 8;
        let mut names: Vec<_> = nodes
            .iter()
            .take(SHOWN)
            .map(|&n| &*self.nodes[n].name)
            .collect();
        names.extend((nodes.len() > SHOWN).then_some(".."));
        match names[..] {
            [only] => only.to_owned(),
            _ => format!("[{}]", names.join(", ")),
        }
    }

    pub fn diagram(&self) -> Diagram {
        let nodes = self.nodes.iter().map(|node| graph_diagram::Node {
            name: node.name.clone(),
            deferred: node.options.defer,
            fanned_out: node.fanned_out,
            body: if node.looks_like_a_graph() {
                Body::Folded
            } else {
                Body::Function
            },
        });
        let edges = self.edges.iter().map(|edge| graph_diagram::Edge {
            from: edge.from,
            to: edge.to,
            kind: edge.kind,
            label: edge.label.clone(),
        });
        Diagram {
            nodes: nodes.collect(),
            joins: self.joins.iter().map(|join| join.members.clone()).collect(),
            edges: edges.collect(),
        }
    }
}
