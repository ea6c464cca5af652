//! Turns what follows one arrow into edges, with their kinds and labels.

use std::collections::HashMap;

use quote::quote;
use syn::{Expr, Ident, Pat, spanned::Spanned};

use super::{DECLARE, Resolver};
use crate::{
    graph::{
        ast::{Arm, Flow, Link},
        model::{Edge, EdgeKind, Model, Node, Rule, Source, Target},
    },
    tokens::pretty,
};

/// Where in a statement an edge stands.
#[derive(Clone)]
struct Place {
    from: Source,
    kind: EdgeKind,
    /// Different for each arm, and 0 outside any.
    arm: usize,
    labels: Vec<String>,
}

impl Resolver<'_> {
    pub(super) fn rule(&mut self, from: Source, binding: Option<Pat>, link: &Link) -> Option<()> {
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
                let arm = |arm: &Arm<Ident>| {
                    let (pattern, condition) = (&arm.pattern, arm.guard.iter());
                    let label = pretty(quote!(#pattern #(if #condition)*));
                    Arm {
                        flow: self.arm(&arm.flow, &place, label),
                        pattern: pattern.clone(),
                        guard: arm.guard.clone(),
                        end: arm.end,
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
            let advice = match value.map(pretty).as_deref() {
                Some("state" | "&state") => format!(
                    "a function cannot name the next node; route on what it returns, as in `match {to}(state) {{ .. }}`"
                ),
                _ => DECLARE.to_owned(),
            };
            Target::Node(self.node(to, &advice)?)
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
    pub(super) fn mark_forks(&mut self) {
        let mut rules = HashMap::<Source, usize>::new();
        for rule in &self.model.rules {
            *rules.entry(rule.from).or_default() += 1;
        }
        for edge in &mut self.model.edges {
            edge.kind.fork |= !edge.kind.conditional && rules.get(&edge.from) > Some(&1);
        }
    }

    pub(super) fn check_arguments(&mut self) {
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
