//! deer-flow: a coordinator that loops, a plan that a person may review, and a team of three.

use graph_agents::{
    Agent, Chat, Hook, Message, NextModel, NextTool, ReAct, Request, ToolCall, ToolContext,
    ToolOutput, async_trait, json, testing::ScriptedModel, tool,
};
use graph_runtime::{TaskContext, prelude::*, store::MemoryStore};

use crate::visits;

#[derive(State, Clone, Debug, Default)]
struct Flow {
    request: String,
    plan: Vec<String>,
    #[reduce(append)]
    results: Vec<String>,
    #[reduce(with = keep_first)]
    workspace: Option<String>,
    report: String,
}

/// A reducer that can refuse a write.
fn keep_first(current: &mut Option<String>, new: Option<String>) -> Result<()> {
    if current.is_some() && *current != new {
        return Err("a thread cannot change its workspace".into());
    }
    *current = new;
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Config {
    investigate: bool,
    auto_accept: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum Intent {
    Chat,
    Clarified,
    Research,
}

#[derive(Clone, Serialize, Deserialize)]
enum Planning {
    Steps,
    EnoughIsKnown,
    Invalid,
}

#[derive(Clone, Serialize, Deserialize)]
enum Feedback {
    Accept,
    Edit(String),
    ReportNow,
    Cancel,
}

graph! {
    DeerFlow<Flow, Config> {
        nodes {
            coordinator, investigator, planner, feedback, team, reporter,
            analyst = work, coder = work,
            researcher = ReAct.with(researcher()).map(|flow| Chat::new([Message::user(&flow.request)]), note),
        }
        START -> coordinator;
        coordinator(intent) -> match intent {
            Intent::Chat => END,
            Intent::Clarified => coordinator,
            Intent::Research if deps.investigate => investigator,
            Intent::Research => planner,
        };
        investigator -> planner;
        planner(planning) -> match planning {
            Planning::Steps => feedback,
            Planning::EnoughIsKnown => reporter,
            Planning::Invalid => END,
        };
        feedback(answer) -> match answer {
            Feedback::Accept => team,
            Feedback::Edit(_) => planner,
            Feedback::ReportNow => reporter,
            Feedback::Cancel => END,
        };
        team -> match state.plan.get(state.results.len()).map(String::as_str) {
            None => planner,
            Some("read") => researcher,
            Some("count") => analyst,
            Some(_) => coder,
        };
        researcher | analyst | coder -> team;
        reporter -> END;
    }
}

async fn coordinator(flow: &Flow, ctx: &Context<Config>) -> Result<(Update<Flow>, Intent)> {
    Ok(match &*flow.request {
        "hello" => (Flow::update(), Intent::Chat),
        "?" => (
            Flow::update().request(ctx.ask("clarify", "What?").await?),
            Intent::Clarified,
        ),
        _ => (Flow::update(), Intent::Research),
    })
}

async fn investigator(flow: &Flow) -> Result<Update<Flow>> {
    Ok(Flow::update().workspace(Some(flow.request.clone())))
}

async fn planner(flow: &Flow) -> Result<(Update<Flow>, Planning)> {
    let plan: Vec<_> = flow.request.split_whitespace().map(String::from).collect();
    let planning = match plan.len() {
        0 => Planning::Invalid,
        steps if steps <= flow.results.len() => Planning::EnoughIsKnown,
        _ => Planning::Steps,
    };
    Ok((Flow::update().plan(plan), planning))
}

async fn feedback(flow: &Flow, ctx: &Context<Config>) -> Result<(Update<Flow>, Feedback)> {
    let answer = match ctx.deps().auto_accept {
        true => Feedback::Accept,
        false => ctx.ask("plan", &flow.plan).await?,
    };
    Ok(match &answer {
        Feedback::Edit(request) => (Flow::update().request(request.clone()), answer),
        _ => (Flow::update(), answer),
    })
}

async fn team(_: &Flow) -> Result<()> {
    Ok(())
}

async fn work(_: &Flow, ctx: &Context<Config>) -> Result<Update<Flow>> {
    Ok(Flow::update().results(vec![ctx.id().node().name().into()]))
}

/// Fetches a page.
#[tool]
async fn fetch(page: String) -> Result<String> {
    Ok(format!("{page} is long"))
}

/// Stamps what goes to the model, and shortens what comes from a tool.
struct Tidy;

#[async_trait]
impl Hook for Tidy {
    async fn model(
        &self,
        ctx: &TaskContext,
        request: Request,
        next: NextModel<'_>,
    ) -> Result<Message> {
        next.run(ctx, request.with_prompt("researcher")).await
    }

    async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
        Ok(ToolOutput::new(
            next.run(ctx).await?.text().replace(" is long", "..."),
        ))
    }
}

fn researcher() -> Agent {
    let model = ScriptedModel::from_fn(|request| {
        match request.messages.last().and_then(Message::call_id) {
            None => {
                Message::assistant("").with_call(ToolCall::new("fetch", json!({ "page": "wiki" })))
            }
            Some(_) => {
                Message::assistant(format!("{} read {}", request.prompt(), request.last_text()))
            }
        }
    });
    Agent::new("researcher", model)
        .tool(fetch::tool())
        .hook(Tidy)
}

fn note(chat: Chat) -> Update<Flow> {
    Flow::update().results(vec![chat.answer().unwrap_or_default().into()])
}

async fn reporter(flow: &Flow) -> Result<Update<Flow>> {
    Ok(Flow::update().report(flow.results.join(", ")))
}

const UNATTENDED: Config = Config {
    investigate: true,
    auto_accept: true,
};

fn request(text: &str) -> Update<Flow> {
    Flow::update().request(text.into())
}

#[tokio::test]
async fn configuration_skips_the_pause_and_hooks_wrap_the_calls() {
    let input = Flow {
        request: "plot read".into(),
        ..Flow::default()
    };
    let (nodes, flow) = visits(DeerFlow.with(UNATTENDED).invoke(input)).await;
    let expected = "coordinator investigator planner feedback team coder team researcher team planner reporter";
    assert_eq!(
        (&*nodes, &*flow.report),
        (expected, "coder, researcher read wiki...")
    );
}

#[tokio::test]
async fn people_can_lead_it_down_every_edge() {
    let mut runs = Vec::new();
    for (config, text, answers) in [
        (UNATTENDED, "hello", vec![]),
        (UNATTENDED, "", vec![]),
        (Config::default(), "?", vec![Feedback::Cancel]),
        (Config::default(), "read", vec![Feedback::ReportNow]),
        (
            Config::default(),
            "read",
            vec![Feedback::Edit("read count plot".into()), Feedback::Accept],
        ),
    ] {
        let thread = DeerFlow
            .with(config)
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        runs.push(thread.invoke(request(text)).transcript().await);
        if text == "?" {
            runs.push(thread.resume().answer("clarify", "read").transcript().await);
        }
        for answer in answers {
            runs.push(thread.resume().answer("plan", answer).transcript().await);
        }
        assert!(matches!(
            runs.last().unwrap().result(),
            Ok(Outcome::Done(_))
        ));
    }
    assert_eq!(DeerFlow.topology().untaken(&runs), []);
}

#[tokio::test]
async fn a_refused_write_fails_its_step_and_changes_nothing() {
    let thread = DeerFlow
        .with(UNATTENDED)
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    thread
        .invoke(request("read"))
        .await
        .unwrap()
        .done()
        .unwrap();
    let error = thread.invoke(request("count")).await.unwrap_err();
    assert_eq!(
        (error.node(), error.field()),
        (Some("investigator"), Some("workspace"))
    );
    assert_eq!(
        thread.status().await.unwrap().state.workspace.unwrap(),
        "read"
    );
}
