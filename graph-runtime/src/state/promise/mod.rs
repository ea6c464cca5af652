//! The last stage of checking a promise. It runs as a const, since only rustc knows what the nodes write.
//!
//! The compiler hands over a map of the graph's runs, and each claim that it could not prove without
//! types. `search` looks for the shortest run that breaks a claim, and `explain` words the error.

#![allow(missing_docs, reason = "public only for generated code")]

mod explain;
mod fields;
mod search;
mod steps;

use super::{Field, message::Message, write_set::WriteSet};
use search::{Run, Watch};

/// One thing that a promise says about its node. Nodes are given by position.
#[derive(Clone, Copy)]
pub enum Claim<'a> {
    After(usize),
    /// No other node writes `field` after the last run of `since`. `suspects` are the other nodes
    /// that can run in that step or later.
    Unchanged {
        since: usize,
        field: &'a str,
        suspects: &'a [usize],
    },
    AtMostOnce {
        fanned_out: bool,
    },
    Needs(&'a str),
}

/// How a node takes part in a step. The compiler writes these as numbers.
#[derive(Clone, Copy)]
enum Part {
    OneTask,
    SeveralTasks,
    /// It has the tasks of a `for`, of which there may be none.
    AnyTasks,
    /// The node does not start at this point, but is sure to run. Only an approximate map has
    /// these.
    Foreseen,
}

/// A graph's nodes, and the map of its runs.
///
/// The map is a directed graph of points, and every run begins at the first point. In an exact map,
/// each later point is a step that some run takes. In an approximate map, the points are like the
/// gates of a circuit: a run reaches some of them only after it has reached several others.
pub struct Promises<'a> {
    pub state: &'a str,
    pub fields: &'a [Field],
    pub nodes: &'a [(&'a str, WriteSet)],
    pub approximate: bool,
    /// The tasks at each point. An entry is four times a node's position, plus the number of its
    /// `Part`.
    pub tasks: Lists<'a>,
    pub next: Lists<'a>,
    /// How many points must lead to each point before a run gets there.
    pub waits: &'a [usize],
}

/// A list for each point. The list of point `n` is `items[bounds[n]..bounds[n + 1]]`.
pub struct Lists<'a> {
    pub bounds: &'a [usize],
    pub items: &'a [usize],
}

impl Promises<'_> {
    /// Returns the error message for `node`, unless all of `claims` hold. `ROOM` is at least twice
    /// the number of points.
    pub const fn check<const ROOM: usize>(
        &self,
        node: usize,
        mut claims: &[Claim<'_>],
    ) -> Option<Message> {
        let mut shortest: Option<(Claim<'_>, Watch, Run<ROOM>)> = None;
        while let [claim, rest @ ..] = claims {
            claims = rest;
            let Some(watch) = self.watch(node, *claim) else {
                continue;
            };
            // An approximate map shows only which nodes have run at some time, and not which have
            // run since another node. So it can prove only a claim that starts broken.
            if self.approximate && !watch.starts_broken {
                return Some(self.unproved(*claim, &watch));
            }
            let Some(run) = self.search(&watch) else {
                continue;
            };
            if self.approximate {
                return Some(self.unproved(*claim, &watch));
            }
            if !matches!(&shortest, Some((_, _, best)) if best.len <= run.len) {
                shortest = Some((*claim, watch, run));
            }
        }
        match &shortest {
            Some((claim, watch, run)) => Some(self.broken(*claim, watch, run.steps())),
            None => None,
        }
    }

    /// Says which tasks to watch for along a run. Returns `None` if the claim plainly holds, or if
    /// its field is unknown, which `unknown_field` reports.
    const fn watch(&self, node: usize, claim: Claim<'_>) -> Option<Watch> {
        let mut watch = Watch::on(node);
        match claim {
            Claim::After(earlier) => (watch.starts_broken, watch.since) = (true, Some(earlier)),
            Claim::AtMostOnce { .. } => watch.once = true,
            Claim::Needs(field) => match self.field(field) {
                Some(field) => (watch.starts_broken, watch.needed) = (true, Some(field)),
                None => return None,
            },
            Claim::Unchanged {
                since,
                field,
                suspects,
            } => match self.field(field) {
                Some(field) if self.first_writer(suspects, field).is_some() => {
                    (watch.since, watch.unchanged) = (Some(since), Some(field));
                }
                _ => return None,
            },
        }
        Some(watch)
    }

    const fn first_writer(&self, mut nodes: &[usize], field: usize) -> Option<usize> {
        while let [node, rest @ ..] = nodes {
            if self.nodes[*node].1.writes(field) {
                return Some(*node);
            }
            nodes = rest;
        }
        None
    }

    /// The node and the part of one entry in `tasks`.
    const fn task(&self, entry: usize) -> (usize, Part) {
        let task = self.tasks.items[entry];
        let part = match task % 4 {
            0 => Part::OneTask,
            1 => Part::SeveralTasks,
            2 => Part::AnyTasks,
            _ => Part::Foreseen,
        };
        (task / 4, part)
    }
}
