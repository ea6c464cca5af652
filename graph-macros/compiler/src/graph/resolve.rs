//! From names to positions, and from chains to single edges.

use std::collections::{HashMap, HashSet};

use proc_macro2::Span;
use quote::quote;
use syn::{Expr, Ident, Pat, spanned::Spanned};

use super::{
    ast::{self, Arm, Declaration, Flow, Head, Link, Statement},
    model::{Edge, EdgeKind, Join, Model, Node, Origin, Rule, Source, Target},
};
use crate::{
    errors::{Errors, nearest},
    tokens::{name, pretty},
};

const MAX_NODES: usize = 2_000;
const MAX_EDGES: usize = 20_000;

/// Names that mean something else in `graph!`, or on the graph's type.
const RESERVED: [&str; 4] = ["START", "END", "MERMAID", "with"];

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

/// Where in a statement an edge stands.
#[derive(Clone)]
struct Place {
    from: Source,
    kind: EdgeKind,
    /// Different for each arm, and 0 outside any.
    arm: usize,
    labels: Vec<String>,
}

pub fn resolve(graph: ast::Graph, errors: &mut Errors) -> Model {
    let model = Model {
        header: graph.header,
        nodes: Vec::new(),
        joins: Vec::new(),
        edges: Vec::new(),
        rules: Vec::new(),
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

    fn node(&mut self, ident: &Ident) -> Option<usize> {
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
        let near = nearest(&name, declared.chain(["START", "END"])).map(str::to_owned);
        if self.report_unknown && !RESERVED.contains(&&*name) {
            let help = match &near {
                Some(near) => format!("did you mean `{near}`?"),
                None => "declare it in `nodes { .. }`".to_owned(),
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
            self.node(ident).map(Source::Node)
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

    fn statement(&mut self, Statement { head, links }: Statement) -> Option<()> {
        let mut sources = Vec::new();
        match head {
            Head::Join(names, span) => {
                sources.push((self.join(&Vec::from_iter(&names), span)?, None))
            }
            Head::Each(each) => {
                for (ident, binding) in each {
                    sources.push((self.source(&ident)?, binding));
                }
            }
        }
        let mut links = links.iter().peekable();
        while let Some(link) = links.next() {
            for (from, binding) in sources.drain(..) {
                self.rule(from, binding, link);
            }
            if links.peek().is_some() {
                sources.push((self.continuation(link)?, None));
            }
        }
        Some(())
    }

    /// What the next arrow of a chain leaves from.
    fn continuation(&mut self, link: &Link) -> Option<Source> {
        let (span, what) = match link {
            Flow::Go(ident, None) => return self.source(ident),
            Flow::Fork(branches, span) => {
                let names = branches.iter().map(|branch| match branch {
                    Flow::Go(ident, None) => Some(ident),
                    _ => None,
                });
                match names.collect::<Option<Vec<_>>>() {
                    Some(mut names) => {
                        // A repeated name has been reported as a repeated edge.
                        names.sort();
                        names.dedup();
                        return self.join(&names, *span);
                    }
                    None => (*span, "a fork with arguments or routes"),
                }
            }
            Flow::Go(ident, Some(_)) => {
                let problem = format!("passing `{ident}` an argument ends the chain");
                let help = format!(
                    "go on in a new statement, `{ident} -> ..;`; to route on what it returns, \
                     begin that with `{ident}(value) -> ..`"
                );
                return self.refuse(ident.span(), problem, &help);
            }
            Flow::For { to, .. } => (to.span(), "a `for`"),
            Flow::If { branches, .. } => (branches.first()?.0.span(), "an `if`"),
            Flow::Match { token, .. } => (token.span, "a `match`"),
        };
        self.refuse(
            span,
            format!("{what} ends the chain"),
            "go on from its targets in a new statement",
        )
    }

    fn rule(&mut self, from: Source, binding: Option<Pat>, link: &Link) -> Option<()> {
        if let Some(binding) = &binding {
            let Source::Node(node) = from else {
                return self.refuse(
                    binding.span(),
                    "`START` returns no value",
                    "route on `state` or `deps`",
                );
            };
            if std::mem::replace(&mut self.model.nodes[node].binds_returned, true) {
                let problem = format!(
                    "what `{}` returns is bound twice",
                    self.model.nodes[node].name
                );
                return self.refuse(
                    binding.span(),
                    problem,
                    "bind it once, and use it in a fork: `[.., ..]`",
                );
            }
        }
        let place = Place {
            from,
            kind: EdgeKind::default(),
            arm: 0,
            labels: Vec::new(),
        };
        let flow = self.flow(link, &place);
        self.model.rules.push(Rule {
            from,
            binding,
            flow,
        });
        Some(())
    }

    fn flow(&mut self, link: &Link, place: &Place) -> Flow<usize> {
        let mut place = place.clone();
        match link {
            Flow::Go(to, value) => {
                let edge = self.edge(to, value.as_ref(), place);
                edge.map_or_else(Flow::nothing, |edge| Flow::Go(edge, value.clone()))
            }
            Flow::Fork(branches, span) => {
                place.kind.fork |= branches.len() > 1;
                Flow::Fork(
                    branches
                        .iter()
                        .map(|branch| self.flow(branch, &place))
                        .collect(),
                    *span,
                )
            }
            Flow::If {
                branches,
                otherwise,
            } => Flow::If {
                branches: (branches.iter())
                    .map(|(condition, link)| {
                        (condition.clone(), self.arm(link, &place, pretty(condition)))
                    })
                    .collect(),
                otherwise: Box::new(self.arm(otherwise, &place, "else".to_owned())),
            },
            Flow::Match {
                token,
                subject,
                arms,
            } => {
                let arm = |Arm {
                               pattern,
                               guard,
                               flow,
                           }: &Arm<Ident>| {
                    let condition = guard.iter();
                    Arm {
                        flow: self.arm(flow, &place, pretty(quote!(#pattern #(if #condition)*))),
                        pattern: pattern.clone(),
                        guard: guard.clone(),
                    }
                };
                Flow::Match {
                    token: *token,
                    subject: subject.clone(),
                    arms: arms.iter().map(arm).collect(),
                }
            }
            Flow::For {
                loops,
                to,
                argument,
            } => {
                place.kind.fan_out = true;
                let labels = loops
                    .iter()
                    .map(|(item, list)| pretty(quote!(for #item in #list)));
                place.labels.extend(labels);
                let edge = self.edge(to, Some(argument), place);
                edge.map_or_else(Flow::nothing, |to| Flow::For {
                    loops: loops.clone(),
                    to,
                    argument: argument.clone(),
                })
            }
        }
    }

    fn arm(&mut self, link: &Link, outer: &Place, label: String) -> Flow<usize> {
        self.arms += 1;
        let mut place = outer.clone();
        (place.arm, place.kind.conditional, place.kind.fork) = (self.arms, true, false);
        place.labels.push(label);
        self.flow(link, &place)
    }

    fn edge(&mut self, to: &Ident, value: Option<&Expr>, mut place: Place) -> Option<usize> {
        let span = to.span();
        let target = if to == "START" {
            return self.refuse(
                span,
                "no edge can lead to `START`",
                "to loop, lead back to the first node",
            );
        } else if to == "END" {
            if let Some(exit) = value {
                let is_exit = |edge: &Edge| edge.to == Target::End && edge.passes_value;
                if self.model.header.exit.is_none() && !self.model.edges.iter().any(is_exit) {
                    let graph = &self.model.header.name;
                    let help = format!("give their type in the header: `{graph}<..> -> Exit {{`");
                    self.errors
                        .at(span, format!("`{graph}` has no typed exits"), help);
                }
                place.labels.push(format!("exit {}", pretty(exit)));
            }
            Target::End
        } else {
            Target::Node(self.node(to)?)
        };
        if value.is_none() && !self.plain_edges.insert((place.from, target, place.arm)) {
            let problem = format!(
                "the edge `{} -> {to}` is declared twice",
                self.model.source_name(place.from)
            );
            self.errors.at(span, problem, "remove one");
            return None;
        }
        self.has_room(span).then(|| {
            self.model.edges.push(Edge {
                from: place.from,
                to: target,
                kind: place.kind,
                passes_value: value.is_some(),
                label: place.labels.join(", "),
                span,
            });
            self.model.edges.len() - 1
        })
    }

    /// Two statements from one source make a fork too.
    fn mark_forks(&mut self) {
        let mut rules = HashMap::<Source, usize>::new();
        for rule in &self.model.rules {
            *rules.entry(rule.from).or_default() += 1;
        }
        for edge in &mut self.model.edges {
            edge.kind.fork |= !edge.kind.conditional && rules.get(&edge.from) > Some(&1);
        }
    }

    fn check_arguments(&mut self) {
        let Model {
            nodes,
            edges,
            rules,
            ..
        } = &mut self.model;
        for edge in edges.iter() {
            if let Target::Node(node) = edge.to {
                nodes[node].takes_argument |= edge.passes_value;
                nodes[node].fanned_out |= edge.kind.fan_out;
            }
        }
        for edge in edges.iter().filter(|edge| !edge.passes_value) {
            if let Target::Node(node) = edge.to
                && let Node {
                    name,
                    takes_argument: true,
                    ..
                } = &nodes[node]
            {
                let problem =
                    format!("other edges pass `{name}` an argument, but this one does not");
                self.errors.at(
                    edge.span,
                    problem,
                    format!("pass one, as in `{name}(value)`"),
                );
            }
        }
        for rule in rules.iter() {
            if let (Source::Node(node), Some(binding)) = (rule.from, &rule.binding)
                && let Node {
                    name,
                    fanned_out: true,
                    ..
                } = &nodes[node]
            {
                let problem =
                    format!("`{name}` is the target of a `for`, so it has no one value to bind");
                self.errors.at(
                    binding.span(),
                    problem,
                    "gather its results in the state, and route on that",
                );
            }
        }
    }
}
