//! The graphs that only the studio's tests serve.

use std::{
    collections::BTreeMap,
    future::pending,
    time::{Duration, SystemTime},
};

use graph_agents::{
    Agent, Approval, Chat, Message, ReAct, Request, Role, ToolCall, testing::ScriptedModel, tool,
};
use graph_runtime::prelude::*;
use graph_server::ServerBuilder;
use serde_json::json;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Guest {
    name: String,
    age: u8,
    vegan: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Travel {
    #[default]
    Walk,
    Drive {
        seats: u8,
    },
}

#[derive(State, Clone, Default)]
struct Trip {
    title: String,
    note: Option<String>,
    guest: Option<Guest>,
    travel: Travel,
    prices: BTreeMap<String, f64>,
    cities: Vec<String>,
    goal: u64,
    count: u64,
    #[reduce(append)]
    log: Vec<String>,
}

async fn visit(_: &Trip, _: &Context, city: String) -> Result<Update![Trip: log]> {
    Ok(Trip::update().log(vec![format!("saw {city}")]))
}

async fn count(trip: &Trip) -> Result<Update<Trip>> {
    Ok(Trip::update().count(trip.count + 1))
}

async fn tick(trip: &Trip) -> Result<Update<Trip>> {
    tokio::time::sleep(Duration::from_millis(100)).await;
    count(trip).await
}

async fn hang(_: &Trip) -> Result<()> {
    pending().await
}

async fn confirm(_: &Trip, ctx: &Context) -> Result<Update<Trip>> {
    let mut log = Vec::new();
    for question in ["Book the hotel?", "Pay now?"] {
        log.push(format!(
            "{question} {}",
            ctx.ask::<bool>(question, question).await?
        ));
    }
    Ok(Trip::update().log(log))
}

async fn register(_: &Trip, ctx: &Context) -> Result<Update<Trip>> {
    Ok(Trip::update().guest(Some(ctx.ask("guest", "Who is coming?").await?)))
}

async fn rest(_: &Trip, ctx: &Context) -> Result<()> {
    let tomorrow = SystemTime::now() + Duration::from_secs(24 * 60 * 60);
    Ok(ctx.sleep_until("night", tomorrow).await?)
}

graph! {
    Tour<Trip> {
        nodes { count, visit }
        START -> count;
        count -> for city in state.cities.clone() => visit(city);
        visit -> END;
    }
}

graph! {
    Counter<Trip> {
        nodes { count }
        START -> count;
        count -> if state.count < state.goal { count } else { END };
    }
}

graph! {
    Ticker<Trip> {
        nodes { tick }
        START -> tick;
        tick -> if state.count < state.goal { tick } else { END };
    }
}

graph! {
    Booking<Trip> {
        nodes { count, confirm, finish = count }
        START -> count -> confirm -> finish -> END;
    }
}

graph! {
    Register<Trip> {
        nodes { register }
        START -> register -> END;
    }
}

graph! {
    Rest<Trip> {
        nodes { rest }
        START -> rest -> END;
    }
}

graph! {
    Three<Trip> {
        nodes { one = count, two = count, three = count }
        START -> one -> two -> three -> END;
    }
}

graph! {
    Outer<Trip> {
        nodes { inner = Three }
        START -> inner -> END;
    }
}

graph! {
    Tall<Trip> {
        nodes {
            a = count, b = count, c = count, d = count, e = count, f = count, g = count, h = count,
            i = count, j = count, k = count, l = count, m = count, n = count, o = count, hang,
        }
        START -> a -> b -> c -> d -> e -> f -> g -> h -> i -> j -> k -> l -> m -> n -> o -> hang -> END;
    }
}

/// Fails in mid-sentence once, and then never finishes its second try.
async fn stammer(_: &Chat, ctx: &Context) -> Result<()> {
    let text = format!("This is try {}", ctx.attempt());
    ctx.emit(json!({ "type": "token", "text": text })).await;
    match ctx.attempt() {
        1 => Err("the line went dead".into()),
        _ => pending().await,
    }
}

graph! {
    Stammer<Chat> {
        nodes { #[retry(2)] stammer }
        START -> stammer -> END;
    }
}

/// Pays someone.
#[tool]
async fn pay(to: String, pounds: u32) -> String {
    format!("Paid {pounds} to {to}.")
}

/// Calls `pay` for each name after "pay", and repeats anything else.
fn reply(request: &Request) -> Message {
    let (last, text) = (request.messages.last(), request.last_text());
    let call = |to| ToolCall::new("pay", json!({ "to": to, "pounds": 5 }));
    match text.strip_prefix("pay ") {
        _ if last.is_some_and(|last| last.role() == Role::Tool) => {
            Message::assistant("That is settled.")
        }
        Some(names) => names
            .split(' ')
            .map(call)
            .fold(Message::assistant(""), Message::with_call),
        None => Message::assistant(format!("You said:\n\n{text}")),
    }
}

pub fn add_to(builder: ServerBuilder) -> ServerBuilder {
    let clerk = Agent::new("clerk", ScriptedModel::from_fn(reply))
        .tool(pay::tool())
        .approval(Approval::tools(["pay"]));
    builder
        .graph("tour", Tour)
        .graph("counter", Counter)
        .graph("ticker", Ticker)
        .graph("booking", Booking)
        .graph("register", Register)
        .close_fields("register", ["count"])
        .graph("rest", Rest)
        .graph("outer", Outer)
        .graph("tall", Tall)
        .graph("stammer", Stammer)
        .graph("clerk", ReAct.with(clerk))
}
