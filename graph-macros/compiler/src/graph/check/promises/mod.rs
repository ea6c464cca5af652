//! Proves what can be proved of promises without types. The rest is left to a const, with a map of the
//! graph's runs: the runtime's `state/promise` gives the verdict, and finds the run to show.

mod circuit;
mod since;

use fixedbitset::FixedBitSet;

use super::{approximate::Company, net::Net};
use crate::{graph::ast::Terms, tokens::name};

/// What is known about the order in which nodes run.
pub enum Order {
    /// Every step of every run. The first point is `START`.
    Exact(Vec<Point>),
    Approximate(Company),
}

/// A place on the map of a graph's runs.
#[derive(Debug)]
pub struct Point {
    pub tasks: Vec<(usize, Part)>,
    pub next: Vec<usize>,
    /// How many points must lead here before a run does.
    pub waits: usize,
}

impl Point {
    pub fn new(waits: usize) -> Self {
        Self {
            tasks: Vec::new(),
            next: Vec::new(),
            waits,
        }
    }
}

/// How a node takes part in a step. The runtime knows these by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    OneTask = 0,
    SeveralTasks = 1,
    /// It has the tasks of a `for`, of which there may be none.
    AnyTasks = 2,
    /// It does not start here, but is sure to run.
    Foreseen = 3,
}

/// A part of a promise that is not proved yet.
#[derive(Debug)]
pub enum Claim {
    After(usize),
    /// `suspects` are the other nodes that can run from the last run of `since` on.
    Unchanged {
        since: usize,
        field: String,
        suspects: Vec<usize>,
    },
    AtMostOnce,
    Needs(String),
}

#[derive(Debug, Default)]
pub struct Doubts {
    /// The open claims of each of the model's promises.
    pub claims: Vec<Vec<Claim>>,
    pub points: Vec<Point>,
}

impl Doubts {
    /// The lists of all points in one, after the bounds of each.
    fn flatten<'a, List: Iterator<Item = usize>>(
        &'a self,
        list: impl Fn(&'a Point) -> List,
    ) -> (Vec<usize>, Vec<usize>) {
        let (mut bounds, mut items) = (vec![0], Vec::new());
        for point in &self.points {
            items.extend(list(point));
            bounds.push(items.len());
        }
        (bounds, items)
    }

    pub fn tasks(&self) -> (Vec<usize>, Vec<usize>) {
        self.flatten(|point| (point.tasks.iter()).map(|&(node, part)| 4 * node + part as usize))
    }

    pub fn next(&self) -> (Vec<usize>, Vec<usize>) {
        self.flatten(|point| point.next.iter().copied())
    }
}

pub fn check(net: &Net<'_>, order: Order, together: &[FixedBitSet]) -> Doubts {
    let recent = since::Recent::new(net, &order);
    let claims = net.model.promises.iter().map(|&(node, ref promise)| {
        let mut claims = Vec::new();
        match &promise.terms {
            Terms::After { nodes, unchanged } => {
                let mut changes = Vec::new();
                for &since in nodes {
                    let vertices = recent.before(node, Some(since));
                    claims.extend(
                        vertices
                            .contains(net.start())
                            .then_some(Claim::After(since)),
                    );
                    let others =
                        (vertices.ones()).filter(|&other| other != since && other < together.len());
                    let suspects: Vec<_> = others.collect();
                    let fields = unchanged.iter().filter(|_| !suspects.is_empty());
                    changes.extend(fields.map(|field| Claim::Unchanged {
                        since,
                        field: name(field),
                        suspects: suspects.clone(),
                    }));
                }
                // Of two claims that one run breaks, the first is reported.
                claims.append(&mut changes);
            }
            Terms::AtMostOnce => {
                let repeats =
                    together[node].contains(node) || recent.before(node, None).contains(node);
                claims.extend(repeats.then_some(Claim::AtMostOnce));
            }
            Terms::Needs(fields) => claims.extend(fields.iter().map(name).map(Claim::Needs)),
        }
        claims
    });
    let claims: Vec<_> = claims.collect();
    let points = match order {
        _ if claims.iter().all(Vec::is_empty) => Vec::new(),
        Order::Exact(points) => points,
        Order::Approximate(_) => circuit::build(net),
    };
    Doubts { claims, points }
}
