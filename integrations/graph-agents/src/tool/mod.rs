//! Tools: functions that a model may call.

mod context;
pub(crate) mod expansion;
mod set;
pub(crate) mod update;

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use graph_runtime::{BoxError, Stored, Writes};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use context::AnyState;
pub use context::ToolContext;
pub(crate) use set::ToolSet;
use update::{Declared, StoredUpdate};

use crate::model::{ToolSpec, excerpt};
use crate::schema::{parse, schema_of};
use crate::{File, Message, ToolCall, trace};

type Running<'a> = BoxFuture<'a, Result<ToolOutput, BoxError>>;
type Handler = dyn for<'a> Fn(&'a ToolContext<'a>) -> Running<'a> + Send + Sync;

/// A function that a model may call. Most are made by [`#[tool]`](macro@crate::tool).
///
/// ```
/// use graph_agents::tool;
///
/// /// Adds two numbers.
/// #[tool]
/// async fn add(a: f64, b: f64) -> f64 {
///     a + b
/// }
///
/// assert_eq!(add::tool().spec().description, "Adds two numbers.");
/// ```
#[derive(Clone)]
pub struct Tool {
    spec: ToolSpec,
    handler: Arc<Handler>,
    /// The agent that this tool always hands over to. A team checks that the agent is a member.
    handoff_target: Option<String>,
}

impl Tool {
    /// A tool that is known only at run time, such as one that another server offers.
    ///
    /// `handler` reads its arguments from the context, and returns `Box::pin(async move { .. })`.
    pub fn new<F>(spec: ToolSpec, handler: F) -> Self
    where
        F: for<'a> Fn(&'a ToolContext<'a>) -> Running<'a> + Send + Sync + 'static,
    {
        Self {
            spec,
            handler: Arc::new(handler),
            handoff_target: None,
        }
    }

    /// A tool named `transfer_to_AGENT`, which hands the conversation to that agent.
    pub fn handoff(agent: impl Into<String>, description: impl Into<String>) -> Self {
        let agent = agent.into();
        let parameters = json!({ "type": "object", "properties": {} });
        let spec = ToolSpec::new(format!("transfer_to_{agent}"), description, parameters);
        let handoff_target = Some(agent.clone());
        let tool = Self::new(spec, move |_| {
            Box::pin(std::future::ready(Ok(ToolOutput::handoff(&agent))))
        });
        Self {
            handoff_target,
            ..tool
        }
    }

    /// What the model is told.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// Runs the call that `ctx` holds.
    ///
    /// # Errors
    ///
    /// If the arguments do not fit, or the function fails.
    pub async fn run(&self, ctx: &ToolContext<'_>) -> Result<ToolOutput, BoxError> {
        trace::tool_call(ctx.tool_call(), (self.handler)(ctx), ToolOutput::text).await
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.spec.name).finish()
    }
}

/// A [`Tool`]. The trait is sealed, and is there to explain the error when something else is given.
///
/// ```compile_fail,E0277
/// # use graph_agents::{Tools, tool};
/// /// Fetches the news.
/// #[tool]
/// async fn fetch() {}
///
/// Tools::new([fetch()]); // It should be `fetch::tool()`.
/// ```
#[diagnostic::on_unimplemented(
    message = "this is not a `Tool`",
    label = "for a `#[tool] async fn name`, write `name::tool()`",
    note = "`name` and `name()` are the plain function and a call of it"
)]
pub trait IntoTool: Sized {
    #[doc(hidden)]
    fn into_tool(self, _: sealed::Seal) -> Tool;
}

#[diagnostic::do_not_recommend]
impl IntoTool for Tool {
    fn into_tool(self, _: sealed::Seal) -> Tool {
        self
    }
}

/// A private argument seals [`IntoTool`]. A private supertrait would make rustc print a second error.
mod sealed {
    #[derive(Debug)]
    pub struct Seal;
}

/// What a tool returns: text for the model, and perhaps the agent that takes over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolOutput {
    text: String,
    files: Vec<File>,
    artifact: Option<Value>,
    handoff: Option<String>,
    pub(crate) update: Option<(Declared, StoredUpdate)>,
}

impl ToolOutput {
    /// A result for the model.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            files: Vec::new(),
            artifact: None,
            handoff: None,
            update: None,
        }
    }

    /// Hands the conversation to another agent, once the other calls of this reply have finished.
    pub fn handoff(agent: impl Into<String>) -> Self {
        let agent = agent.into();
        Self {
            handoff: Some(agent.clone()),
            ..Self::new(format!("Transferred to {agent}."))
        }
    }

    /// Adds an image or a PDF for the model.
    #[must_use]
    pub fn with_file(mut self, file: File) -> Self {
        self.files.push(file);
        self
    }

    /// Sets data for the program. It becomes the result's [`artifact`](Message::artifact), which the
    /// model does not see.
    #[must_use]
    pub fn with_artifact(mut self, artifact: Value) -> Self {
        self.artifact = Some(artifact);
        self
    }

    /// Sets an update to the graph's state, for a [node that may write](crate::Tools::writing) its fields.
    /// A `#[tool]` function can return `(update, output)` instead.
    ///
    /// # Errors
    ///
    /// If the update cannot be stored.
    pub fn with_update<U: Writes<State: Stored>>(mut self, update: U) -> Result<Self, BoxError> {
        let stored = StoredUpdate::new::<U::State>(&update.widen())?;
        self.update = Some((Declared::by::<U>(), stored));
        Ok(self)
    }

    /// The images and PDFs for the model.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The data for the program.
    pub fn artifact(&self) -> Option<&Value> {
        self.artifact.as_ref()
    }

    /// The message that gives this as the result of `call`.
    pub(crate) fn to_message(&self, call: &ToolCall) -> Message {
        let message = Message::tool_result(call, &self.text);
        let message = self.files.iter().cloned().fold(message, Message::with_file);
        self.artifact
            .iter()
            .cloned()
            .fold(message, Message::with_artifact)
    }

    /// The result for the model.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The agent that takes over.
    pub fn next_agent(&self) -> Option<&str> {
        self.handoff.as_deref()
    }
}

fn parameters_of<T: JsonSchema>() -> Value {
    let mut schema = schema_of::<T>();
    if let Some(fields) = schema.as_object_mut() {
        fields.retain(|key, _| key != "title");
        // OpenAI wants the key even for a tool without arguments.
        fields.entry("properties").or_insert(json!({}));
    }
    schema
}

/// The error is worded for the model.
pub(crate) fn read_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, BoxError> {
    let read = match arguments {
        Value::Object(_) => parse(arguments),
        // Providers send these for a tool that has no arguments.
        Value::Null => parse(&json!({})),
        Value::String(text) if text.trim().is_empty() => parse(&json!({})),
        Value::String(text) => Err(match serde_json::from_str::<Value>(text) {
            Err(error) => format!("not JSON ({error}): {}", excerpt(text)),
            Ok(_) => format!("not a JSON object of at most 32 levels: {}", excerpt(text)),
        }),
        other => Err(format!(
            "not a JSON object: {}",
            excerpt(&other.to_string())
        )),
    };
    read.map_err(|fault| format!("invalid arguments: {fault}").into())
}
