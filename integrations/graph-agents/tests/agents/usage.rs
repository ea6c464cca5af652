//! The usage in a state counts every model call once.

use graph_agents::testing::{Scripted, ScriptedModel};
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;
use graph_runtime::{BoxedGraph, TaskContext};

use crate::shapes::{Desk, Shape, Solo, Ticket, calling, member};
use crate::support::call;

/// So much input marks the replies that a test counts, since a supervisor's use far less.
const UNIT: u64 = 1_000_000;

fn priced(reply: Message) -> Message {
    reply.with_usage(Usage::new(UNIT, 1))
}

fn model() -> Model {
    ScriptedModel::from_fn(|_| priced(Message::assistant(r#"{"value": 1}"#))).into()
}

fn replies(usage: Usage) -> u64 {
    usage.input / UNIT
}

/// A state that is no conversation, and that counts nothing.
#[derive(State, Clone, Default)]
struct Scratch {
    text: String,
}

async fn draft(_: &Scratch, ctx: &Context<Model>) -> Result<()> {
    Ok(ctx.deps().chat(ctx, "Draft.").await.map(drop)?)
}

async fn judge(_: &Scratch, ctx: &Context<Model>) -> Result<()> {
    Ok(ctx.deps().extract::<u8>(ctx, "Judge.").await.map(drop)?)
}

graph! { Both<Scratch, Model> { nodes { draft, judge } START -> [draft, judge]; [draft, judge] -> END; } }

/// Makes four model calls, and then fails.
#[tool]
async fn study(ctx: &ToolContext<'_>) -> Result<()> {
    ctx.call("both", Both.with(model()), Scratch::default())
        .await?;
    model().chat(&(), "Unheard.").await?;
    ReAct
        .with(Agent::new("aside", model()))
        .invoke("Apart.".into())
        .await?;
    Err("nothing was found".into())
}

/// Runs a graph.
#[tool]
async fn delegate(graph: &BoxedGraph<Chat>, ctx: &ToolContext<'_>) -> Result<usize> {
    Ok(ctx.call("graph", graph, "Go.".into()).await?.messages.len())
}

fn delegating(graph: BoxedGraph<Chat>) -> Agent {
    Agent::new("ada", calling(priced(call("delegate", json!({}))))).tool(delegate::tool(graph))
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_tools_make_are_counted_at_any_depth() {
    for shape in Shape::ALL {
        let twice = priced(call("study", json!({})).with_call(ToolCall::new("study", json!({}))));
        let student = Agent::new("ada", calling(twice)).tool(study::tool());
        let graph = shape.around(delegating(shape.around(student)));
        let chat = graph.invoke("Go.".into()).await.unwrap();
        assert_eq!(replies(chat.usage()), 10, "{shape:?}");

        let thread = Desk
            .with(member("team", graph))
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        let start = Ticket::update().talk(vec![Message::user("Go.")]);
        let ticket = thread.invoke(start).await.unwrap().done().unwrap();
        assert_eq!(ticket.spent, chat.usage(), "{shape:?}");
    }
}

#[tokio::test]
async fn calls_made_before_a_pause_are_counted() {
    /// Calls a model each time that it runs.
    #[tool]
    async fn confirm(ctx: &ToolContext<'_>) -> Result<bool> {
        model().chat(ctx.task(), "Think.").await?;
        Ok(ctx.ask("sure", ()).await?)
    }
    for shape in Shape::ALL {
        let inner =
            Agent::new("ada", calling(priced(call("confirm", json!({}))))).tool(confirm::tool());
        let graph = shape.around(delegating(Shape::Member.around(inner)));
        let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
        thread
            .invoke(Chat::say("Go."))
            .await
            .unwrap()
            .paused()
            .unwrap();
        let chat = thread
            .resume()
            .answer("sure", true)
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(replies(chat.usage()), 4, "{shape:?}");
    }
}

#[tokio::test]
async fn a_reply_that_a_hook_discards_is_counted() {
    struct SecondThoughts;

    #[async_trait]
    impl Hook for SecondThoughts {
        async fn model(
            &self,
            ctx: &TaskContext,
            request: Request,
            next: NextModel<'_>,
        ) -> Result<Message> {
            next.run(ctx, request.clone()).await?;
            next.run(ctx, request).await
        }
    }
    for shape in Shape::ALL {
        let graph = shape.around(Agent::new("ada", model()).hook(SecondThoughts));
        assert_eq!(
            replies(graph.invoke("Go.".into()).await.unwrap().usage()),
            2,
            "{shape:?}"
        );
    }
}

#[tokio::test]
async fn a_model_that_wraps_another_is_counted_once() {
    struct Wrapper(Model);

    #[async_trait]
    impl ChatModel for Wrapper {
        async fn reply(&self, request: &Request, _: Tokens<'_>) -> Result<Message, ModelError> {
            self.0.chat(&(), request.clone()).await
        }
    }
    let graph = ReAct.with(Agent::new("ada", Wrapper(model())));
    assert_eq!(
        replies(graph.invoke("Go.".into()).await.unwrap().0.usage()),
        1
    );
}

#[tokio::test]
async fn the_replies_of_a_decision_that_failed_are_counted() {
    let finish = json!({ "next": "FINISH", "message": "" }).to_string();
    let script =
        ["?", "?", "?", &finish].map(|text| Scripted::from(priced(Message::assistant(text))));
    let graph = crate::shapes::supervised(
        Agent::new("ada", model()).into(),
        &ScriptedModel::new(script),
    );
    let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
    thread.invoke(Chat::say("Go.")).await.unwrap_err();
    assert_eq!(
        replies(thread.resume().await.unwrap().done().unwrap().usage()),
        4
    );
}

#[tokio::test]
async fn a_member_counts_replies_that_it_discards_but_not_those_that_it_rewords() {
    async fn reword(chat: &Chat, ctx: &Context<Model>) -> Result<Update<Chat>> {
        ctx.deps().chat(ctx, "Reword.").await?;
        Ok(Chat::update().messages(vec![chat.messages[0].clone().with_text("New.")]))
    }
    graph! { Editor<Chat, Model> { nodes { reword } START -> reword -> END; } }
    let editor = member("editor", Editor.with(model()).boxed());
    let old = priced(Message::assistant("Old.").with_id("old"));

    let ticket = Desk
        .with(editor.clone())
        .invoke(Ticket::new([old.clone()]))
        .await
        .unwrap();
    assert_eq!((ticket.talk[0].text(), replies(ticket.spent)), ("New.", 1));
    let chat = Solo.with(editor).invoke(Chat::new([old])).await.unwrap();
    assert_eq!(replies(chat.usage()), 2);
}
