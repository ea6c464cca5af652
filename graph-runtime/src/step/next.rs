//! Follows a graph's edges to the tasks of the next step.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    iter, mem,
    panic::{AssertUnwindSafe, catch_unwind},
};

use super::{
    erased::Erased,
    frontier::Frontier,
    task::{Input, Task, settle},
};
use crate::{
    RunError,
    topology::layout::{Layout, Source, Target},
};

/// The start of a run, or a node that ran, with the value that it returned.
pub(crate) type Ran = (Source, Option<Erased>);

/// How much the caller of [`Frontier::advance`] needs to know.
pub(crate) enum Detail<'a> {
    /// The caller only runs the next step. If that step is a single `for`, its items need not be
    /// split into tasks yet.
    None,
    Tasks,
    /// The index of each edge that is taken is added to this list.
    TasksAndEdges(&'a mut Vec<usize>),
}

impl Frontier {
    /// Follows the edges of the nodes in `ran`, and of the joins that those nodes complete.
    #[inline(always)]
    pub fn advance(
        &mut self,
        layout: &'static Layout,
        ran: &mut [Ran],
        detail: Detail<'_>,
        route: impl Fn(Source, Option<Erased>, &mut Next<'_>),
    ) -> Result<(), RunError> {
        if !layout.joins.is_empty() {
            self.arrive(layout, ran);
        }
        let spreads = !matches!(detail, Detail::None);
        let mut taken = match detail {
            Detail::TasksAndEdges(taken) => Some(taken),
            Detail::None | Detail::Tasks => None,
        };
        let settled = self.waiting.as_ref().map_or(0, |w| w.deferred.len());
        let mut next = Next {
            layout,
            frontier: self,
            taken: taken.as_deref_mut(),
        };
        for (from, returned) in ran {
            next.follow(*from, returned.take(), &route)?;
        }
        if self.waiting.is_some() {
            self.release(layout, settled, taken, route)?;
        }
        if self.next.len() > 1 || (spreads && self.next.iter().any(Task::is_many)) {
            settle(&mut self.next);
        }
        Ok(())
    }

    /// Follows the joins that are complete, and then lets the deferred tasks run if nothing else will.
    /// The first `settled` deferred tasks are already in order.
    #[inline(never)]
    fn release(
        &mut self,
        layout: &'static Layout,
        settled: usize,
        taken: Option<&mut Vec<usize>>,
        route: impl Fn(Source, Option<Erased>, &mut Next<'_>),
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
            if waiting.deferred.len() > settled {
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
}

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
    pub fn pass(&mut self, edge: usize, value: Erased) {
        self.take(edge, || Input::Item(0, value));
    }

    /// Starts a task for each item of a `for`.
    pub fn fan_out<A: Send + Sync + 'static>(&mut self, edge: usize, items: Vec<A>) {
        let mut items = items.into_iter().map(|item| Box::new(item) as Erased);
        self.take(edge, || match items.len() {
            ..=1 => (items.next()).map_or(Input::NoItems, |only| Input::Item(0, only)),
            _ => Input::Items(Box::new(items)),
        });
    }

    #[inline(always)]
    fn follow(
        &mut self,
        from: Source,
        returned: Option<Erased>,
        route: &impl Fn(Source, Option<Erased>, &mut Next<'_>),
    ) -> Result<(), RunError> {
        let layout = self.layout;
        let route = AssertUnwindSafe(
            #[inline(always)]
            || route(from, returned, self),
        );
        catch_unwind(route).map_err(|panic| route_panicked(layout, from, &*panic))
    }

    #[inline(always)]
    fn take(&mut self, edge: usize, input: impl FnOnce() -> Input) {
        if let Some(taken) = &mut self.taken {
            taken.push(edge);
        }
        self.add(edge, input);
    }

    /// Adds the edge's target to the frontier. `extend` builds the task in place once the list has
    /// room for it, whereas `push` would build it first and then copy it.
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
            target => self.frontier.set_aside(target, input()),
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
