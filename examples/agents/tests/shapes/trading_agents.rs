//! TradingAgents: analysts chosen and ordered at run time, and two debates.

use std::collections::VecDeque;

use graph_agents::{Message, ToolCall, json};
use graph_runtime::prelude::*;

use crate::visits;

#[derive(Clone, Copy, Debug)]
enum Analyst {
    Market,
    Social,
    News,
    Fundamentals,
}

#[derive(State, Clone, Debug, Default)]
struct Desk {
    queue: VecDeque<Analyst>,
    #[reduce(append)]
    messages: Vec<Message>,
    #[reduce(append)]
    reports: Vec<String>,
    #[reduce(append)]
    speeches: Vec<String>,
}

struct Rounds {
    debate: usize,
    risk: usize,
}

graph! {
    Trading<Desk, Rounds> {
        nodes {
            analyst = Analysis,
            bull = speak, bear = speak, manager = speak, trader = speak,
            bold = speak, safe = speak, neutral = speak, portfolio = speak,
        }
        START | analyst -> if state.queue.is_empty() { bull } else { analyst };
        bull -> bear -> if state.turns("bear") < deps.debate { bull } else { manager };
        manager -> trader -> bold -> safe -> neutral;
        neutral -> if state.turns("neutral") < deps.risk { bold } else { portfolio };
        portfolio -> END;
    }
}

graph! {
    /// Runs the analyst at the front of the queue.
    Analysis<Desk> {
        nodes { analyse, tools, clear }
        START -> analyse;
        analyse(call) -> match call { Some(call) => tools(call), None => clear };
        tools -> analyse;
        clear -> END;
    }
}

impl Desk {
    fn turns(&self, speaker: &str) -> usize {
        self.speeches.iter().filter(|name| *name == speaker).count()
    }
}

async fn analyse(desk: &Desk) -> Result<(Update<Desk>, Option<ToolCall>)> {
    let analyst = desk.queue[0];
    let needed = match analyst {
        Analyst::Market => 2,
        Analyst::Social | Analyst::News | Analyst::Fundamentals => 1,
    };
    let results = desk.messages.iter().filter(|m| m.call_id().is_some());
    let results: Vec<_> = results.map(Message::text).collect();
    if results.len() >= needed {
        return Ok((Desk::update().reports(vec![results.join("+")]), None));
    }
    let call = ToolCall::new(format!("{analyst:?}"), json!({})).with_id(results.len().to_string());
    let message = Message::assistant("").with_call(call.clone());
    Ok((Desk::update().messages(vec![message]), Some(call)))
}

async fn tools(_: &Desk, _: &Context, call: ToolCall) -> Result<Update<Desk>> {
    Ok(Desk::update().messages(vec![Message::tool_result(&call, call.name())]))
}

async fn clear(desk: &Desk) -> Result<Update<Desk>> {
    let rest = desk.queue.iter().skip(1).copied().collect();
    Ok(Desk::update().replace_messages(vec![]).queue(rest))
}

/// One function under eight names.
async fn speak(_: &Desk, ctx: &Context<Rounds>) -> Result<Update<Desk>> {
    Ok(Desk::update().speeches(vec![ctx.id().node().name().into()]))
}

#[tokio::test]
async fn the_chosen_analysts_run_in_order_and_each_starts_with_no_messages() {
    use Analyst::*;
    for (queue, reports) in [
        (vec![News, Market], "News Market+Market"),
        (
            vec![Market, Fundamentals, Social, News],
            "Market+Market Fundamentals Social News",
        ),
        (vec![], ""),
    ] {
        let input = Desk {
            queue: queue.into(),
            ..Desk::default()
        };
        let desk = Trading
            .with(Rounds { debate: 1, risk: 1 })
            .invoke(input)
            .await
            .unwrap();
        assert_eq!(desk.reports.join(" "), reports);
        assert!(desk.messages.is_empty());
    }
}

#[tokio::test]
async fn the_debates_go_round_as_often_as_configured() {
    let run = Trading
        .with(Rounds { debate: 2, risk: 2 })
        .invoke(Desk::default());
    let (nodes, desk) = visits(run).await;
    let expected =
        "bull bear bull bear manager trader bold safe neutral bold safe neutral portfolio";
    assert_eq!((&*nodes, &*desk.speeches.join(" ")), (expected, expected));
}
