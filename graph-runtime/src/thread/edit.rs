//! A person's changes to a thread: edits, supplied results and forks.

use std::fmt;

use serde::Serialize;

use super::{
    draft::{Base, Draft, invalid},
    handle::Handle,
    status::CheckpointId,
};
use crate::{BoxFuture, NodeId, Path, RunError, State, Stored, Update, Value, ValueError};

/// A change to a thread, from [`Thread::edit`](crate::Thread::edit). Awaiting it gives the new
/// checkpoint, which is then the thread's newest. Nothing runs until the thread is resumed.
///
/// By default the next step keeps its tasks and the work that they have saved. Their open questions
/// become [`outdated`](crate::Status::outdated) until they are asked again.
#[must_use = "an edit does nothing until it is awaited"]
pub struct Edit<S: State> {
    handle: Handle<S>,
    update: Update<S>,
    at: Base,
    routing: Routing,
    returned: Option<Result<Value, ValueError>>,
}

#[derive(Clone, Copy, Debug)]
enum Routing {
    Keep,
    Again,
    As(NodeId),
}

impl<S: Stored> Edit<S> {
    pub(super) fn new(handle: Handle<S>, update: Update<S>) -> Self {
        Self {
            handle,
            update,
            at: Base::Newest,
            routing: Routing::Keep,
            returned: None,
        }
    }

    /// Edits this checkpoint instead of the newest. That starts a new branch, and leaves the other
    /// branches as they are.
    pub fn at(mut self, checkpoint: CheckpointId) -> Self {
        self.at = Base::At(checkpoint);
        self
    }

    /// Starts a new branch before the thread's first input, from the default state and with no turn
    /// under way.
    pub fn at_start(mut self) -> Self {
        self.at = Base::Start;
        self
    }

    /// Follows the last step's edges again, on the edited state. Saved work of the next step is
    /// dropped.
    pub fn reroute(mut self) -> Self {
        self.routing = Routing::Again;
        self
    }

    /// Treats the update as the result of `node`, and follows that node's edges.
    ///
    /// If the next step has several tasks and one belongs to `node`, that task counts as finished,
    /// and the update is applied with those of the others. If `node` is not in the next step, the
    /// tasks that followed from its earlier result are dropped.
    pub fn as_node(mut self, node: NodeId) -> Self {
        self.routing = Routing::As(node);
        self
    }

    /// The value that the node of [`as_node`](Self::as_node) returns, if its route binds one.
    pub fn returning(mut self, value: impl Serialize) -> Self {
        self.returned = Some(Value::of(&value));
        self
    }

    async fn commit(self) -> Result<CheckpointId, RunError> {
        if self.returned.is_some() && !matches!(self.routing, Routing::As(_)) {
            return Err(invalid(
                "`returning` needs `as_node`, to say which node returns the value".into(),
            ));
        }
        let handle = &self.handle;
        handle
            .with_lease(|writer| async {
                let mut draft = Draft::open(handle, writer, self.at).await?;
                match self.routing {
                    Routing::Keep => draft.keep_route(self.update)?,
                    Routing::Again => draft.route_again(self.update)?,
                    Routing::As(node) => draft.stand_in(node, self.update, self.returned)?,
                }
                draft.save().await
            })
            .await
    }
}

impl<S: Stored> IntoFuture for Edit<S> {
    type Output = Result<CheckpointId, RunError>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.commit())
    }
}

impl<S: State> fmt::Debug for Edit<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edit")
            .field("update", &self.update)
            .field("at", &self.at)
            .field("routing", &self.routing)
            .finish_non_exhaustive()
    }
}

impl<S: Stored> Handle<S> {
    pub async fn edit_subgraph<C: Stored>(
        &self,
        path: &Path,
        graph: &str,
        update: Update<C>,
    ) -> Result<CheckpointId, RunError> {
        self.with_lease(|writer| async {
            let mut draft = Draft::open(self, writer, Base::Newest).await?;
            draft.edit_subgraph::<C>(path, graph, &update)?;
            draft.save().await
        })
        .await
    }
}
