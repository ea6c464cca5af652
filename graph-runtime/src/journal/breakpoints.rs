//! Where a run pauses between steps.

use serde::{Deserialize, Serialize};

use crate::{NodeId, step::frontier::Frontier, topology::layout::Layout};

/// The nodes before and after which a run pauses, in a graph or its subgraphs.
///
/// After serialization, a breakpoint identifies its node only by the names of the node and its
/// graph.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breakpoints {
    before: Vec<Mark>,
    after: Vec<Mark>,
    /// Whether a graph that has stopped at a breakpoint stays there when the run resumes.
    #[serde(skip)]
    pub(crate) hold: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Mark {
    graph: String,
    node: String,
    #[serde(skip)]
    exact: Option<NodeId>,
}

impl Mark {
    fn new(node: NodeId) -> Self {
        Self {
            graph: node.graph().name().to_owned(),
            node: node.name().to_owned(),
            exact: Some(node),
        }
    }

    fn is_on(&self, layout: &'static Layout, node: usize) -> bool {
        match self.exact {
            Some(exact) => exact == NodeId::new(layout, node),
            None => self.graph == layout.name && layout.find(&self.node) == Some(node),
        }
    }
}

impl Breakpoints {
    /// See [`Thread::pause_before`](crate::Thread::pause_before).
    pub fn add_before(&mut self, node: NodeId) {
        self.before.push(Mark::new(node));
    }

    /// See [`Thread::pause_after`](crate::Thread::pause_after).
    pub fn add_after(&mut self, node: NodeId) {
        self.after.push(Mark::new(node));
    }

    /// Whether a breakpoint lies before a task of the next step.
    pub(crate) fn precede(&self, layout: &'static Layout, frontier: &Frontier) -> bool {
        let calls = frontier.next.iter().filter(|task| task.is_call());
        any_on(&self.before, layout, calls.map(|task| task.node))
    }

    /// Whether a breakpoint lies after a node that `ran`.
    pub(crate) fn follow_any(
        &self,
        layout: &'static Layout,
        ran: impl Iterator<Item = usize>,
    ) -> bool {
        any_on(&self.after, layout, ran)
    }
}

fn any_on(marks: &[Mark], layout: &'static Layout, mut nodes: impl Iterator<Item = usize>) -> bool {
    !marks.is_empty() && nodes.any(|node| marks.iter().any(|mark| mark.is_on(layout, node)))
}
