//! The tasks of a step, and what each gives back.

#![allow(missing_docs, reason = "public only for generated code")]

use std::mem;

use super::erased::Erased;
use crate::{NodeId, State, TaskId, Update, topology::layout::Layout};

/// One call of a node that a step is to make.
pub(crate) struct Task {
    pub node: usize,
    pub input: Input,
}

pub(crate) enum Input {
    Plain,
    /// The task's index among its node's tasks, and its argument.
    Item(usize, Erased),
    /// The arguments of a `for`, before they are [`spread`] into a task each.
    Items(Items),
    /// A `for` over an empty list. It takes its step, but calls nothing.
    NoItems,
}

/// The arguments are boxed one by one as they are taken, so a wide step never holds a box for each.
pub(crate) type Items = Box<dyn ExactSizeIterator<Item = Erased> + Send + Sync>;

impl Input {
    pub fn argument(&self) -> Option<&Erased> {
        match self {
            Self::Item(_, argument) => Some(argument),
            Self::Plain | Self::Items(_) | Self::NoItems => None,
        }
    }

    #[inline]
    pub fn take(&mut self) -> Option<Erased> {
        if let Self::Item(..) = self
            && let Self::Item(_, argument) = mem::replace(self, Self::Plain)
        {
            return Some(argument);
        }
        None
    }
}

impl Task {
    #[inline]
    pub fn item(&self) -> Option<usize> {
        match self.input {
            Input::Item(item, _) => Some(item),
            Input::Plain | Input::Items(_) | Input::NoItems => None,
        }
    }

    #[inline]
    pub fn id(&self, layout: &'static Layout) -> TaskId {
        TaskId {
            node: NodeId::new(layout, self.node),
            item: self.item(),
        }
    }

    #[inline]
    pub fn is_many(&self) -> bool {
        matches!(self.input, Input::Items(_))
    }

    #[inline]
    pub fn is_call(&self) -> bool {
        !matches!(self.input, Input::NoItems)
    }
}

/// What a task gave back.
pub struct TaskOutput<S: State> {
    pub(crate) update: Update<S>,
    /// The value that the node returned for its route. It is kept only if an edge binds it.
    pub(crate) returned: Option<Erased>,
}

impl<S: State> Default for TaskOutput<S> {
    fn default() -> Self {
        Self {
            update: Default::default(),
            returned: None,
        }
    }
}

/// The tasks of a `for`.
pub(crate) fn spread(node: usize, items: Items) -> impl ExactSizeIterator<Item = Task> {
    items.enumerate().map(move |(item, argument)| Task {
        node,
        input: Input::Item(item, argument),
    })
}

/// Puts a step's tasks in their final form. Each `for` becomes one task for each item, and the
/// tasks are sorted by node. A node's tasks without an argument become one, and the rest are
/// numbered.
pub(crate) fn settle(tasks: &mut Vec<Task>) {
    if tasks.iter().any(Task::is_many) {
        for task in mem::take(tasks) {
            match task.input {
                Input::Items(items) => tasks.extend(spread(task.node, items)),
                _ => tasks.push(task),
            }
        }
    }
    tasks.sort_by_key(|task| (task.node, !task.is_call()));
    tasks.dedup_by(|later, kept| later.node == kept.node && later.item().is_none());
    for same_node in tasks.chunk_by_mut(|a, b| a.node == b.node) {
        for (place, task) in same_node.iter_mut().enumerate() {
            if let Input::Item(item, _) = &mut task.input {
                *item = place;
            }
        }
    }
}
