//! Runs that are stored step by step, so that they can pause, survive a crash and be replayed.

mod cache;
mod draft;
mod edit;
mod handle;
pub(crate) mod history;
mod session;
mod status;
mod transcript;
mod upkeep;

use std::{
    any::Any,
    fmt,
    marker::PhantomData,
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::Serialize;

pub use edit::Edit;
pub use status::{CheckpointId, CheckpointInfo, Outcome, Phase, Status, SubgraphStatus};

use crate::{
    Ending, NodeId, Path, Run, RunError, State, Stored, TaskContext, Transcript, Update, Value,
    Workflow,
    journal::{breakpoints::Breakpoints, notes::Keeps},
    run::{Subject, engine::Engine},
    store::{Claim, Store, ThreadId},
    task::values::Amend,
};
use handle::Handle;
use session::Request;

/// A graph's stored runs under one id, from [`Graph::thread`](crate::Graph::thread). It is only a
/// handle: the thread itself is in the store, so any process can make one and go on.
///
/// ```
/// use graph_runtime::{prelude::*, store::MemoryStore};
///
/// #[derive(State, Clone, Default)]
/// struct Order {
///     item: String,
///     approved: bool,
/// }
///
/// async fn confirm(order: &Order, ctx: &Context) -> Result<Update<Order>> {
///     let approved = ctx.ask("approve", format!("Buy {}?", order.item)).await?;
///     Ok(Order::update().approved(approved))
/// }
///
/// graph! { Buy<Order> { nodes { confirm } START -> confirm -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let thread = Buy.thread(&MemoryStore::new(), "order-7")?;
/// let outcome = thread.invoke(Order::update().item("tea".into())).await?;
/// let question = &outcome.paused().unwrap().questions[0];
/// assert_eq!(question.value.parse::<String>()?, "Buy tea?");
///
/// let outcome = thread.resume().answer(&question.id, true).await?;
/// assert!(outcome.done().unwrap().approved);
/// # Ok(()) }
/// ```
pub struct Thread<S: State, Output = S> {
    handle: Handle<S>,
    output: PhantomData<fn() -> Output>,
}

impl<S: State, Output: Ending<S>> Thread<S, Output> {
    pub(crate) fn new(
        engine: Arc<dyn Engine<S>>,
        store: Arc<dyn Store>,
        id: &str,
    ) -> Result<Self, RunError>
    where
        S: Default,
    {
        let handle = Handle {
            engine,
            store,
            id: ThreadId::new(id)?,
            breakpoints: Breakpoints::default(),
            lease: Duration::from_secs(10),
            claim: Claim::IfFree,
            keeps: Keeps::All,
            new_state: S::default,
        };
        let output = PhantomData;
        Ok(Self { handle, output })
    }

    /// The thread's id.
    pub fn id(&self) -> &ThreadId {
        &self.handle.id
    }

    /// Makes this handle's runs pause before each step that would run `node`, which may belong to a
    /// subgraph. Each node is a const of its graph, such as `Buy::confirm`.
    #[must_use]
    pub fn pause_before(mut self, node: NodeId) -> Self {
        self.handle.breakpoints.add_before(node);
        self
    }

    /// Makes this handle's runs pause after each step that ran `node`, unless it was the run's last.
    #[must_use]
    pub fn pause_after(mut self, node: NodeId) -> Self {
        self.handle.breakpoints.add_after(node);
        self
    }

    /// How long the thread stays busy after its run has crashed. The default is 10 seconds. A live
    /// run renews its lease three times in that span.
    #[must_use]
    pub fn lease(mut self, time_to_live: Duration) -> Self {
        self.handle.lease = time_to_live;
        self
    }

    /// Makes this handle take the thread even from a live run, which then fails at its next write
    /// with [`ErrorKind::LeaseLost`](crate::ErrorKind::LeaseLost).
    #[must_use]
    pub fn take_over(mut self) -> Self {
        self.handle.claim = Claim::TakeOver;
        self
    }

    /// Makes this handle's runs drop each answer once its step has been committed, instead of keeping it
    /// for the thread's [`transcript`](Self::transcript). The question is still kept, and so is whatever
    /// the node wrote or returned.
    #[must_use]
    pub fn forget_answers(mut self) -> Self {
        self.handle.keeps = Keeps::AllButAnswers;
        self
    }

    /// Starts a turn, which is one pass from `START` to `END`, however often it pauses. Make
    /// `update` as in `Order::update().item(..)`. The reducers apply it to the last turn's state,
    /// or to the default state on a new thread. The call is refused if the last turn is unfinished.
    pub fn invoke(&self, update: Update<S>) -> Run<Outcome<S, Output>> {
        self.run(Request::Invoke(update))
    }

    /// Like [`invoke`](Self::invoke), but abandons an unfinished turn, keeping its last state. Nodes can
    /// learn what that turn had done from [`abandoned_effects`](crate::TaskContext::abandoned_effects).
    pub fn restart(&self, update: Update<S>) -> Run<Outcome<S, Output>> {
        self.run(Request::Restart(update))
    }

    /// Goes on from the newest checkpoint, without repeating finished tasks. Add any answers with
    /// [`Run::answer`]. On a finished thread it only gives the result again.
    pub fn resume(&self) -> Run<Outcome<S, Output>> {
        self.run(Request::Resume)
    }

    /// Like [`resume`](Self::resume), but a graph or subgraph that has stopped at a breakpoint stays there.
    /// Use it where no person has said to go on, as when the thread is [due](Status::due).
    pub fn wake(&self) -> Run<Outcome<S, Output>> {
        let mut held = self.clone();
        held.handle.breakpoints.hold = true;
        held.resume()
    }

    fn run(&self, request: Request<S>) -> Run<Outcome<S, Output>> {
        let handle = self.handle.clone();
        Run::new(Subject::of(&*handle.engine), move |options| {
            handle.run(request, options)
        })
    }

    /// Changes the state through the reducers, as a new checkpoint. Await it, after saying where and
    /// how with the methods of [`Edit`]. An empty update at an older checkpoint sets up a replay.
    pub fn edit(&self, update: Update<S>) -> Edit<S>
    where
        S: Stored,
    {
        Edit::new(self.handle.clone(), update)
    }

    /// Changes the state of the subgraph that is under way at `path`. That subgraph must be a run
    /// of `graph`.
    pub async fn edit_subgraph<G: Workflow<State: Stored>>(
        &self,
        path: &Path,
        graph: G,
        update: Update<G::State>,
    ) -> Result<CheckpointId, RunError>
    where
        S: Stored,
    {
        let name = graph.topology().name();
        self.handle
            .edit_subgraph::<G::State>(path, name, update)
            .await
    }

    /// The thread at its newest checkpoint. Fails with
    /// [`ErrorKind::NotFound`](crate::ErrorKind::NotFound) if it has none.
    pub async fn status(&self) -> Result<Status<S>, RunError> {
        self.handle.status().await
    }

    /// Waits until the thread is [due](Status::due), and holds no lease meanwhile. It gives `false` if the
    /// thread has no timer, or no longer has one when the time comes.
    pub async fn until_due(&self) -> Result<bool, RunError> {
        while let Some(due) = self.status().await?.due() {
            match due.duration_since(SystemTime::now()) {
                // Looking again now and then notices an answer, and a machine that was suspended.
                Ok(left) => tokio::time::sleep(left.min(Duration::from_secs(60))).await,
                Err(_) => return Ok(true),
            }
        }
        Ok(false)
    }

    /// What each task wrote in the step that made this checkpoint: its node, and its writes as
    /// [`Written::to_value`](crate::Written::to_value) gives them. A node that wrote nothing is listed once,
    /// and a checkpoint that no step made has no list.
    pub async fn writes_at(
        &self,
        checkpoint: CheckpointId,
    ) -> Result<Vec<(String, Value)>, RunError> {
        self.handle.writes_at(checkpoint.0).await
    }

    /// The thread as it was at a checkpoint of any branch.
    pub async fn status_at(&self, checkpoint: CheckpointId) -> Result<Status<S>, RunError> {
        let loaded = self.handle.history().at(checkpoint.0).await?;
        Status::new(&self.handle.engine.translator()?, &loaded, false)
    }

    /// Up to `limit` checkpoints of all branches, newest first. For the next page, pass the last
    /// one's id as `before`.
    pub async fn history(
        &self,
        before: Option<CheckpointId>,
        limit: usize,
    ) -> Result<Vec<CheckpointInfo>, RunError> {
        let page = self
            .handle
            .history()
            .page(before.map(|id| id.0), limit)
            .await?;
        let layout = self.handle.engine.layout();
        Ok(page
            .iter()
            .map(|(id, head)| CheckpointInfo::new(layout, *id, head))
            .collect())
    }

    /// What has happened on the thread's current branch: each turn with its input, steps, writes,
    /// routes, questions, answers and edits. It only reads the store, and takes no lease.
    ///
    /// The transcript's [`result`](Transcript::result) is the thread's outcome, which counts as paused
    /// unless its turn is done. If its last run failed, the result is an error that has only the text of
    /// that failure.
    pub async fn transcript(&self) -> Result<Transcript<Outcome<S, Output>>, RunError> {
        self.handle.transcript().await
    }

    /// Removes all but the newest `keep` checkpoints, and always keeps one. While a turn that began
    /// with [`restart`](Self::restart) is unfinished, it also keeps every checkpoint back to the
    /// oldest one that holds abandoned effects.
    pub async fn prune(&self, keep: usize) -> Result<(), RunError> {
        self.handle.prune(keep as u64).await
    }

    /// Removes every checkpoint after this one, so that the thread goes on from it. Effects in the world
    /// are not undone. If the step that followed it was committed, that step asks its questions again.
    pub async fn rewind(&self, checkpoint: CheckpointId) -> Result<(), RunError> {
        self.handle.rewind(checkpoint.0).await
    }

    /// Ends the thread for good, with any open questions. Its history stays readable.
    pub async fn close(&self) -> Result<(), RunError> {
        self.handle.close().await
    }

    /// Removes the thread with all its history. Its id is then free for a new one.
    pub async fn delete(&self) -> Result<(), RunError> {
        self.handle.delete().await
    }
}

impl<S: State, Output: Send + 'static> Run<Outcome<S, Output>> {
    /// Answers an open question, named by its [`id`](crate::Question::id), or by its key if no other has the
    /// same. Call it once for each answer, on a run from [`Thread::resume`].
    ///
    /// The answer holds only for the value that was shown. If the node now asks something else, the run
    /// pauses on a new question. There is one exception: after an edit, an answer by key goes to
    /// whatever the edited state asks, so that one person can edit and approve.
    ///
    /// An answer that the asking node cannot read as its type is not stored: the run fails with
    /// [`ErrorKind::WrongAnswer`](crate::ErrorKind::WrongAnswer), and the question stays open.
    pub fn answer(self, question: &str, answer: impl Serialize) -> Self {
        let answer = Value::of(&answer).map(|answer| (question.to_owned(), answer));
        self.set(|options| options.answers.push(answer))
    }

    /// Lets `amend` change each value that a task writes, before it is stored or streamed. The value has
    /// the type that the field's method on the update takes. A server gives ids to messages in this way.
    #[doc(hidden)]
    pub fn amend(self, amend: impl Fn(&TaskContext, &mut dyn Any) + Send + Sync + 'static) -> Self {
        self.context(Amend(Box::new(amend)))
    }
}

impl<S: State, Output> Clone for Thread<S, Output> {
    fn clone(&self) -> Self {
        Self {
            handle: self.handle.clone(),
            output: PhantomData,
        }
    }
}

impl<S: State, Output> fmt::Debug for Thread<S, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Thread").field(&self.handle.id).finish()
    }
}
