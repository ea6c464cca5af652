//! What a streamed run reports.

mod payload;
pub(crate) mod queue;

use std::{ops::BitOr, time::Duration};

pub use payload::{Payload, Written};

use crate::{Edge, Path, TaskId, Value};

/// One thing that happened in a run or in one of its subgraphs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The subgraph that it happened in. Empty for the outermost graph.
    pub path: Path,
    /// The step of that graph. The events of entering a graph carry the number before its first
    /// step.
    pub step: u64,
    /// The task that it is about, if any.
    pub task: Option<TaskId>,
    /// What happened.
    pub kind: EventKind,
}

impl Event {
    pub(crate) fn new(path: Path, step: u64, task: Option<TaskId>, kind: EventKind) -> Self {
        Self {
            path,
            step,
            task,
            kind,
        }
    }
}

/// What an [`Event`] says. Updates, routes and the state come after their step is committed and
/// stored, in a fixed order. The events of tasks come as they happen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// A step begins.
    #[non_exhaustive]
    StepStart {
        /// Its tasks, in order.
        tasks: Vec<TaskId>,
    },
    /// A task begins.
    #[non_exhaustive]
    NodeStart {
        /// What its edge passed it.
        argument: Option<Value>,
    },
    /// A node called [`emit`](crate::TaskContext::emit).
    #[non_exhaustive]
    Custom {
        /// The attempt that sent the event, so that a reader can discard the events of a failed
        /// attempt.
        attempt: u32,
        /// What it sent.
        payload: Payload,
    },
    /// An attempt failed, and there will be another.
    #[non_exhaustive]
    Retry {
        /// The attempt that failed, from 1.
        attempt: u32,
        /// The wait before the next.
        delay: Duration,
        /// Why it failed.
        error: String,
    },
    /// A node failed for good, and its `on_error` fallback stands in.
    #[non_exhaustive]
    Fallback {
        /// Why it failed.
        error: String,
    },
    /// A node asked something that has no answer yet.
    #[non_exhaustive]
    Question {
        /// The question's key.
        key: String,
        /// What it asked.
        value: Value,
    },
    /// A node got the answer to what it had asked.
    #[non_exhaustive]
    Answer {
        /// The question's key.
        key: String,
        /// The answer.
        value: Value,
    },
    /// A task finished.
    #[non_exhaustive]
    NodeEnd {
        /// The value that it returned, if an edge binds it.
        returned: Option<Value>,
    },
    /// A task stopped to wait for a person.
    #[non_exhaustive]
    NodePaused,
    /// A task failed.
    #[non_exhaustive]
    NodeFailed {
        /// The error's message.
        error: String,
    },
    /// A task's update was applied.
    #[non_exhaustive]
    Update {
        /// What it wrote.
        update: Written,
    },
    /// An edge was followed.
    #[non_exhaustive]
    Route {
        /// The edge that was followed.
        edge: Edge,
    },
    /// The state on entering a graph, and after each step.
    #[non_exhaustive]
    State {
        /// The graph's state.
        state: Payload,
    },
    /// A step is over.
    #[non_exhaustive]
    StepEnd,
    /// The run paused. This is its last event, whatever the topics.
    #[non_exhaustive]
    Paused,
    /// The run failed. This is its last event, whatever the topics.
    #[non_exhaustive]
    Failed {
        /// The error's message. [`Events::finish`](crate::Events::finish) gives the error itself.
        error: String,
    },
}

/// Which events to stream. Combine them with `|`. Those that are left out are never made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Topics(u8);

impl Topics {
    /// The start and end of each step.
    pub const STEPS: Self = Self(1);
    /// The start and end of each task, with its retries, fallbacks, questions and answers.
    pub const NODES: Self = Self(2);
    /// What each task wrote.
    pub const UPDATES: Self = Self(4);
    /// The edges followed.
    pub const ROUTES: Self = Self(8);
    /// What nodes [`emit`](crate::TaskContext::emit).
    pub const CUSTOM: Self = Self(16);
    /// The whole state. The next step has to clone the state if an event still holds it.
    pub const STATE: Self = Self(32);
    /// All but [`STATE`](Self::STATE).
    pub const DEFAULT: Self = Self(31);

    #[inline]
    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Topics {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
