//! What surrounds each poll of a run's steps: its span, its stop, and a net for panics.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    task::{Context, Poll, ready},
};

use pin_project_lite::pin_project;
use tracing::Span;

use crate::{BoxFuture, RunError, error::Halt, trace};

pub(super) struct Guard {
    span: Span,
    /// This finishes when the run is to stop.
    stop: Option<BoxFuture<RunError>>,
}

impl Guard {
    /// A run that is not traced and cannot be stopped needs no guard.
    pub fn new(span: Span, stop: Option<BoxFuture<RunError>>) -> Option<Box<Self>> {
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
        let (span, stop) = match run.guard.as_deref_mut() {
            Some(Guard { span, stop }) => (Some(span.enter()).zip(Some(&*span)), stop.as_mut()),
            None => (None, None),
        };
        let result = match stop.map(|stop| stop.as_mut().poll(cx)) {
            Some(Poll::Ready(error)) => Err(error.into()),
            _ => match catch_unwind(AssertUnwindSafe(|| run.steps.poll(cx))) {
                Ok(poll) => ready!(poll),
                Err(panic) => {
                    Err(RunError::from_panic("a reducer, a policy or a conversion", &*panic).into())
                }
            },
        };
        if let Some((_entered, span)) = span {
            trace::end(span, &result);
        }
        Poll::Ready(result)
    }
}
