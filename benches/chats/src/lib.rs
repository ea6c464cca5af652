//! What the programs for conversations share.

pub mod counted;
pub mod table;

use graph_agents::{ChatModel, Message, ModelError, Request, Tokens};
use graph_runtime::async_trait;
use harness::{
    Product, Result,
    talk::{self, SERVED_TOKENS, TOKEN},
};

/// The model of a served chat, which streams its reply at once.
pub struct Talker;

#[async_trait]
impl ChatModel for Talker {
    async fn reply(
        &self,
        _: &Request,
        tokens: Tokens<'_>,
    ) -> std::result::Result<Message, ModelError> {
        for _ in 0..SERVED_TOKENS {
            tokens.send(TOKEN).await;
        }
        Ok(Message::assistant(TOKEN.repeat(SERVED_TOKENS)))
    }
}

/// The message at `index` of a conversation.
pub fn message(index: usize) -> Message {
    let text = talk::text(index);
    let message = if talk::is_question(index) {
        Message::user(text)
    } else {
        Message::assistant(text)
    };
    message.with_id(talk::id(index))
}

/// A conversation that has taken `more` turns than its workload's size.
pub fn talk_of(messages: &[Message], more: usize) -> Product {
    Product::Talk(
        messages
            .iter()
            .map(|message| message.text().to_owned())
            .collect(),
        more,
    )
}

/// A client for servers on this machine.
#[allow(deprecated, reason = "it sends no TLS, and only needs some provider")]
pub fn http_client() -> Result<reqwest::Client> {
    _ = rustls::crypto::ring::default_provider().install_default();
    Ok(reqwest::Client::builder().no_proxy().build()?)
}

/// Hands each line of a streamed response to `read`.
pub async fn read_lines(
    response: reqwest::Response,
    mut read: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (mut response, mut buffer) = (response.error_for_status()?, Vec::new());
    while let Some(chunk) = response.chunk().await? {
        buffer.extend_from_slice(&chunk);
        if let Some(end) = buffer.iter().rposition(|&byte| byte == b'\n') {
            buffer[..end]
                .split(|&byte| byte == b'\n')
                .try_for_each(&mut read)?;
            buffer.drain(..=end);
        }
    }
    Ok(())
}
