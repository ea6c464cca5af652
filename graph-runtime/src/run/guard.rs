//! What surrounds each poll of a run's steps: its span, its stop, and a net for panics.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    task::{Context, Poll},
};

use pin_project_lite::pin_project;
use tracing::Span;

use crate::{BoxFuture, RunError, error::Halt};

pub(super) struct Guard {
    span: Span,
    /// This finishes when the run is to stop.
    stop: Option<BoxFuture<RunError>>,
}

impl Guard {
    /// A run that is not traced and cannot be stopped needs no guard.
    pub fn new(graph: &str, stop: Option<BoxFuture<RunError>>) -> Option<Box<Self>> {
        let span = tracing::info_span!("graph", name = graph);
        (!span.is_disabled() || stop.is_some()).then(|| Box::new(Self { span, stop }))
    }
}

pub(super) fn guarded<F>(guard: Option<Box<Guard>>, steps: F) -> Guarded<F> {
    Guarded { steps, guard }
}

pin_project! {
    pub(super) struct Guarded<F> {
        #[pin]
        steps: F,
        guard: Option<Box<Guard>>,
    }
}

impl<T, F: Future<Output = Result<T, Halt>>> Future for Guarded<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let run = self.project();
        let mut _entered = None;
        if let Some(Guard { span, stop }) = run.guard.as_deref_mut() {
            _entered = Some(span.enter());
            if let Some(Poll::Ready(error)) = stop.as_mut().map(|stop| stop.as_mut().poll(cx)) {
                return Poll::Ready(Err(error.into()));
            }
        }
        catch_unwind(AssertUnwindSafe(|| run.steps.poll(cx))).unwrap_or_else(|panic| {
            let error = RunError::from_panic("a reducer, a policy or a conversion", &*panic);
            Poll::Ready(Err(error.into()))
        })
    }
}
