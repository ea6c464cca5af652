use graph_agents::{Chat, Message, Model, has_messages};
use graph_runtime::prelude::*;

#[derive(State, Clone)]
struct Ticket {
    #[reduce(upsert)]
    messages: Vec<Message>,
}

has_messages!(Ticket, mesages);

async fn by_value(_: Chat) -> Result<()> {
    Ok(())
}

graph! { Flow<Chat> { nodes { by_value } START -> by_value -> END; } }

fn swapped(model: &Model, chat: &Chat) {
    let _ = model.chat(&chat.messages, "hello");
}

fn main() {
    let _ = Model::new("gpt-4o-mini");
}
