use std::any::{Any, type_name};

use graph_runtime::{BoxError, Graph, RunError, State, TaskContext};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::read_arguments;
use super::update::Misfit;
use crate::{AgentEvent, ToolCall};

/// The state of any graph.
pub(crate) type AnyState = dyn Any + Send + Sync;

/// The call that a tool is answering, and the tool's access to the run. The keys that a tool gives it
/// are prefixed with the call's id, so parallel calls of one tool do not clash.
#[derive(Clone, Copy, Debug)]
pub struct ToolContext<'a> {
    task: &'a TaskContext,
    call: &'a ToolCall,
    pub(crate) state: Option<&'a AnyState>,
}

impl<'a> ToolContext<'a> {
    /// The context of `call` within `task`. To test a tool alone, pass `&Context::new(())`.
    pub fn new(task: &'a TaskContext, call: &'a ToolCall) -> Self {
        let state = None;
        Self { task, call, state }
    }

    /// Sets what [`state`](Self::state) gives, for testing a tool alone.
    #[must_use]
    pub fn with_state(mut self, state: &'a impl State) -> Self {
        self.state = Some(state);
        self
    }

    /// The call.
    pub fn tool_call(&self) -> &'a ToolCall {
        self.call
    }

    /// The task that runs the call, through which a tool emits events or streams a model.
    pub fn task(&self) -> &'a TaskContext {
        self.task
    }

    /// The [value of this type](TaskContext::context) that the caller gave to the run.
    ///
    /// # Errors
    ///
    /// If the run was given none. That fails the run, and is not told to the model.
    pub fn context<T: 'static>(&self) -> Result<&'a T, RunError> {
        self.task.context()
    }

    /// The state of the graph that the tool's node is in, as it was when the node started. Within
    /// [`ReAct`](crate::ReAct) or a [`Member`](crate::Member), that is a [`Chat`](crate::Chat).
    ///
    /// # Errors
    ///
    /// If the state is not an `S`, or the tool is run by [`Tools::answer`](crate::Tools::answer), which
    /// is given no state. That fails the run, and is not told to the model.
    pub fn state<S: State>(&self) -> Result<&'a S, BoxError> {
        let fault = match self.state.map(|state| state.downcast_ref()) {
            Some(Some(state)) => return Ok(state),
            Some(None) => "its node is in a graph with another state",
            None => "it was given none; run its `Tools` as a node, and not through `answer`",
        };
        let (tool, state) = (self.call.name(), type_name::<S>());
        Err(Misfit(format!(
            "the tool {tool:?} reads the state `{state}`, but {fault}"
        ))
        .into())
    }

    /// Sends an [`AgentEvent::Progress`] to the run's stream. No model sees it.
    pub async fn progress(&self, data: impl Into<serde_json::Value>) {
        let event = AgentEvent::Progress {
            tool: self.call.name().to_owned(),
            call_id: self.call.id().to_owned(),
            data: data.into(),
        };
        self.task.emit(event).await;
    }

    /// The call's arguments.
    ///
    /// # Errors
    ///
    /// If they do not make a `T`. The error tells the model what is wrong with them.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, BoxError> {
        read_arguments(self.call.arguments())
    }

    /// [Asks a person](TaskContext::ask). After the answer the tool runs again from its start; the
    /// other calls of the reply finish meanwhile, and do not run again.
    ///
    /// An answer may name the question by `key`, if no other open question has that key.
    ///
    /// # Errors
    ///
    /// Those of [`TaskContext::ask`].
    pub async fn ask<Answer: DeserializeOwned>(
        &self,
        key: &str,
        question: impl Serialize,
    ) -> Result<Answer, RunError> {
        self.task.ask_within(self.call.id(), key, question).await
    }

    /// [Records an effect](TaskContext::once) that comes before a question, so that it happens once.
    ///
    /// # Errors
    ///
    /// Those of [`TaskContext::once`].
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, BoxError> {
        self.task.once(&self.key(key), effect).await
    }

    /// [Runs a graph](TaskContext::call), such as another agent, as part of this call.
    ///
    /// # Errors
    ///
    /// Those of [`TaskContext::call`].
    pub async fn call<G: Graph>(
        &self,
        key: &str,
        graph: G,
        input: G::State,
    ) -> Result<G::Output, RunError> {
        self.task.call(&self.key(key), graph, input).await
    }

    /// Text that is the same whenever this call runs again, and differs for every other call.
    pub fn idempotency_key(&self) -> String {
        format!("{}/{}", self.task.idempotency_key(), self.call.id())
    }

    fn key(&self, key: &str) -> String {
        format!("{}.{key}", self.call.id())
    }
}
