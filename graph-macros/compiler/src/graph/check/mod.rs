//! The checks. They work on positions and return data; [`report`](super::report) words it.

mod approximate;
mod explore;
mod net;
mod promises;
mod structure;
mod uneven;

use fixedbitset::FixedBitSet;

use super::model::{Model, Source};
use net::Net;
use promises::Order;
pub use promises::{Claim, Doubts};

/// Roughly how many tasks exploration may look at, over all its states, before it gives up. Macros
/// are built without optimisation, and this is a fraction of a second there.
pub const BUDGET: usize = 400_000;

#[derive(Debug, Default)]
pub struct Analysis {
    pub faults: Vec<Fault>,
    /// For each node, those that can share a step with it. Empty if other faults came first.
    pub together: Vec<FixedBitSet>,
    /// The graph was too large to explore, so faults may be found that no run has.
    pub approximate: bool,
    /// What is left to prove of the promises. Empty if there are faults, which would cause false doubts.
    pub doubts: Doubts,
}

/// The tasks of each step of one run. Empty where only an approximation is known.
pub type Steps = Vec<Vec<usize>>;

#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    NoEntry,
    /// Nothing leads to `node`, and so nothing leads to those `behind` it.
    Unreachable {
        node: usize,
        behind: Vec<usize>,
    },
    /// The `path` from `START` ends at a node with no edges.
    DeadEnd {
        node: usize,
        path: Vec<Source>,
    },
    /// The `path` from `START` enters a `cycle` with no way to `END`.
    Trapped {
        path: Vec<Source>,
        cycle: Vec<Source>,
    },
    /// No route decides any edge of this `cycle`. `edge` closes it.
    EndlessCycle {
        cycle: Vec<Source>,
        edge: usize,
    },
    ImpossibleJoin {
        join: usize,
    },
    StalledJoin {
        join: usize,
        missing: Vec<usize>,
        steps: Steps,
    },
    NoExit {
        steps: Steps,
    },
    TwoExits {
        steps: Steps,
    },
    /// Two plain edges reach their node in different steps.
    UnevenMerge {
        early: usize,
        late: usize,
    },
}

/// What can happen when a graph runs, by either way of finding out.
struct Behaviour {
    together: Vec<FixedBitSet>,
    ran: FixedBitSet,
    fired: FixedBitSet,
    /// Stalls, and runs with the wrong number of exits.
    faults: Vec<Fault>,
    order: Order,
}

pub fn check(model: &Model, budget: usize) -> Analysis {
    if model.edges_missing {
        return Analysis::default();
    }
    let net = Net::new(model);
    let mut faults = structure::check(&net);
    if model.nodes.iter().any(|node| node.is_unknown()) || faults.contains(&Fault::NoEntry) {
        return Analysis {
            faults,
            ..Analysis::default()
        };
    }

    let explored = explore::explore(&net, budget);
    let approximate = explored.is_none();
    let behaviour = explored.unwrap_or_else(|| approximate::approximate(&net));
    // Each stage's faults would cause false ones in the next.
    if faults.is_empty() {
        let all_ran = |join: &usize| {
            model.joins[*join]
                .members
                .iter()
                .all(|&n| behaviour.ran.contains(n))
        };
        let never = (0..model.joins.len()).filter(|&join| !behaviour.fired.contains(join));
        faults.extend(
            never
                .filter(all_ran)
                .map(|join| Fault::ImpossibleJoin { join }),
        );
    }
    let runs_as_meant = faults
        .iter()
        .all(|fault| matches!(fault, Fault::Unreachable { .. }));
    let mut together = if runs_as_meant {
        behaviour.together
    } else {
        Vec::new()
    };
    if faults.is_empty() {
        faults = uneven::check(&net, &together);
        if faults.is_empty() {
            faults = behaviour.faults;
        } else {
            together.clear();
        }
    }
    let doubts = if faults.is_empty() && !model.promises.is_empty() {
        promises::check(&net, behaviour.order, &together)
    } else {
        Doubts::default()
    };
    Analysis {
        faults,
        together,
        approximate,
        doubts,
    }
}
