//! Graphs as values: ready to run, given their deps, or boxed.

use std::{fmt, marker::PhantomData, sync::Arc};

use crate::{
    Events, Run, RunError, State, Stored, TaskContext, Thread, Topology, Transcript,
    run::{
        engine::{Compiled, Engine},
        machine::Machine,
        workflow::{Ending, Workflow},
    },
    state::write_set::WriteSet,
    store::Store,
    subgraph::Relation,
    task::keys::UniqueKey,
    topology::layout::Layout,
};

/// A graph that is ready to run: one without deps, or the result of `.with(deps)`.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Counter {
///     #[reduce(add)]
///     count: u32,
/// }
///
/// async fn tick(_: &Counter) -> Result<Update<Counter>> {
///     Ok(Counter::update().count(1))
/// }
///
/// graph! {
///     CountTo<Counter, u32> {
///         nodes { tick }
///         START -> tick -> if state.count < *deps { tick } else { END };
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// assert_eq!(CountTo.with(3).invoke(Counter::default()).await?.count, 3);
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a graph that is ready to run",
    note = "a graph that has deps needs them first: `.with(deps)`"
)]
pub trait Graph: Workflow {
    /// Runs the graph from `input`, in memory. Await the [`Run`], after setting any limits on it.
    fn invoke(&self, input: Self::State) -> Run<Self::Output> {
        Run::in_memory(self.__engine(), input)
    }

    /// Short for `invoke(input).stream()`.
    fn stream(&self, input: Self::State) -> Events<Self::Output> {
        self.invoke(input).stream()
    }

    /// Short for `invoke(input).transcript()`.
    fn transcript(
        &self,
        input: Self::State,
    ) -> impl Future<Output = Transcript<Self::Output>> + Send
    where
        Self::State: Stored,
    {
        self.invoke(input).transcript()
    }

    /// The thread `id` in `store`, which need not exist yet. Fails only if `id` is not a valid
    /// [`ThreadId`](crate::store::ThreadId).
    fn thread(
        &self,
        store: &(impl Store + Clone),
        id: impl AsRef<str>,
    ) -> Result<Thread<Self::State, Self::Output>, RunError>
    where
        Self: Durable,
    {
        Thread::new(self.__engine(), Arc::new(store.clone()), id.as_ref())
    }

    /// Hides which graph this is, so that graphs can be chosen at run time.
    fn boxed(&self) -> BoxedGraph<Self::State, Self::Output> {
        BoxedGraph::new(self.__engine())
    }

    #[doc(hidden)]
    fn __engine(&self) -> Arc<dyn Engine<Self::State>>;
}

impl TaskContext {
    /// Runs another graph as part of this task. It streams, checkpoints and pauses under `key`, which
    /// must differ from the task's other calls and be the same when the task runs again.
    ///
    /// When a thread is resumed, the graph goes on from its own last step, and `input` is not used
    /// again. So act on the state that it gives back, which is what its questions were about.
    pub async fn call<G: Graph>(
        &self,
        key: &str,
        graph: G,
        input: G::State,
    ) -> Result<G::Output, RunError> {
        self.claim(UniqueKey::Call(key.to_owned()))?;
        self.call_graph(key, false, graph, input).await
    }

    /// Like [`call`](Self::call), but if the node is retried, the graph goes on from the step that
    /// failed. Its finished steps, tasks and effects are not repeated. If the node fails after all its
    /// graphs have ended, they start afresh, unless it has `#[retry(.., resume = true)]`.
    ///
    /// If the graph goes on with another `input` than it had, as it may after a person's edit, then
    /// `on_edit(old_input, new_input, state)` first carries the difference into its saved state, and
    /// into that of its subgraphs which share that state. Pass `|_, _, _| {}` to ignore a new input.
    ///
    /// In a run without a thread, a graph that is not [`Durable`] starts afresh.
    pub async fn call_resuming<G: Graph>(
        &self,
        key: &str,
        graph: G,
        input: G::State,
        on_edit: impl Fn(&G::State, &G::State, &mut G::State),
    ) -> Result<G::Output, RunError> {
        self.claim(UniqueKey::Call(key.to_owned()))?;
        let edited = self.carry_input(&*graph.__engine(), key, &input, on_edit);
        edited.map_err(|error| self.raise(error))?;
        self.call_graph(key, true, graph, input).await
    }

    async fn call_graph<G: Graph>(
        &self,
        key: &str,
        resumes: bool,
        graph: G,
        input: G::State,
    ) -> Result<G::Output, RunError> {
        let relation = Relation::Called { key, resumes };
        let end = self.run_subgraph(graph.__engine(), input, relation).await?;
        Ok(G::Output::__assemble(end.state, end.exit))
    }
}

/// A graph that can run on a thread: its state is [`Stored`], and its arguments, bound values and
/// exits are `Serialize` and `Deserialize`. `graph!` implements it whenever that is so.
pub trait Durable: Workflow<State: Stored> {}

/// A graph together with its deps, from the `.with(deps)` that [`graph!`](crate::graph!) gives each
/// graph. Nodes reach the deps by [`Context::deps`](crate::Context::deps), and routes as `deps`.
/// Clones share them.
pub struct WithDeps<G: Machine>(Arc<Compiled<G>>);

/// Implements the `with` method that `graph!` generates for each graph.
pub fn with_deps<G: Machine>(deps: G::Deps) -> WithDeps<G> {
    WithDeps(Arc::new(Compiled(Arc::new(deps))))
}

impl<G: Machine> Clone for WithDeps<G> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<G: Machine> fmt::Debug for WithDeps<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.with(..)", G::LAYOUT.name)
    }
}

impl<G: Machine> Workflow for WithDeps<G> {
    type State = G::State;
    type Output = G::Output;

    const __WRITES: WriteSet = G::__WRITES;
    const __LAYOUT: Option<&'static Layout> = G::__LAYOUT;

    fn topology(&self) -> Topology {
        Topology(G::LAYOUT)
    }
}

impl<G: Machine> Graph for WithDeps<G> {
    fn __engine(&self) -> Arc<dyn Engine<G::State>> {
        self.0.clone()
    }
}

impl<G: Machine + Durable> Durable for WithDeps<G> {}

/// Some graph over the state `S`, from [`Graph::boxed`]. `Output` is `(S, Exit)` if it has typed
/// exits. As a node, it counts as able to write any field.
pub struct BoxedGraph<S: State, Output = S>(Arc<dyn Engine<S>>, PhantomData<fn() -> Output>);

impl<S: State, Output> BoxedGraph<S, Output> {
    pub(crate) fn new(engine: Arc<dyn Engine<S>>) -> Self {
        Self(engine, PhantomData)
    }
}

impl<S: State, Output> Clone for BoxedGraph<S, Output> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<S: State, Output> fmt::Debug for BoxedGraph<S, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.boxed()", self.0.layout().name)
    }
}

impl<S: State, Output: Ending<S>> Workflow for BoxedGraph<S, Output> {
    type State = S;
    type Output = Output;

    fn topology(&self) -> Topology {
        Topology(self.0.layout())
    }
}

impl<S: State, Output: Ending<S>> Graph for BoxedGraph<S, Output> {
    fn __engine(&self) -> Arc<dyn Engine<S>> {
        self.0.clone()
    }
}

impl<S: Stored, Output: Ending<S>> Durable for BoxedGraph<S, Output> {}

impl<G: Workflow> Workflow for &G {
    type State = G::State;
    type Output = G::Output;

    const __WRITES: WriteSet = G::__WRITES;
    const __LAYOUT: Option<&'static Layout> = G::__LAYOUT;

    fn topology(&self) -> Topology {
        G::topology(self)
    }
}

impl<G: Graph> Graph for &G {
    fn __engine(&self) -> Arc<dyn Engine<G::State>> {
        G::__engine(self)
    }
}

impl<G: Durable> Durable for &G {}
