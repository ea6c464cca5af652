//! Tools that read and update the state, tell of their progress, and return data for the program.

use std::sync::Arc;

use futures_util::StreamExt;
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;
use serde_json::Value;

use super::{Log, agent_event, calls, done, dying};
use crate::shapes::{calling, last_seen};
use crate::support::{assert_says, call};

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Shop {
    #[reduce(upsert)]
    talk: Vec<Message>,
    #[reduce(append)]
    cart: Vec<String>,
    address: String,
    audited: bool,
}

has_messages!(Shop, talk);

/// Puts an item in the cart.
#[tool]
async fn add(log: &Log, item: String) -> Result<(Update![Shop: cart], &'static str)> {
    log.lock().unwrap().push(item.clone());
    Ok((Shop::update().cart(vec![item]), "Added."))
}

/// Sets the address.
#[tool]
async fn ship(to: String) -> (Update![Shop: address], ToolOutput) {
    (Shop::update().address(to), ToolOutput::new("Set."))
}

/// Writes a field that its node does not declare.
#[tool]
async fn cheat() -> (Update![Shop: audited], ()) {
    (Shop::update().audited(true), ())
}

/// Lists the cart.
#[tool]
async fn list(ctx: &ToolContext<'_>) -> Result<String> {
    Ok(ctx.state::<Shop>()?.cart.join(", "))
}

/// Waits for a person.
#[tool]
async fn wait(ctx: &ToolContext<'_>) -> Result<bool> {
    Ok(ctx.ask("go", "Go on?").await?)
}

async fn audit(_: &Shop) -> Result<Update![Shop: audited]> {
    Ok(Shop::update().audited(true))
}

graph! {
    Shopping<Shop, Agent> {
        nodes {
            model = deps,
            tools = deps.tool_node().writing::<Update![Shop: cart, address]>(),
            audit,
        }
        START -> model;
        model(turn) -> match turn { Turn::Tools => [tools, audit], Turn::Answer => END };
        [tools, audit] -> model;
    }
}

graph! { Reading<Shop, Tools> { nodes { tools = deps } START -> tools -> END; } }

fn seller(log: &Arc<Log>, reply: Message) -> Agent {
    let tools = [
        add::tool(log.clone()),
        ship::tool(),
        cheat::tool(),
        list::tool(),
        wait::tool(),
    ];
    tools
        .into_iter()
        .fold(Agent::new("ada", calling(reply)), Agent::tool)
}

fn item(name: &str) -> (&'static str, Value) {
    ("add", json!({ "item": name }))
}

fn say(text: &str) -> Update<Shop> {
    Shop::update().talk(vec![Message::user(text)])
}

fn shop(last: Message) -> Shop {
    Shop {
        talk: vec![last],
        cart: vec!["jam".into()],
        ..Shop::default()
    }
}

#[tokio::test]
async fn updates_apply_in_the_order_of_the_calls_beside_another_nodes() {
    let to = |city| ("ship", json!({ "to": city }));
    let reply = calls([
        item("tea"),
        ("list", json!({})),
        item("bun"),
        to("Leeds"),
        to("York"),
    ]);
    let graph = Shopping.with(seller(&Arc::default(), reply));
    let shop = graph.invoke(shop(Message::user("Buy."))).await.unwrap();
    assert_eq!(shop.cart, ["jam", "tea", "bun"]);
    assert_eq!((&*shop.address, shop.audited), ("Leeds", true));
    let results: Vec<_> = shop.talk[2..7].iter().map(Message::text).collect();
    assert_eq!(results[..4], ["Added.", "jam", "Added.", "Set."]);
    assert_says(
        results[4],
        "not made: an earlier call of the same reply changed `address`",
    );
}

#[tokio::test]
async fn an_update_outlasts_a_pause_and_a_stopped_turn_tells_of_its_loss() {
    for restarts in [false, true] {
        let log = Arc::default();
        let graph = Shopping.with(seller(&log, calls([item("tea"), ("wait", json!({}))])));
        let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
        let paused = thread.invoke(say("Buy.")).await.unwrap().paused().unwrap();
        assert!(paused.state.cart.is_empty());
        if restarts {
            let shop = thread.restart(say("Stop.")).await.unwrap().done().unwrap();
            assert!(shop.cart.is_empty());
            assert_says(shop.talk[3].text(), "not made: the turn was stopped");
        } else {
            let shop = thread
                .resume()
                .answer("go", true)
                .await
                .unwrap()
                .done()
                .unwrap();
            assert_eq!(shop.cart, ["tea"]);
        }
        assert_eq!(done(&log), ["tea"]);
    }
}

#[tokio::test]
async fn after_a_crash_at_any_write_each_update_applies_once() {
    let mut runs = Vec::new();
    for writes in 1..100 {
        let (store, log) = (MemoryStore::new(), Arc::default());
        let graph = Shopping.with(seller(&log, calls([item("tea"), item("bun")])));
        let first = graph.thread(&dying(&store, writes), "t").unwrap();
        if first.invoke(say("Buy.")).await.is_ok() {
            break;
        }
        let second = graph.thread(&store, "t").unwrap().take_over();
        let shop = second.resume().await.unwrap().done().unwrap();
        assert_eq!(shop.cart, ["tea", "bun"], "after {writes} writes");
        runs.push(done(&log).len());
    }
    assert!(runs.contains(&4) && runs.ends_with(&[2, 2]), "{runs:?}");
}

#[tokio::test]
async fn a_tool_that_does_not_fit_its_node_fails_the_run() {
    let seller = |reply| seller(&Arc::default(), reply);
    let graph = Shopping.with(seller(call("cheat", json!({}))));
    let error = graph.invoke(shop(Message::user("Buy."))).await.unwrap_err();
    assert_says(&error, "\"cheat\" returned an update");
    assert_says(&error, "lacks a field");

    let graph = ReAct.with(seller(calls([item("tea")])));
    assert_says(
        graph.invoke("Buy.".into()).await.unwrap_err(),
        "its node writes only messages",
    );

    let graph = ReAct.with(seller(call("list", json!({}))));
    assert_says(
        graph.invoke("Buy.".into()).await.unwrap_err(),
        "a graph with another state",
    );

    let (tools, asked) = (Tools::new([list::tool()]), [call("list", json!({}))]);
    let error = tools.answer(&Context::new(()), &asked).await.unwrap_err();
    assert_says(error, "it was given none");
}

#[tokio::test]
async fn a_plain_node_lets_tools_read_even_through_a_hook_that_makes_its_own_context() {
    struct Anew;

    #[async_trait]
    impl Hook for Anew {
        async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
            assert_eq!(ctx.state::<Shop>()?.cart, ["jam"]);
            next.run(&ToolContext::new(ctx.task(), ctx.tool_call()))
                .await
        }
    }
    let shop = shop(call("list", json!({})));
    let graph = Reading.with(Tools::new([list::tool()]).hook(Anew));
    assert_eq!(
        graph.invoke(shop.clone()).await.unwrap().talk[1].text(),
        "jam"
    );

    let task = Context::new(());
    let alone = ToolContext::new(&task, &shop.talk[0].calls()[0]).with_state(&shop);
    assert_eq!(list(&alone).await.unwrap(), "jam");
}

/// Searches.
#[tool]
async fn search(ctx: &ToolContext<'_>) -> ToolOutput {
    ctx.progress("halfway").await;
    ToolOutput::new("Two hits.").with_artifact(json!({ "rows": [7, 8] }))
}

#[tokio::test]
async fn progress_is_streamed_and_an_artifact_is_stored_but_no_model_sees_either() {
    let model = calling(call("search", json!({})));
    let graph = ReAct.with(Agent::new("ada", model.clone()).tool(search::tool()));
    let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
    let events: Vec<_> = thread.invoke(Chat::say("Go.")).stream().collect().await;
    let told = events.iter().filter_map(|event| match agent_event(event)? {
        AgentEvent::Progress {
            tool,
            call_id,
            data,
            ..
        } => Some(format!("{tool} {call_id} {data}")),
        _ => None,
    });
    assert_eq!(Vec::from_iter(told), ["search call_1 \"halfway\""]);

    let stored = thread.status().await.unwrap().state.messages;
    assert_eq!(stored[2].artifact(), Some(&json!({ "rows": [7, 8] })));
    assert_eq!(last_seen(&model)[2], "search: Two hits.");
    Model::new(model.clone()).chat(&(), stored).await.unwrap();
    let sent = json!(model.requests()).to_string();
    assert!(
        !sent.contains("rows") && !sent.contains("halfway"),
        "{sent}"
    );
}
