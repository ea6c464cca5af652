//! The messages of a conversation.

pub(crate) mod call;
pub(crate) mod file;
pub(crate) mod mark;
pub(crate) mod narration;
mod read;
pub(crate) mod reasoning;
mod trim;
mod usage;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use call::ToolCall;
pub use file::File;
use mark::Mark;
use reasoning::Reasoning;
pub use trim::{Budget, trim};
pub use usage::Usage;

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The program, with instructions.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
    /// A tool, with the result of a call.
    Tool,
}

/// One message of a conversation.
///
/// ```
/// use graph_agents::{Message, ToolCall, json};
///
/// let call = ToolCall::new("add", json!({ "a": 2, "b": 3 })).with_id("call_1");
/// let conversation = [
///     Message::user("What is 2 + 3?"),
///     Message::assistant("").with_call(call.clone()),
///     Message::tool_result(&call, "5"),
/// ];
/// assert_eq!(conversation[2].call_id(), Some("call_1"));
/// ```
#[derive(Clone, PartialEq, Serialize)]
pub struct Message {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<File>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) artifact: Option<Box<serde_json::Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mark: Option<Box<Mark>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    is_error: bool,
    #[serde(skip_serializing_if = "is_default")]
    truncated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reasoning: Option<Box<Reasoning>>,
    /// Whether this is a reply of a stopped turn, which is stored after the next turn's question.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) restored: bool,
    /// The restored messages that come before this reply. They are kept here because
    /// [`Agent::reply`](crate::Agent::reply) can return only one message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) preceded_by: Vec<Message>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Message {
    fn new(role: Role, content: String) -> Self {
        Self {
            id: None,
            role,
            name: None,
            content,
            files: Vec::new(),
            artifact: None,
            mark: None,
            tool_calls: Vec::new(),
            tool_call_id: None,
            is_error: false,
            truncated: false,
            usage: Usage::default(),
            reasoning: None,
            restored: false,
            preceded_by: Vec::new(),
        }
    }

    /// Instructions for the model.
    pub fn system(text: impl Into<String>) -> Self {
        Self::new(Role::System, text.into())
    }

    /// What the person said.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, text.into())
    }

    /// What the model said.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, text.into())
    }

    /// What a tool returned for `call`.
    pub fn tool_result(call: &ToolCall, text: impl Into<String>) -> Self {
        Self {
            tool_call_id: Some(call.id().to_owned()),
            ..Self::new(Role::Tool, text.into()).with_name(call.name())
        }
    }

    /// Why `call` failed, as a result that the model can act on.
    pub fn tool_error(call: &ToolCall, error: impl fmt::Display) -> Self {
        Self {
            is_error: true,
            ..Self::tool_result(call, format!("Error: {error}"))
        }
    }

    /// Sets the id, by which an `upsert` field replaces or removes the message.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Sets the name of the agent or person who speaks.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Replaces the text.
    #[must_use]
    pub fn with_text(mut self, text: impl Into<String>) -> Self {
        self.content = text.into();
        self
    }

    /// Adds an image or a PDF. Providers take them only in a user's message or a tool's result.
    #[must_use]
    pub fn with_file(mut self, file: File) -> Self {
        self.files.push(file);
        self
    }

    /// Sets data for the program, which is stored with the message and never sent to a model.
    #[must_use]
    pub fn with_artifact(mut self, artifact: serde_json::Value) -> Self {
        self.artifact = Some(Box::new(artifact));
        self
    }

    /// Adds a request to run a tool.
    #[must_use]
    pub fn with_call(mut self, call: ToolCall) -> Self {
        self.tool_calls.push(call);
        self
    }

    /// Sets what the reply cost.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.usage = usage;
        self
    }

    /// Sets whether the model stopped at its limit of tokens.
    #[must_use]
    pub fn with_truncated(mut self, truncated: bool) -> Self {
        self.truncated = truncated;
        self
    }

    /// The id, if it has one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Who it is from.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The name of the agent, person or tool that speaks.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The text, which is often empty beside tool calls.
    pub fn text(&self) -> &str {
        &self.content
    }

    /// The images and PDFs.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The data for the program, which no model sees.
    pub fn artifact(&self) -> Option<&serde_json::Value> {
        self.artifact.as_deref()
    }

    /// The tools that the model asks to run.
    pub fn calls(&self) -> &[ToolCall] {
        &self.tool_calls
    }

    /// For a tool's result, the id of the call that it answers.
    pub fn call_id(&self) -> Option<&str> {
        self.tool_call_id.as_deref()
    }

    /// Whether this is the result of a call that failed.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// Whether the model stopped at its limit of tokens, before it had finished.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// What the model calls behind this message cost. For a tool's result, those are the calls that the
    /// tool made.
    pub fn usage(&self) -> Usage {
        self.usage
    }
}

impl graph_runtime::Keyed for Message {
    type Key = String;

    fn key(&self) -> Option<&String> {
        self.id.as_ref()
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        })
    }
}

/// The speaker, the text, and any files and calls: `assistant: Let me see. [add({"a":2,"b":3})]`.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name}:")?,
            None => write!(f, "{}:", self.role)?,
        }
        if !self.content.is_empty() {
            write!(f, " {}", self.content)?;
        }
        (self.files.iter()).try_for_each(|file| write!(f, " [{file}]"))?;
        self.tool_calls
            .iter()
            .try_for_each(|call| write!(f, " [{call}]"))
    }
}

/// Leaves out what is not set, which is most fields of most messages.
impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (self.preceded_by.iter().chain([self])).any(|message| !message.files.is_empty()) {
            // Unlike JSON, a value shows a file by its size.
            let value = graph_runtime::Value::of(self).map_err(|_| fmt::Error)?;
            return write!(f, "Message {value}");
        }
        let json = serde_json::to_string(self).map_err(|_| fmt::Error)?;
        write!(f, "Message {json}")
    }
}
