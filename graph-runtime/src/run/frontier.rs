//! The step rules: from the tasks that ran to those that run next. Pure, and the same for every graph.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    collections::BTreeSet,
    iter, mem,
    panic::{AssertUnwindSafe, catch_unwind},
};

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
    /// A `for` over an empty list. It takes its step, but calls nothing.
    NoItems,
}

impl Input {
    pub fn argument(&self) -> Option<&Datum> {
        match self {
            Self::Item(_, argument) => Some(argument),
            Self::Plain | Self::NoItems => None,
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
            Input::Plain | Input::NoItems => None,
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
    pub fn is_call(&self) -> bool {
        !matches!(self.input, Input::NoItems)
    }
}

/// Where a run stands between two steps.
#[derive(Default)]
pub(crate) struct Frontier {
    /// In declaration order, then item order.
    pub next: Vec<Task>,
    pub waiting: Waiting,
}

/// What earlier steps left for later ones.
#[derive(Default)]
pub(crate) struct Waiting {
    /// Joins, each with a member that has run since it last fired.
    pub arrivals: BTreeSet<(usize, usize)>,
    pub deferred: Vec<Task>,
    /// Some branch has reached `END`.
    pub ended: bool,
    pub exits: Vec<Datum>,
}

/// The start of a run, or a node that ran, with the value that it returned.
pub(crate) type Ran = (Source, Option<Datum>);

/// Where a generated route puts the edges that it takes.
pub struct Next<'a> {
    layout: &'static Layout,
    frontier: &'a mut Frontier,
    taken: Option<&'a mut Vec<usize>>,
}

impl Next<'_> {
    #[inline(always)]
    pub fn go(&mut self, edge: usize) {
        self.take(edge, || Input::Plain);
    }

    /// Passes an argument to a node, or an exit to `END`.
    #[inline]
    pub fn pass(&mut self, edge: usize, value: Datum) {
        self.take(edge, || Input::Item(0, value));
    }

    /// Starts a `for`, whose items follow.
    pub fn open(&mut self, edge: usize) {
        self.take(edge, || Input::NoItems);
    }

    #[inline]
    pub fn item(&mut self, edge: usize, value: Datum) {
        // `settle` would drop the task that opened this `for`, but only after a long sort.
        let to = self.layout.edges[edge].to;
        self.frontier
            .next
            .pop_if(|last| !last.is_call() && to == Target::Node(last.node));
        self.add(edge, || Input::Item(0, value));
    }

    #[inline(always)]
    fn take(&mut self, edge: usize, input: impl FnOnce() -> Input) {
        if let Some(taken) = &mut self.taken {
            taken.push(edge);
        }
        self.add(edge, input);
    }

    /// The task is made only once there is room for it, and so in place. A `push` would copy it.
    #[inline(always)]
    fn add(&mut self, edge: usize, input: impl FnOnce() -> Input) {
        match self.layout.edges[edge].to {
            Target::Node(node) if !self.layout.nodes[node].deferred => {
                let task = iter::once_with(|| Task {
                    node,
                    input: input(),
                });
                self.frontier.next.extend(task);
            }
            target => self.frontier.waiting.add(target, input()),
        }
    }
}

impl Waiting {
    #[cold]
    fn add(&mut self, target: Target, input: Input) {
        match target {
            Target::Node(node) => self.deferred.push(Task { node, input }),
            Target::End => {
                self.ended = true;
                if let Input::Item(_, exit) = input {
                    self.exits.push(exit);
                }
            }
        }
    }
}

impl Frontier {
    /// Follows the edges of all that `ran`, and of the joins that this completes, leaving `ran`
    /// empty. The edges are added to `taken`, if given.
    #[inline]
    pub fn advance(
        &mut self,
        layout: &'static Layout,
        ran: &mut Vec<Ran>,
        taken: Option<&mut Vec<usize>>,
        route: impl Fn(Source, Option<Datum>, &mut Next<'_>),
    ) -> Result<(), RunError> {
        if !layout.joins.is_empty() {
            self.fire_joins(layout, ran);
        }
        self.follow(layout, ran.drain(..), taken, route)
    }

    /// The rest of [`advance`](Self::advance), and all of it if nothing that ran is part of a join.
    #[inline(always)]
    pub fn follow(
        &mut self,
        layout: &'static Layout,
        ran: impl Iterator<Item = Ran>,
        taken: Option<&mut Vec<usize>>,
        route: impl Fn(Source, Option<Datum>, &mut Next<'_>),
    ) -> Result<(), RunError> {
        let held = self.waiting.deferred.len();
        let mut next = Next {
            layout,
            frontier: self,
            taken,
        };
        for (from, returned) in ran {
            catch_unwind(AssertUnwindSafe(|| route(from, returned, &mut next)))
                .map_err(|panic| route_panicked(layout, from, &*panic))?;
        }

        if self.waiting.deferred.len() > held.max(1) {
            settle(&mut self.waiting.deferred);
        }
        match &mut self.next[..] {
            [] => mem::swap(&mut self.next, &mut self.waiting.deferred),
            [_] => {}
            _ => settle(&mut self.next),
        }
        Ok(())
    }

    fn fire_joins(&mut self, layout: &Layout, ran: &mut Vec<Ran>) {
        let arrivals = &mut self.waiting.arrivals;
        for (from, _) in &*ran {
            if let Source::Node(node) = *from {
                arrivals.extend(layout.nodes[node].joins.iter().map(|&join| (join, node)));
            }
        }
        if arrivals.is_empty() {
            return;
        }
        let open: BTreeSet<usize> = arrivals.iter().map(|&(join, _)| join).collect();
        for join in open {
            let members = layout.joins[join];
            if members.iter().all(|&node| arrivals.contains(&(join, node))) {
                members
                    .iter()
                    .for_each(|&n| _ = arrivals.remove(&(join, n)));
                ran.push((Source::Join(join), None));
            }
        }
    }

    /// The verdict on a run with nothing left to do, and its exit if it has one.
    pub fn finish(&mut self, layout: &Layout) -> Result<Option<Datum>, RunError> {
        let waiting = &mut self.waiting;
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

/// Orders tasks, merges those of a node that have no argument, and numbers the others.
pub(crate) fn settle(tasks: &mut Vec<Task>) {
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

#[cold]
fn route_panicked(layout: &Layout, from: Source, panic: &(dyn std::any::Any + Send)) -> RunError {
    let from = match from {
        Source::Start => "START".to_owned(),
        Source::Node(node) => layout.nodes[node].name.to_owned(),
        Source::Join(join) => {
            let members = layout.names(layout.joins[join].iter().copied());
            format!("[{}]", members.join(", "))
        }
    };
    RunError::from_panic(&format!("the route from `{from}`"), panic)
}
