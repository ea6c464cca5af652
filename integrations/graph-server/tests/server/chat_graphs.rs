//! The chat graphs that the tests serve. The first three have twins in tests/clients/reference/graphs.py, so
//! change the two files together.

use std::{collections::HashSet, time::Duration};

use graph_agents::{
    Agent, ChatModel, Message, Model, ModelError, ModelErrorKind, Request, Role, Tokens, ToolCall,
    ToolContext, Turn, async_trait, has_messages, tool,
};
use graph_runtime::{prelude::*, store::MemoryStore};
use graph_server::{Dialect, RunConfig, Server, ServerBuilder};
use serde_json::json;
use tokio::sync::watch;

use crate::chat_provider;

#[derive(State, Clone, Default)]
pub struct Talk {
    #[reduce(upsert)]
    messages: Vec<Message>,
}

has_messages!(Talk, messages);

fn say(text: impl Into<String>) -> Result<Update<Talk>> {
    Ok(Talk::update().messages(vec![Message::assistant(text)]))
}

/// Calls the tool that a message names, and otherwise repeats it word by word.
///
/// Its reply to "hold KEY" stops before its last word, until any thread says "release KEY". Its first reply
/// to "flaky KEY" waits for "release KEY" and then breaks off, and its second waits for "release KEY again".
/// It leaves "compare" to a real provider.
#[derive(Default)]
struct Parrot {
    said: watch::Sender<HashSet<String>>,
}

impl Parrot {
    async fn wait_for(&self, text: String) {
        let mut said = self.said.subscribe();
        said.wait_for(|said| said.contains(&text)).await.unwrap();
    }
}

#[async_trait]
impl ChatModel for Parrot {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        let last = request.messages.last().unwrap();
        let (first, rest) = last.text().split_once(' ').unwrap_or((last.text(), ""));
        let is_new = (self.said).send_if_modified(|said| said.insert(last.text().into()));
        match (last.role(), first) {
            (Role::User, "fail") => {
                return Err(ModelError::new(
                    ModelErrorKind::Rejected,
                    "the model is down",
                ));
            }
            (Role::User, "weather" | "pay") => {
                let call = ToolCall::new(first, json!({ "what": rest }));
                let id = format!("call_{}", request.messages.len());
                return Ok(Message::assistant("").with_call(call.with_id(id)));
            }
            (Role::User, "compare") => {
                return chat_provider::start().await.reply(request, tokens).await;
            }
            (Role::User, "flaky") if is_new => {
                tokens.send("Half a").await;
                self.wait_for(format!("release {rest}")).await;
                return Err(ModelError::new(ModelErrorKind::Connection, "cut off"));
            }
            _ => {}
        }
        let reply = format!("Heard {}", last.text());
        for (number, word) in reply.split(' ').enumerate() {
            match (first, number) {
                ("hold", 2) => self.wait_for(format!("release {rest}")).await,
                ("flaky", 2) => self.wait_for(format!("release {rest} again")).await,
                _ => {}
            }
            tokens.send(" ".repeat(number.min(1)) + word).await;
        }
        Ok(Message::assistant(reply))
    }
}

/// Tells the weather in a place.
#[tool]
async fn weather(what: String) -> String {
    format!("sun in {what}")
}

/// Pays, if a person agrees.
#[tool]
async fn pay(ctx: &ToolContext<'_>, what: String) -> Result<String> {
    Ok(match ctx.ask("pay", json!({ "pay": what })).await? {
        true => format!("paid {what}"),
        false => "not paid".into(),
    })
}

graph! {
    Chat<Talk, Agent> {
        nodes { model = deps, tools = deps.tool_node() }
        START -> model;
        model(turn) -> match turn {
            Turn::Tools => tools,
            Turn::Answer => END,
        };
        tools -> model;
    }
}

async fn sign(_: &Talk, ctx: &Context<Agent>) -> Result<Update<Talk>> {
    ctx.emit(json!({ "signing": true })).await;
    say("Signed")
}

graph! {
    Team<Talk, Agent> {
        nodes { helper = Chat, sign }
        START -> helper -> sign -> END;
    }
}

#[derive(Deserialize)]
struct Settings {
    tone: Option<String>,
    language: Option<String>,
}

async fn report(_: &Talk, ctx: &Context) -> Result<Update<Talk>> {
    let (settings, config): (&Settings, &RunConfig) = (ctx.context()?, ctx.context()?);
    let tone = settings.tone.as_deref().unwrap_or("plain");
    let language = settings.language.as_deref().unwrap_or("en");
    say(format!("{tone} {language} [{}]", config.tags.join(",")))
}

graph! {
    Reporter<Talk> {
        nodes { report }
        START -> report -> END;
    }
}

/// Emits its own tokens. If it is told to stumble, its first attempt fails halfway.
async fn recite(talk: &Talk, ctx: &Context) -> Result<Update<Talk>> {
    ctx.emit(json!({ "type": "token", "text": "By " })).await;
    if talk.messages[0].text() == "stumble" && ctx.attempt() == 1 {
        return Err("lost the place".into());
    }
    ctx.emit(json!({ "type": "token", "text": "heart" })).await;
    say("By heart")
}

graph! {
    Reciter<Talk> {
        nodes { #[retry(2)] recite }
        START -> recite -> END;
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Exhibit {
    pages: Vec<u32>,
    remark: Option<Message>,
}

/// A user's own state, with messages in other places than an `upsert` list.
#[derive(State, Clone, Default)]
struct Case {
    #[reduce(append)]
    notes: Vec<Message>,
    exhibits: Vec<Exhibit>,
}

async fn file(_: &Case) -> Result<Update<Case>> {
    Ok(Case::update().notes(vec![Message::assistant("Filed")]))
}

graph! {
    Clerk<Case> {
        nodes { file }
        START -> file -> END;
    }
}

pub fn builder() -> ServerBuilder {
    with_graphs(Server::builder(MemoryStore::new()))
}

pub fn with_graphs(builder: ServerBuilder) -> ServerBuilder {
    let model = Model::new(Parrot::default()).backoff(Duration::ZERO);
    let agent = Agent::new("parrot", model)
        .tool(weather::tool())
        .tool(pay::tool());
    builder
        .dialect(Dialect::LangGraph)
        .graph("chat", Chat.with(agent.clone()))
        .graph("team", Team.with(agent))
        .graph_with_context::<Settings>("settings", Reporter)
        .graph("reciter", Reciter)
        .graph("clerk", Clerk)
}
