use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use crate::lock;
use crate::model::excerpt;
use crate::schema::sorted;
use crate::{ChatModel, Message, ModelError, Request, Tokens, ToolCall, Usage};

/// A model whose replies are given: as a list, or as a function of the request.
///
/// It streams word by word, and counts a word as a token. Clones share the script.
///
/// ```
/// use graph_agents::{Model, testing::ScriptedModel};
///
/// # #[tokio::main] async fn main() -> Result<(), graph_agents::ModelError> {
/// let script = ScriptedModel::from_fn(|request| request.last_text().to_uppercase());
/// let reply = Model::new(script.clone()).chat(&(), "hello").await?;
/// assert_eq!(reply.text(), "HELLO");
/// assert_eq!(script.requests().len(), 1);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ScriptedModel {
    script: Arc<dyn Fn(&Request) -> Scripted + Send + Sync>,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// One reply of a [`ScriptedModel`]: text, JSON, a [`ToolCall`], a [`Message`] or a [`ModelError`].
#[derive(Clone, Debug)]
pub struct Scripted(Result<Message, ModelError>);

impl ScriptedModel {
    /// Gives these replies in order, and then fails. Parallel tasks ask in no fixed order, so use
    /// [`from_fn`](Self::from_fn) for them.
    pub fn new<R: Into<Scripted>>(replies: impl IntoIterator<Item = R>) -> Self {
        let replies: VecDeque<Scripted> = replies.into_iter().map(Into::into).collect();
        let count = replies.len();
        let replies = Mutex::new(replies);
        Self::from_fn(move |request| {
            lock(&replies).pop_front().unwrap_or_else(|| {
                let last = excerpt(request.last_text());
                ModelError::setup(format!(
                    "the script has no reply {}, to {last:?}",
                    count + 1
                ))
                .into()
            })
        })
    }

    /// Replies with what `script` makes of each request.
    pub fn from_fn<R: Into<Scripted>>(
        script: impl Fn(&Request) -> R + Send + Sync + 'static,
    ) -> Self {
        Self {
            script: Arc::new(move |request| script(request).into()),
            requests: Arc::default(),
        }
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.requests).clone()
    }
}

#[async_trait]
impl ChatModel for ScriptedModel {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        lock(&self.requests).push(request.clone());
        let reply = (self.script)(request).0?;
        for word in reply.text().split_inclusive(' ') {
            tokens.send(word).await;
        }
        if reply.usage() != Usage::default() {
            return Ok(reply);
        }
        let words = |message: &Message| message.text().split_whitespace().count() as u64;
        let usage = Usage::new(request.messages.iter().map(words).sum(), words(&reply));
        Ok(reply.with_usage(usage))
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedModel").finish_non_exhaustive()
    }
}

impl From<Message> for Scripted {
    fn from(message: Message) -> Self {
        Self(Ok(message))
    }
}

impl From<ModelError> for Scripted {
    fn from(error: ModelError) -> Self {
        Self(Err(error))
    }
}

impl From<String> for Scripted {
    fn from(text: String) -> Self {
        Message::assistant(text).into()
    }
}

impl From<&str> for Scripted {
    fn from(text: &str) -> Self {
        Message::assistant(text).into()
    }
}

impl From<serde_json::Value> for Scripted {
    fn from(json: serde_json::Value) -> Self {
        sorted(&json).to_string().into()
    }
}

impl From<ToolCall> for Scripted {
    fn from(call: ToolCall) -> Self {
        Message::assistant("").with_call(call).into()
    }
}
