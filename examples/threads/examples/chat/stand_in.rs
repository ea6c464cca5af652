//! A model that needs no network, and takes its time over each word so that there is something to watch.

use std::time::Duration;

use graph_agents::{
    ChatModel, Message, ModelError, Request, Role, Tokens, ToolCall, async_trait, json,
};

pub struct StandIn;

#[async_trait]
impl ChatModel for StandIn {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        let reply = choose(request);
        for word in reply.text().split_inclusive(' ') {
            tokio::time::sleep(Duration::from_millis(40)).await;
            tokens.send(word).await;
        }
        Ok(reply)
    }
}

fn choose(request: &Request) -> Message {
    let text = request.last_text();
    let after = |word| Some(text.split_once(word)?.1.trim_end_matches(['?', '.']));
    let call = |name, arguments| Message::assistant("").with_call(ToolCall::new(name, arguments));
    match (
        request.messages.last(),
        after("weather in "),
        after("table at "),
    ) {
        (Some(last), ..) if last.is_error() => Message::assistant("Then I will leave it."),
        (Some(last), ..) if last.role() == Role::Tool => Message::assistant(text),
        (_, Some(place), _) => call("weather", json!({ "place": place })),
        (.., Some(restaurant)) => call("book", json!({ "restaurant": restaurant })),
        _ => Message::assistant(format!(
            "You said “{text}”. Ask me about the weather in a city, or for a table at a restaurant."
        )),
    }
}
