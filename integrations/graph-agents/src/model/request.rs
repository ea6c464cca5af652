use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Message, Role, ToolSpec};

/// What a model is asked. Text converts into a request with one user message.
///
/// ```
/// use graph_agents::{Request, Settings};
///
/// let request = Request::from("Name a colour.")
///     .with_prompt("Answer in one word.")
///     .with_settings(Settings::new().temperature(0.2));
/// assert_eq!(request.prompt(), "Answer in one word.");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[must_use]
pub struct Request {
    /// The conversation, oldest first.
    pub messages: Vec<Message>,
    /// The tools that the model may call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolSpec>,
    /// A JSON Schema that the reply's text should fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// How the model samples.
    pub settings: Settings,
}

impl Request {
    /// A request for the next message of this conversation.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Puts a system message first.
    pub fn with_prompt(mut self, prompt: impl Into<String>) -> Self {
        self.messages.insert(0, Message::system(prompt));
        self
    }

    /// Puts a message last.
    pub fn with_message(mut self, message: Message) -> Self {
        self.messages.push(message);
        self
    }

    /// Offers a tool.
    pub fn with_tool(mut self, tool: &ToolSpec) -> Self {
        self.tools.push(tool.clone());
        self
    }

    /// Sets how the model samples.
    pub fn with_settings(mut self, settings: Settings) -> Self {
        self.settings = settings;
        self
    }

    /// The text of the opening system message, or nothing.
    pub fn prompt(&self) -> &str {
        let first = self.messages.first();
        first
            .filter(|message| message.role() == Role::System)
            .map_or("", Message::text)
    }

    /// The text of the last message, or nothing.
    pub fn last_text(&self) -> &str {
        self.messages.last().map_or("", Message::text)
    }
}

impl From<String> for Request {
    fn from(text: String) -> Self {
        Self::new([Message::user(text)])
    }
}

impl From<&String> for Request {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&str> for Request {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Vec<Message>> for Request {
    fn from(messages: Vec<Message>) -> Self {
        Self::new(messages)
    }
}

impl From<&Vec<Message>> for Request {
    fn from(messages: &Vec<Message>) -> Self {
        messages.clone().into()
    }
}

impl From<&[Message]> for Request {
    fn from(messages: &[Message]) -> Self {
        messages.to_vec().into()
    }
}

/// How a model samples. What is not set is left to the provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[must_use]
pub struct Settings {
    /// Higher is more varied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The share of probability from which tokens are drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// The most tokens in a reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
    /// Makes sampling repeatable, where the provider can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// Texts that end the reply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop: Vec<String>,
    /// Whether the model must call one of the tools on offer. Ollama and Cohere ignore it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_tool: bool,
    /// How much a reasoning model thinks before it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
}

/// How much a reasoning model thinks before it answers. Few models take every level.
///
/// ```
/// use graph_agents::{Effort, Request, Settings};
///
/// let request = Request::from("Prove it.").with_settings(Settings::new().effort(Effort::High));
/// assert_eq!(request.settings.effort, Some(Effort::High));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// No thinking at all.
    None,
    /// As little as the model can.
    Minimal,
    /// A little.
    Low,
    /// A balance of speed and depth.
    Medium,
    /// Much.
    High,
    /// More than `High`.
    XHigh,
    /// As much as the model can.
    Max,
}

impl Settings {
    /// Nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the temperature.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.temperature = Some(temperature);
        self
    }

    /// Sets the share of probability from which tokens are drawn.
    pub fn top_p(mut self, top_p: f64) -> Self {
        self.top_p = Some(top_p);
        self
    }

    /// Sets the most tokens in a reply.
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.max_tokens = Some(max_tokens);
        self
    }

    /// Sets the seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Adds a text that ends the reply.
    pub fn stop(mut self, text: impl Into<String>) -> Self {
        self.stop.push(text.into());
        self
    }

    /// Makes the model call one of the tools on offer.
    pub fn require_tool(mut self) -> Self {
        self.require_tool = true;
        self
    }

    /// Sets how much a reasoning model thinks before it answers.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.effort = Some(effort);
        self
    }
}
