//! How a generated route takes its edges.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    iter,
    panic::{AssertUnwindSafe, catch_unwind},
};

use super::frontier::{Frontier, Input, Task};
use crate::{
    RunError,
    layout::{Layout, Source, Target},
    machine::Datum,
};

/// Where a generated route puts the edges that it takes.
pub struct Next<'a> {
    pub(super) layout: &'static Layout,
    pub(super) frontier: &'a mut Frontier,
    pub(super) taken: Option<&'a mut Vec<usize>>,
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

    /// Starts a task for each item of a `for`.
    pub fn fan_out<A: Send + Sync + 'static>(&mut self, edge: usize, items: Vec<A>) {
        let mut items = items.into_iter().map(|item| Box::new(item) as Datum);
        self.take(edge, || match items.len() {
            ..=1 => (items.next()).map_or(Input::NoItems, |only| Input::Item(0, only)),
            _ => Input::Items(Box::new(items)),
        });
    }

    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        from: Source,
        returned: Option<Datum>,
        route: &impl Fn(Source, Option<Datum>, &mut Next<'_>),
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
