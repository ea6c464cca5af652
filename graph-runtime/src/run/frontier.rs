//! The step rules: from the tasks that ran to those that run next. Pure, and the same for every graph.

use std::mem;

use super::next::Next;
use crate::{
    ErrorKind, NodeId, RunError, TaskId,
    layout::{Layout, Source, Target},
    machine::Datum,
};

pub(crate) struct Task {
    pub node: usize,
    pub input: Input,
}

pub(crate) enum Input {
    Plain,
    /// An argument, and the task's place among the node's.
    Item(usize, Datum),
    /// The arguments of a `for`, before they are [`spread`] into a task each.
    Items(Items),
    /// A `for` over an empty list. It takes its step, but calls nothing.
    NoItems,
}

/// They are boxed one by one as they are taken, so a wide step never holds a box for each.
pub(crate) type Items = Box<dyn ExactSizeIterator<Item = Datum> + Send + Sync>;

impl Input {
    pub fn argument(&self) -> Option<&Datum> {
        match self {
            Self::Item(_, argument) => Some(argument),
            Self::Plain | Self::Items(_) | Self::NoItems => None,
        }
    }

    #[inline]
    pub fn take(&mut self) -> Option<Datum> {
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

/// Where a run stands between two steps.
#[derive(Default)]
pub(crate) struct Frontier {
    /// In declaration order, then item order.
    pub next: Vec<Task>,
    /// Boxed, since most runs have nothing here until they end.
    pub waiting: Option<Box<Waiting>>,
}

/// What earlier steps left for later ones.
#[derive(Default)]
pub(crate) struct Waiting {
    /// Joins, each with a member that has run since it last fired. In order.
    pub arrivals: Vec<(usize, usize)>,
    pub deferred: Vec<Task>,
    /// Some branch has reached `END`.
    pub ended: bool,
    pub exits: Vec<Datum>,
}

/// The start of a run, or a node that ran, with the value that it returned.
pub(crate) type Ran = (Source, Option<Datum>);

/// What the caller of [`Frontier::advance`] will look at.
pub(crate) enum Seen<'a> {
    /// It only runs the next step, so a `for` that is all of that step can stay one task.
    Nothing,
    Tasks,
    /// The edges that are taken are added to this.
    TasksAndEdges(&'a mut Vec<usize>),
}

impl Frontier {
    /// Follows the edges of all that `ran`, and of the joins that this completes.
    #[inline(always)]
    pub fn advance(
        &mut self,
        layout: &'static Layout,
        ran: impl AsRef<[Ran]> + IntoIterator<Item = Ran>,
        seen: Seen<'_>,
        route: impl Fn(Source, Option<Datum>, &mut Next<'_>),
    ) -> Result<(), RunError> {
        if !layout.joins.is_empty() {
            self.arrive(layout, ran.as_ref());
        }
        let spreads = !matches!(seen, Seen::Nothing);
        let mut taken = match seen {
            Seen::TasksAndEdges(taken) => Some(taken),
            Seen::Nothing | Seen::Tasks => None,
        };
        let held = self.waiting.as_ref().map_or(0, |w| w.deferred.len());
        let mut next = Next {
            layout,
            frontier: self,
            taken: taken.as_deref_mut(),
        };
        for (from, returned) in ran {
            next.follow(from, returned, &route)?;
        }
        if self.waiting.is_some() {
            self.release(layout, held, taken, route)?;
        }
        if self.next.len() > 1 || (spreads && self.next.iter().any(Task::is_many)) {
            settle(&mut self.next);
        }
        Ok(())
    }

    /// Follows the joins that are complete, and then lets the deferred tasks run if nothing else will.
    /// The first `held` of those are settled.
    #[inline(never)]
    fn release(
        &mut self,
        layout: &'static Layout,
        held: usize,
        taken: Option<&mut Vec<usize>>,
        route: impl Fn(Source, Option<Datum>, &mut Next<'_>),
    ) -> Result<(), RunError> {
        let mut next = Next {
            layout,
            frontier: self,
            taken,
        };
        while let Some(waiting) = &mut next.frontier.waiting
            && let Some(join) = waiting.fire(layout)
        {
            next.follow(Source::Join(join), None, &route)?;
        }
        if let Some(waiting) = &mut self.waiting {
            if waiting.deferred.len() > held {
                settle(&mut waiting.deferred);
            }
            if self.next.is_empty() {
                mem::swap(&mut self.next, &mut waiting.deferred);
            }
        }
        Ok(())
    }

    fn arrive(&mut self, layout: &Layout, ran: &[Ran]) {
        for (from, _) in ran {
            if let Source::Node(node) = *from {
                for &join in layout.nodes[node].joins {
                    self.waiting.get_or_insert_default().arrive(join, node);
                }
            }
        }
    }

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

    /// The verdict on a run with nothing left to do, and its exit if it has one.
    pub fn finish(&mut self, layout: &Layout) -> Result<Option<Datum>, RunError> {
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
    fn fire(&mut self, layout: &Layout) -> Option<usize> {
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

/// The tasks of a `for`.
pub(crate) fn spread(node: usize, items: Items) -> impl ExactSizeIterator<Item = Task> {
    items.enumerate().map(move |(item, argument)| Task {
        node,
        input: Input::Item(item, argument),
    })
}

/// Spreads each `for`, orders the tasks, merges those of a node that have no argument, and numbers
/// the others.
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
