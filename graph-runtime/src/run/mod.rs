//! One run of a graph, and the limits that can be set on it.

mod attempt;
pub mod engine;
mod guard;
pub mod inline;
pub mod launch;
mod lazy_arc;
pub mod machine;
mod observers;
mod parallel;
mod runner;
#[cfg(feature = "testing")]
mod stand_in;
mod supervise;
pub mod workers;
pub mod workflow;

use std::{
    fmt,
    future::{pending, poll_fn},
    mem,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use crate::{
    BoxFuture, ErrorKind, RunError, State, Topics, Topology, Value, ValueError,
    error::Halt,
    state::stored::ShowState,
    task::scope::{RunScope, Scope},
};
use engine::Engine;
use launch::Launch;
use workflow::Ending;

/// A run that has not started yet. Set any limits, then await it, [`stream`](Self::stream) it or
/// record its [`transcript`](Self::transcript).
///
/// Dropping a run stops it and all its tasks.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<T>(Stage<T>);

type Start<T> = Box<dyn FnOnce(Options) -> BoxFuture<Result<T, RunError>> + Send>;

/// The variants are boxed to keep a `Run` at two words, so that a future that awaits one stays
/// small.
enum Stage<T> {
    Ready(Box<(Options, Start<T>)>),
    Running(BoxFuture<Result<T, RunError>>),
}

/// What the methods of [`Run`] have set.
pub(crate) struct Options {
    pub scope: RunScope,
    timeout: Option<Duration>,
    cancel: Option<BoxFuture<()>>,
    pub topics: Topics,
    pub buffer: usize,
    pub answers: Vec<Result<(String, Value), ValueError>>,
    pub subject: Option<Subject>,
}

/// What a transcript needs to know about the graph that is run, and cannot learn from events.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    pub graph: Topology,
    pub state: Option<&'static dyn ShowState>,
}

impl Subject {
    pub fn of<S: State>(engine: &dyn Engine<S>) -> Self {
        let state = engine.codecs().state.map(|codec| codec as _);
        Self {
            graph: Topology(engine.layout()),
            state,
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            scope: RunScope::default(),
            timeout: None,
            cancel: None,
            topics: Topics::DEFAULT,
            buffer: 256,
            answers: Vec::new(),
            subject: None,
        }
    }
}

impl Options {
    /// Makes the `Launch` of an outermost graph with these options.
    pub fn launch<S: State>(mut self, state: S) -> Launch<S> {
        let stoppable = self.timeout.is_some() || self.cancel.is_some();
        self.scope.stoppable = stoppable;
        let mut launch = Launch::new(Scope::root(self.scope), state);
        launch.stop = stoppable.then(|| Box::pin(stop(self.timeout, self.cancel)) as _);
        launch
    }
}

async fn stop(timeout: Option<Duration>, cancel: Option<BoxFuture<()>>) -> RunError {
    let mut cancel = cancel.unwrap_or_else(|| Box::pin(pending()));
    let mut expiry = pin!(async {
        let Some(limit) = timeout else {
            return pending().await;
        };
        tokio::time::sleep(limit).await;
        RunError::new(
            ErrorKind::RunTimeout,
            format!("the run took longer than {limit:?}"),
        )
    });
    poll_fn(|cx| match cancel.as_mut().poll(cx) {
        Poll::Ready(()) => {
            Poll::Ready(RunError::new(ErrorKind::Cancelled, "the run was cancelled"))
        }
        Poll::Pending => expiry.as_mut().poll(cx),
    })
    .await
}

impl<T: Send + 'static> Run<T> {
    pub(crate) fn new<F>(
        subject: Subject,
        start: impl FnOnce(Options) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, RunError>> + Send + 'static,
    {
        let start: Start<T> = Box::new(|options| Box::pin(start(options)));
        let options = Options {
            subject: Some(subject),
            ..Options::default()
        };
        Self(Stage::Ready(Box::new((options, start))))
    }

    pub(crate) fn in_memory<S: State>(engine: Arc<dyn Engine<S>>, input: S) -> Self
    where
        T: Ending<S>,
    {
        Self::new(Subject::of(&*engine), move |options| {
            inline::map(engine.run(options.launch(input)), |result| {
                match result.typed() {
                    Ok(finished) => Ok(T::__assemble(finished.state, finished.exit)),
                    Err(Halt::Failed(error)) => Err(error),
                    Err(Halt::Paused) => Err(RunError::needs_thread()),
                }
            })
        })
    }

    pub(crate) fn set(mut self, change: impl FnOnce(&mut Options)) -> Self {
        if let Stage::Ready(ready) = &mut self.0 {
            change(&mut ready.0);
        }
        self
    }

    /// The most steps that the graph, and each run of a subgraph, may take. The default is 10,000.
    /// On a thread the count starts again with each call.
    pub fn step_limit(self, steps: u64) -> Self {
        self.set(|options| options.scope.step_limit = steps)
    }

    /// How deep subgraphs may nest. The default is 64.
    pub fn depth_limit(self, levels: usize) -> Self {
        self.set(|options| options.scope.depth_limit = levels.try_into().unwrap_or(u32::MAX))
    }

    /// Gives this run a value, such as the user who is signed in, which its nodes and subgraphs read by
    /// its type with [`ctx.context`](crate::TaskContext::context). A later value of the same type hides
    /// an earlier one. It is never stored or streamed, so give it to each `resume` too.
    ///
    /// ```
    /// use graph_runtime::prelude::*;
    ///
    /// struct User(String);
    ///
    /// #[derive(State, Clone, Default)]
    /// struct Page {
    ///     text: String,
    /// }
    ///
    /// async fn greet(_: &Page, ctx: &Context) -> Result<Update<Page>> {
    ///     let User(name) = ctx.context()?;
    ///     Ok(Page::update().text(format!("Hello, {name}.")))
    /// }
    ///
    /// graph! { Greeting<Page> { nodes { greet } START -> greet -> END; } }
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
    /// let page = Greeting.invoke(Page::default()).context(User("Ann".into())).await?;
    /// assert_eq!(page.text, "Hello, Ann.");
    /// # Ok(()) }
    /// ```
    pub fn context(self, value: impl std::any::Any + Send + Sync) -> Self {
        self.set(|options| options.scope.values.add(value))
    }

    /// Stops the run with [`ErrorKind::RunTimeout`] once it has taken this long.
    pub fn timeout(self, limit: Duration) -> Self {
        self.set(|options| options.timeout = Some(limit))
    }

    /// Stops the run with [`ErrorKind::Cancelled`] once `signal` finishes. Unlike dropping the run,
    /// this waits until its tasks are gone and gives back the last committed state.
    pub fn cancel_on(self, signal: impl Future + Send + 'static) -> Self {
        self.set(|options| options.cancel = Some(Box::pin(async { _ = signal.await })))
    }

    /// Which events [`stream`](Self::stream) gives. The default is [`Topics::DEFAULT`].
    pub fn topics(self, topics: Topics) -> Self {
        self.set(|options| options.topics = topics)
    }

    /// How many events [`stream`](Self::stream) holds before the run waits for its reader: at least
    /// 1, and 256 by default.
    pub fn buffer(self, events: usize) -> Self {
        self.set(|options| options.buffer = events)
    }
}

impl<T: 'static> Future for Run<T> {
    type Output = Result<T, RunError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        loop {
            if let Stage::Running(run) = &mut self.0 {
                return run.as_mut().poll(cx);
            }
            if let Stage::Ready(ready) =
                mem::replace(&mut self.0, Stage::Running(Box::pin(pending())))
            {
                let (options, start) = *ready;
                self.0 = Stage::Running(start(options));
            }
        }
    }
}

impl<T> fmt::Debug for Run<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
