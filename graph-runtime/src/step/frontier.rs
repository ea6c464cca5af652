//! Where a run stands between two steps.

use super::{
    erased::Erased,
    task::{Input, Task},
};
use crate::{
    ErrorKind, RunError,
    topology::layout::{Layout, Target},
};

/// The tasks of the next step, and all that waits for a later one.
#[derive(Default)]
pub(crate) struct Frontier {
    /// These are in declaration order, and then in item order.
    pub next: Vec<Task>,
    /// This is boxed, since most runs have nothing here until they end.
    pub waiting: Option<Box<Waiting>>,
}

/// What earlier steps left for later ones.
#[derive(Default)]
pub(crate) struct Waiting {
    /// Sorted pairs of a join and a member that has run since that join last fired.
    pub arrivals: Vec<(usize, usize)>,
    pub deferred: Vec<Task>,
    /// Whether some branch has reached `END`.
    pub ended: bool,
    pub exits: Vec<Erased>,
}

impl Frontier {
    #[cold]
    pub fn set_aside(&mut self, target: Target, input: Input) {
        let waiting = self.waiting.get_or_insert_default();
        match target {
            Target::Node(node) => waiting.deferred.push(Task { node, input }),
            Target::End => {
                waiting.ended = true;
                if let Input::Item(_, exit) = input {
                    waiting.exits.push(exit);
                }
            }
        }
    }

    /// Checks that a run with nothing left to do has ended properly, and gives its exit if it has one.
    pub fn finish(&mut self, layout: &Layout) -> Result<Option<Erased>, RunError> {
        let waiting = self.waiting.get_or_insert_default();
        if let Some(&(join, _)) = waiting.arrivals.first().filter(|_| !waiting.ended) {
            let members = layout.joins[join].iter().copied();
            let absent = |&node: &usize| !waiting.arrivals.contains(&(join, node));
            let message = format!(
                "the run is left at the join [{}], waiting for `{}`, and no branch has reached END",
                layout.names(members.clone()).join(", "),
                layout.names(members.filter(absent)).join("`, `"),
            );
            return Err(RunError::new(ErrorKind::StalledJoin, message));
        }
        match waiting.exits.len() {
            count if layout.typed_exit && count != 1 => {
                let message = format!("the run reached {count} exits, and must reach exactly one");
                Err(RunError::new(ErrorKind::Exit, message))
            }
            _ => Ok(waiting.exits.pop()),
        }
    }
}

impl Waiting {
    pub fn arrive(&mut self, join: usize, node: usize) {
        if let Err(place) = self.arrivals.binary_search(&(join, node)) {
            self.arrivals.insert(place, (join, node));
        }
    }

    /// Resets the first join that all its members have reached.
    pub(super) fn fire(&mut self, layout: &Layout) -> Option<usize> {
        let has_arrived = |join, node| self.arrivals.binary_search(&(join, node)).is_ok();
        let mut open = self
            .arrivals
            .chunk_by(|a, b| a.0 == b.0)
            .map(|arrived| arrived[0].0);
        let join = open.find(|&join| {
            layout.joins[join]
                .iter()
                .all(|&node| has_arrived(join, node))
        })?;
        self.arrivals.retain(|&(other, _)| other != join);
        Some(join)
    }
}
