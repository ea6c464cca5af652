//! From names to positions, and from chains to single edges.

mod chains;
mod edges;
mod promises;

use std::collections::{HashMap, HashSet};

use proc_macro2::Span;
use syn::Ident;

use super::{
    ast::{self, Declaration},
    model::{Join, Model, Node, Origin, Source, Target},
};
use crate::{
    errors::{Errors, nearest},
    tokens::name,
};

const MAX_NODES: usize = 2_000;
const MAX_EDGES: usize = 20_000;

/// Names that mean something else in `graph!`, or on the graph's type.
const RESERVED: [&str; 4] = ["START", "END", "MERMAID", "with"];

const DECLARE: &str = "declare it in `nodes { .. }`";

struct Resolver<'a> {
    model: Model,
    errors: &'a mut Errors,
    positions: HashMap<String, usize>,
    declared: usize,
    report_unknown: bool,
    /// Edges without an argument, each with the arm that it is in.
    plain_edges: HashSet<(Source, Target, usize)>,
    arms: usize,
    too_large: bool,
}

pub fn resolve(graph: ast::Graph, errors: &mut Errors) -> Model {
    let model = Model {
        header: graph.header,
        nodes: Vec::new(),
        joins: Vec::new(),
        edges: Vec::new(),
        rules: Vec::new(),
        promises: Vec::new(),
        edges_missing: graph.edges_missing || graph.nodes_missing,
    };
    let mut resolver = Resolver {
        model,
        errors,
        positions: HashMap::new(),
        declared: 0,
        report_unknown: !graph.nodes_missing,
        plain_edges: HashSet::new(),
        arms: 0,
        too_large: false,
    };
    graph
        .nodes
        .into_iter()
        .for_each(|node| resolver.declare(node));
    resolver.declared = resolver.model.nodes.len();
    resolver.check_aliases();
    for statement in graph.statements {
        resolver.statement(statement);
    }
    resolver.promises();
    resolver.mark_forks();
    resolver.check_arguments();
    resolver.model
}

impl Resolver<'_> {
    /// Reports a fault that costs the graph an edge.
    fn refuse<T>(&mut self, span: Span, problem: impl std::fmt::Display, help: &str) -> Option<T> {
        self.errors.at(span, problem, help);
        self.model.edges_missing = true;
        None
    }

    fn has_room(&mut self, span: Span) -> bool {
        if !self.too_large
            && (self.model.nodes.len() > MAX_NODES || self.model.edges.len() >= MAX_EDGES)
        {
            let problem =
                format!("a graph can have at most {MAX_NODES} nodes and {MAX_EDGES} edges");
            self.refuse::<()>(span, problem, "move some into subgraphs");
            self.too_large = true;
        }
        !self.too_large
    }

    fn declare(
        &mut self,
        Declaration {
            name: ident,
            value,
            options,
        }: Declaration,
    ) {
        let (name, span) = (name(&ident), ident.span());
        if RESERVED.contains(&&*name) {
            let help = match name.as_str() {
                "START" | "END" => "every graph has it, so remove it from this list".to_owned(),
                _ => format!("the graph's type uses that name; write `other_name = {name}`"),
            };
            self.errors
                .at(span, format!("`{name}` cannot name a node"), help);
        } else if self.positions.contains_key(&name) {
            let help =
                format!("remove one; to use the function twice, write `other_name = {ident}`");
            self.errors
                .at(span, format!("the node `{name}` is declared twice"), help);
        } else if self.has_room(span) {
            let origin = value.map_or(Origin::Named, |value| Origin::Value(Box::new(value)));
            self.add_node(ident, origin, options);
            self.has_room(span);
        }
    }

    fn add_node(&mut self, ident: Ident, origin: Origin, options: ast::Options) -> usize {
        let (name, position) = (name(&ident), self.model.nodes.len());
        self.positions.insert(name.clone(), position);
        self.model.nodes.push(Node {
            ident,
            name,
            origin,
            options,
            takes_argument: false,
            fanned_out: false,
            binds_returned: false,
        });
        position
    }

    fn check_aliases(&mut self) {
        let mut taken: HashSet<_> = self.positions.keys().cloned().collect();
        for alias in self
            .model
            .nodes
            .iter()
            .flat_map(|node| &node.options.aliases)
        {
            if !taken.insert(name(alias)) {
                let problem = format!("`{alias}` already names a node");
                self.errors.at(
                    alias.span(),
                    problem,
                    "an alias is a name that no node has any more",
                );
            }
        }
    }

    /// `advice` is for a name that is like no node's.
    fn node(&mut self, ident: &Ident, advice: &str) -> Option<usize> {
        let name = name(ident);
        if let Some(&position) = self.positions.get(&name) {
            return Some(position);
        }
        if !self.has_room(ident.span()) {
            return None;
        }
        let declared = self.model.nodes[..self.declared]
            .iter()
            .map(|node| &*node.name);
        let known: Vec<_> = declared.chain(["START", "END"]).collect();
        let near = nearest(&name, &known)
            .or_else(|| nearest(name.trim_matches('_'), &known))
            .map(str::to_owned);
        if self.report_unknown && !RESERVED.contains(&&*name) {
            let help = match &near {
                Some(near) => format!("did you mean `{near}`?"),
                None => advice.to_owned(),
            };
            self.errors
                .at(ident.span(), format!("unknown node `{name}`"), help);
        }
        let nearest = near
            .as_ref()
            .and_then(|near| self.positions.get(near).copied());
        self.model.edges_missing |= near.is_some() && nearest.is_none();
        Some(self.add_node(
            ident.clone(),
            Origin::Unknown { nearest },
            ast::Options::default(),
        ))
    }

    fn source(&mut self, ident: &Ident) -> Option<Source> {
        if ident == "END" {
            return self.refuse(
                ident.span(),
                "no edge can leave `END`",
                "start it from the node before `END`",
            );
        }
        if ident == "START" {
            Some(Source::Start)
        } else {
            self.node(ident, DECLARE).map(Source::Node)
        }
    }

    fn join(&mut self, names: &[&Ident], span: Span) -> Option<Source> {
        let mut members = Vec::new();
        for ident in names {
            match self.source(ident)? {
                Source::Node(node) if members.contains(&node) => {
                    self.errors.at(
                        ident.span(),
                        format!("`{ident}` is in this join twice"),
                        "remove one",
                    );
                }
                Source::Node(node) => members.push(node),
                _ => {
                    return self.refuse(
                        ident.span(),
                        "`START` cannot be part of a join",
                        "it has always passed, so remove it",
                    );
                }
            }
        }
        members.sort_unstable();
        let joins = &mut self.model.joins;
        match members[..] {
            [] => self.refuse(
                span,
                "this join waits for nothing",
                "list its nodes, or start from `START`",
            ),
            [only] => Some(Source::Node(only)),
            _ => Some(Source::Join(
                joins
                    .iter()
                    .position(|join| join.members == members)
                    .unwrap_or_else(|| {
                        joins.push(Join { members, span });
                        joins.len() - 1
                    }),
            )),
        }
    }
}
