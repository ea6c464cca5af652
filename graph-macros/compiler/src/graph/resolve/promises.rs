//! Finds the nodes that promises name.

use syn::Ident;

use super::Resolver;
use crate::{
    errors::nearest,
    graph::ast::{Promise, Terms},
    tokens::name,
};

impl Resolver<'_> {
    pub(super) fn promises(&mut self) {
        for node in 0..self.declared {
            for promise in std::mem::take(&mut self.model.nodes[node].options.promises) {
                let terms = match promise.terms {
                    Terms::After { nodes, unchanged } => Terms::After {
                        nodes: (nodes.iter())
                            .filter_map(|earlier| self.earlier(node, earlier))
                            .collect(),
                        unchanged,
                    },
                    Terms::AtMostOnce => Terms::AtMostOnce,
                    Terms::Needs(fields) => Terms::Needs(fields),
                };
                let (first, last) = (promise.first, promise.last);
                self.model
                    .promises
                    .push((node, Promise { first, last, terms }));
            }
        }
    }

    /// The position of a node that `node` promises to come after.
    fn earlier(&mut self, node: usize, ident: &Ident) -> Option<usize> {
        let name = name(ident);
        let (problem, help) = match (self.positions.get(&name), name.as_str()) {
            (Some(&position), _) if position != node => return Some(position),
            (Some(_), _) => (
                format!("broken promise: the first run of `{name}` cannot come after `{name}`"),
                "name the node that must finish before it".to_owned(),
            ),
            (None, "START" | "END") => (
                format!("a promise cannot name `{name}`, which is not a node"),
                "name the node that must finish first; `#[defer]` makes a node wait for all others"
                    .to_owned(),
            ),
            (None, _) if self.report_unknown => {
                (format!("unknown node `{name}`"), self.suggest(&name))
            }
            (None, _) => return None,
        };
        self.errors.at(ident.span(), problem, help);
        None
    }

    fn suggest(&self, unknown: &str) -> String {
        let nodes = &self.model.nodes[..self.declared];
        let known = Vec::from_iter(nodes.iter().map(|node| node.name.as_str()));
        let renamed =
            (nodes.iter()).find(|node| node.options.aliases.iter().any(|old| name(old) == unknown));
        match renamed
            .map(|node| node.name.as_str())
            .or_else(|| nearest(unknown, &known))
        {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "a promise names nodes of its own graph, and a subgraph counts as one; this graph has `{}`",
                self.model.list(&Vec::from_iter(0..self.declared))
            ),
        }
    }
}
