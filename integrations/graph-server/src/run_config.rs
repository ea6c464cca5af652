use serde_json::{Map, Value};

/// What the server gives every run as its [context](graph_runtime::TaskContext::context). For a type of your
/// own, see [`ServerBuilder::graph_with_context`](crate::ServerBuilder::graph_with_context).
///
/// All but the ids of the thread and the run is the client's word, so do not take it for an identity.
///
/// ```
/// use graph_runtime::prelude::*;
/// use graph_server::RunConfig;
///
/// #[derive(State, Clone, Default)]
/// struct Page {
///     text: String,
/// }
///
/// async fn greet(_: &Page, ctx: &Context) -> Result<Update<Page>> {
///     let config: &RunConfig = ctx.context()?;
///     let name = config.context.get("name").and_then(|name| name.as_str());
///     Ok(Page::update().text(format!("Hello, {}.", name.unwrap_or("you"))))
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunConfig {
    /// The id of the thread.
    pub thread_id: String,
    /// The id of the run.
    pub run_id: String,
    /// The id of the assistant.
    pub assistant_id: String,
    /// The request's `context` and `config.configurable`, laid over those of the assistant.
    pub context: Map<String, Value>,
    /// The `config.tags` of the assistant and of the request.
    pub tags: Vec<String>,
    /// The request's `metadata` and `config.metadata`, laid over the assistant's `config.metadata`.
    pub metadata: Map<String, Value>,
}
