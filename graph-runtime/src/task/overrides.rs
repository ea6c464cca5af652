//! What a test has changed about a run. The `testing` module sets it.

#![allow(missing_docs, reason = "public only for graph-testing")]

use std::{any::Any, sync::Arc};

use futures_core::future::BoxFuture;

use super::TaskContext;
use crate::{BoxError, NodeId, Path, step::erased::Erased};

type MakeArgument = Arc<dyn Fn() -> Option<Erased> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Overrides {
    /// The stand-ins for nodes, including the nodes of subgraphs. The first that matches is used.
    pub stand_ins: Vec<Arc<dyn StandIn>>,
    /// The node that takes the first step, and a way to make its argument.
    pub start: Option<(NodeId, MakeArgument)>,
    /// The run ends after the first step in which this node runs.
    pub stop: Option<NodeId>,
}

/// Takes the place of some nodes.
pub trait StandIn: Send + Sync {
    fn replaces(&self, node: NodeId) -> bool;

    /// Whether it also takes the place of every `on_error` fallback.
    fn replaces_fallbacks(&self) -> bool {
        false
    }

    /// Gives the graph's `Update`, and the value that the node returns.
    fn call<'a>(
        &'a self,
        state: &'a (dyn Any + Send + Sync),
        ctx: &'a TaskContext,
        argument: Option<Erased>,
    ) -> BoxFuture<'a, Result<(Erased, Erased), BoxError>>;
}

impl Overrides {
    pub(crate) fn for_subgraph(&self) -> Arc<Self> {
        Arc::new(Self {
            stand_ins: self.stand_ins.clone(),
            ..Self::default()
        })
    }
}

/// The code that is running now, in a run that has [`Overrides`].
#[derive(Clone, Debug)]
pub struct Caller {
    pub path: Path,
    pub node: NodeId,
    /// The task's idempotency key.
    pub task_key: String,
    /// This differs for each attempt of each task, even after a resume.
    pub attempt_id: u64,
    /// The key of the innermost `once` that it is in.
    pub once: Option<String>,
}

tokio::task_local! {
    static CALLER: Option<Caller>;
}

impl Caller {
    pub fn current() -> Option<Self> {
        CALLER.try_with(Clone::clone).ok().flatten()
    }
}

pub(crate) fn within_attempt<F: Future>(
    ctx: &TaskContext,
    work: F,
) -> impl Future<Output = F::Output> + use<F> {
    let caller = ctx.scope.run.overrides.as_ref().map(|_| Caller {
        path: ctx.path().clone(),
        node: ctx.id().node,
        task_key: ctx.idempotency_key(),
        attempt_id: crate::random(),
        once: None,
    });
    CALLER.scope(caller, work)
}

pub(super) fn within_once<F: Future>(
    key: &str,
    effect: F,
) -> impl Future<Output = F::Output> + use<F> {
    let once = Some(key.to_owned());
    CALLER.scope(
        Caller::current().map(|caller| Caller { once, ..caller }),
        effect,
    )
}
