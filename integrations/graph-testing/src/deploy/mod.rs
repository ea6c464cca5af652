//! Finds the stored threads that a new version of a graph could not resume.
//!
//! Each thread is really resumed, so the check cannot drift from the runtime. But its writes never
//! reach the store, and every node that is not a subgraph pauses instead of running.

mod report;

use std::{any::Any, fmt, sync::Arc};

use graph_runtime::{
    __private::{
        Erased,
        testing::{self, BoxFuture, Overrides, StandIn},
    },
    BoxedGraph, Durable, Ending, ErrorKind, Graph, NodeId, Outcome, Path, Result, RunError, Stored,
    TaskContext, Topology, Workflow, async_trait,
    store::{Store, StoreError, ThreadId},
};

pub use report::{Cause, DeployReport, Remedy};

use crate::hook::{Call, Hook, Hooked, Reply};

/// How many thread ids are listed at a time, and so how often progress is reported.
const PAGE: usize = 1_000;

/// Checks every thread in a store against a graph, before that graph is deployed.
///
/// It changes nothing, takes no lease and runs no node, so it is safe on a store that is in use. It
/// holds one thread in memory at a time.
///
/// ```
/// use graph_runtime::{prelude::*, store::MemoryStore};
/// use graph_testing::{DeployCheck, Remedy};
///
/// #[derive(State, Clone, Default)]
/// struct Order {}
///
/// async fn work(_: &Order) -> Result<()> {
///     Ok(())
/// }
///
/// graph! { Old<Order> { nodes { pack = work } START -> pack -> END; } }
/// graph! { New<Order> { nodes { wrap = work } START -> wrap -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let store = MemoryStore::new();
/// Old.thread(&store, "ann")?.pause_before(Old::pack).invoke(Order::update()).await?.paused();
///
/// let report = DeployCheck::new(New, &store).run().await?;
/// assert_eq!(report.causes[0].remedy, Remedy::NodeAlias("pack".into()));
/// # Ok(()) }
/// ```
#[must_use = "a check does nothing until it is run"]
pub struct DeployCheck<'a, S: Stored, Output> {
    graph: BoxedGraph<S, Output>,
    store: Arc<Hooked<ReadOnly>>,
    only: Box<dyn Fn(&ThreadId) -> bool + Send + 'a>,
    on_progress: Box<dyn FnMut(&DeployReport) + Send + 'a>,
    on_stuck: Box<OnStuck<'a>>,
}

type OnStuck<'a> = dyn FnMut(&ThreadId, &RunError) + Send + 'a;

impl<'a, S: Stored, Output: Ending<S>> DeployCheck<'a, S, Output> {
    /// A check of all the threads in `store` against `graph`.
    pub fn new(
        graph: impl Graph<State = S, Output = Output> + Durable,
        store: &(impl Store + Clone),
    ) -> Self {
        let overrides = Overrides {
            stand_ins: vec![Arc::new(Idle)],
            ..Overrides::default()
        };
        Self {
            graph: testing::with_overrides(&graph, overrides),
            store: Arc::new(Hooked::new(store.clone(), ReadOnly)),
            only: Box::new(|_| true),
            on_progress: Box::new(|_| {}),
            on_stuck: Box::new(|_, _| {}),
        }
    }

    /// Checks only the threads whose id passes. A thread does not record which graph it is of, so use
    /// this where several graphs share a store.
    pub fn only(mut self, is_wanted: impl Fn(&ThreadId) -> bool + Send + 'a) -> Self {
        self.only = Box::new(is_wanted);
        self
    }

    /// Shows the report so far, after each thousand threads and after the last.
    pub fn on_progress(mut self, show: impl FnMut(&DeployReport) + Send + 'a) -> Self {
        self.on_progress = Box::new(show);
        self
    }

    /// Tells of each thread that would not resume. The report names only the first of each cause.
    pub fn on_stuck(mut self, tell: impl FnMut(&ThreadId, &RunError) + Send + 'a) -> Self {
        self.on_stuck = Box::new(tell);
        self
    }

    /// Runs the check. It fails only if the store does.
    pub async fn run(mut self) -> Result<DeployReport, RunError> {
        let (mut report, mut after) = (DeployReport::default(), None);
        loop {
            let mut page = self.store.list("", after.as_ref(), PAGE).await?;
            for id in &page {
                if (self.only)(id) {
                    self.check(id, &mut report).await?;
                }
            }
            (self.on_progress)(&report);
            if page.len() < PAGE {
                return Ok(report);
            }
            after = page.pop();
        }
    }

    async fn check(&mut self, id: &ThreadId, report: &mut DeployReport) -> Result<(), RunError> {
        match self.graph.thread(&self.store, id)?.resume().await {
            Ok(Outcome::Done(_)) => {}
            Ok(Outcome::Paused(status)) => {
                let mut under_way = status.subgraphs.iter();
                let is_checked =
                    under_way.all(|subgraph| is_declared(self.graph.topology(), &subgraph.path));
                report.partly_checked += usize::from(!is_checked);
            }
            Err(error) => match error.kind() {
                ErrorKind::Store => return Err(error),
                // It has been deleted since it was listed, or it is never to be resumed.
                ErrorKind::NotFound | ErrorKind::Closed => {}
                _ => {
                    (self.on_stuck)(id, &error);
                    report.add(id, &error);
                }
            },
        }
        report.checked += 1;
        Ok(())
    }
}

impl<S: Stored, Output> fmt::Debug for DeployCheck<'_, S, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DeployCheck").field(&self.graph).finish()
    }
}

/// Whether `graph!` names each subgraph on the way, so that it is reached without running a node.
fn is_declared(graph: Topology, path: &Path) -> bool {
    let inner = path.segments().iter().try_fold(graph, |graph, segment| {
        graph
            .node(segment.node())?
            .subgraph()
            .filter(|_| segment.key().is_none())
    });
    inner.is_some()
}

/// Pauses each node that would run the user's own code.
struct Idle;

impl StandIn for Idle {
    fn replaces(&self, node: NodeId) -> bool {
        node.subgraph().is_none()
    }

    fn replaces_fallbacks(&self) -> bool {
        true
    }

    fn call<'a>(
        &'a self,
        _: &'a (dyn Any + Send + Sync),
        ctx: &'a TaskContext,
        _: Option<Erased>,
    ) -> BoxFuture<'a, Result<(Erased, Erased)>> {
        Box::pin(testing::pause(ctx))
    }
}

/// Lets reads through, and only pretends to make any other call.
struct ReadOnly;

#[async_trait]
impl Hook for ReadOnly {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        match call {
            Call::Read(..) | Call::List(..) | Call::IsLeased(_) => call.send(store).await,
            Call::Acquire(..) | Call::Renew(_) | Call::Release(_) | Call::Write(..) => {
                Ok(Reply::Done)
            }
        }
    }
}
