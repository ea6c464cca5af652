//! A run as a stream of events.

use std::{
    fmt,
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll},
};

use futures_core::Stream;

use crate::{
    Event, EventKind, Run, RunError,
    event::queue::{Sink, Source},
};

/// A run's events, as a [`Stream`]. Reading them drives the run, and dropping them stops it.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone)]
/// struct Job {}
///
/// async fn work(_: &Job, ctx: &Context) -> Result<()> {
///     ctx.emit("half way").await;
///     Ok(())
/// }
///
/// graph! { Flow<Job> { nodes { work } START -> work -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let mut events = Flow.stream(Job {});
/// while let Some(event) = events.next().await {
///     if let EventKind::Custom { payload, .. } = event.kind {
///         assert_eq!(payload.get::<&str>(), Some(&"half way"));
///     }
/// }
/// let _job: Job = events.finish().await?;
/// # Ok(()) }
/// ```
#[must_use = "a run does nothing until its events are read"]
pub struct Events<T> {
    progress: Progress<T>,
    source: Option<Source>,
}

enum Progress<T> {
    Running(Run<T>),
    /// Boxed, so that the stream is `Unpin` whatever `T` is.
    Over(Box<Result<T, RunError>>),
}

impl<T: Send + 'static> Run<T> {
    /// Turns the run into a stream of its events.
    pub fn stream(self) -> Events<T> {
        let mut events = None;
        let run = self.set(|options| {
            let (sink, receiver) = Sink::new(options.topics, options.buffer);
            options.scope.sink = Some(sink);
            events = Some(receiver);
        });
        Events::new(run, events)
    }
}

impl<T: 'static> Events<T> {
    fn new(run: Run<T>, source: Option<Source>) -> Self {
        Self {
            progress: Progress::Running(run),
            source,
        }
    }

    /// The next event, or `None` once the run is over.
    pub async fn next(&mut self) -> Option<Event> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// Runs to the end, skipping any events not yet read, and gives the result.
    pub async fn finish(self) -> Result<T, RunError> {
        drop(self.source);
        match self.progress {
            Progress::Running(run) => run.await,
            Progress::Over(result) => *result,
        }
    }

    fn buffered(&self) -> Option<Event> {
        self.source.as_ref()?.pop(None)
    }

    fn failure(&mut self) -> Option<Event> {
        self.source.take()?;
        let Progress::Over(result) = &self.progress else {
            return None;
        };
        let error = result.as_ref().as_ref().err()?;
        let step = error.step().unwrap_or_default();
        let kind = EventKind::Failed {
            error: error.to_string(),
        };
        Some(Event::new(error.path(), step, None, kind))
    }
}

impl<T: 'static> Stream for Events<T> {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Event>> {
        if let Some(event) = self.buffered() {
            return Poll::Ready(Some(event));
        }
        if let Progress::Running(run) = &mut self.progress {
            let Poll::Ready(result) = Pin::new(run).poll(cx) else {
                let sent = self.source.as_ref().and_then(|s| s.pop(Some(cx.waker())));
                return sent.map_or(Poll::Pending, |event| Poll::Ready(Some(event)));
            };
            self.progress = Progress::Over(Box::new(result));
        }
        Poll::Ready(self.buffered().or_else(|| self.failure()))
    }
}

impl<T> fmt::Debug for Events<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
