use graph_agents::{Message, Tools, has_messages};
use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Shop {
    #[reduce(upsert)]
    talk: Vec<Message>,
    address: String,
}

has_messages!(Shop, talk);

async fn locate(_: &Shop) -> Result<Update![Shop: address]> {
    Ok(Shop::update().address("Leeds".into()))
}

graph! {
    Shopping<Shop, Tools> {
        nodes { locate, tools = deps.writing::<Update![Shop: address]>() }
        START -> [locate, tools];
        [locate, tools] -> END;
    }
}

fn main() {}
