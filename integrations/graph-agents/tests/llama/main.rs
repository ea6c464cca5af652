//! Against a real llama.cpp server, which .ci/checks/model.sh starts and names in `GRAPH_MODEL` and
//! `GRAPH_MODEL_URL`. Its model is too small to answer well, so these test the protocol.

use std::sync::Mutex;

use graph_agents::testing::{Recorder, Replay};
use graph_agents::*;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

fn provider() -> Provider {
    assert!(
        std::env::var_os("GRAPH_MODEL_URL").is_some(),
        "run .ci/checks/model.sh"
    );
    Provider::from_env().unwrap().unwrap()
}

fn settings() -> Settings {
    Settings::new().temperature(0.0).max_tokens(80)
}

#[derive(Default)]
struct Heard(Mutex<Vec<String>>);

#[async_trait]
impl Listener for Heard {
    async fn hear(&self, event: AgentEvent) {
        if let AgentEvent::Token { text, .. } = event {
            self.0.lock().unwrap().push(text);
        }
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn a_reply_streams_is_counted_and_replays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("story.json");
    let request = Request::from("Tell me a long story.").with_settings(settings().max_tokens(12));
    let heard = Heard::default();
    let live = Model::new(Recorder::new(provider(), &path));
    let reply = live.chat(&heard, request.clone()).await.unwrap();

    let tokens = heard.0.into_inner().unwrap();
    assert!(tokens.len() > 5, "{tokens:?}");
    assert_eq!(tokens.concat(), reply.text());
    assert!(reply.is_truncated() && reply.usage().input > 5);
    assert_eq!(reply.usage().output, 12);

    let replay = Model::new(Replay::open(&path).unwrap());
    assert_eq!(replay.chat(&(), request).await.unwrap(), reply);
}

#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn a_prompt_that_is_too_long_is_rejected_without_a_retry() {
    let error = Model::new(provider())
        .chat(&(), "word ".repeat(10_000))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Rejected, "{error}");
    assert!(error.to_string().contains("context size"), "{error}");
}

/// Tells the weather in a city.
#[tool]
async fn get_weather(city: String) -> String {
    format!("It is snowing in {city}.")
}

/// So small a model calls a tool only when it must, and then never stops.
struct OneCall;

#[async_trait]
impl Hook for OneCall {
    async fn model(
        &self,
        ctx: &TaskContext,
        mut request: Request,
        next: NextModel<'_>,
    ) -> Result<Message> {
        if request.messages.len() == 1 {
            request.settings.require_tool = true;
        } else {
            request.tools.clear();
        }
        next.run(ctx, request).await
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn a_tool_makes_the_round_trip_and_the_answer_streams_into_the_run() {
    let agent = Agent::new("ada", provider())
        .settings(settings())
        .tool(get_weather::tool())
        .hook(OneCall);
    let mut events = ReAct
        .with(agent)
        .stream("What is the weather in Paris?".into());
    let mut streamed = String::new();
    while let Some(event) = events.next().await {
        if let (3, EventKind::Custom { payload, .. }) = (event.step, event.kind)
            && let Some(AgentEvent::Token { text, .. }) = payload.get()
        {
            streamed += text;
        }
    }
    let (chat, _) = events.finish().await.unwrap();
    assert_eq!(
        chat.messages[2].call_id(),
        Some(chat.messages[1].calls()[0].id())
    );
    assert_eq!(chat.messages[2].text(), "It is snowing in Paris.");
    assert!(!streamed.is_empty());
    assert_eq!(chat.answer(), Some(&*streamed));
}

/// llama.cpp speaks Anthropic's format and OpenAI's Responses as well.
#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn a_call_made_in_one_format_is_answered_in_the_next() {
    let url = std::env::var("GRAPH_MODEL_URL").expect("run .ci/checks/model.sh");
    let model = |prefix| {
        let provider = Provider::builder(format!("{prefix}{}", provider()))
            .url(&url)
            .key("none");
        Model::new(provider.build().unwrap())
    };
    for (first, second) in [
        ("", "anthropic::"),
        ("anthropic::", "openai_resp::"),
        ("openai_resp::", ""),
    ] {
        let question = Request::from("What is the weather in Paris?");
        let request = (question.clone().with_tool(get_weather::tool().spec()))
            .with_settings(settings().require_tool());
        let reply = model(first).chat(&(), request).await.unwrap();
        let [call] = reply.calls() else {
            panic!("{first}: {reply:?}")
        };
        assert_eq!(call.to_string(), r#"get_weather({"city":"Paris"})"#);

        let result = Message::tool_result(call, "It is snowing.");
        let request = question.with_message(reply).with_message(result);
        let heard = Heard::default();
        let answer = model(second)
            .chat(&heard, request.with_settings(settings().max_tokens(5)))
            .await
            .unwrap();
        assert_eq!(heard.0.into_inner().unwrap().concat(), answer.text());
        assert!(
            !answer.text().is_empty() && answer.usage().input > 5 && answer.usage().output > 0,
            "{second}: {answer:?}"
        );
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
enum Desk {
    /// Money.
    Billing,
    /// Faults.
    Repair,
}

async fn supervisor(chat: &Chat, ctx: &Context<Model>) -> Result<((), Desk)> {
    let request = Request::from(&chat.messages).with_settings(settings());
    Ok(((), ctx.deps().extract(ctx, request).await?))
}

graph! {
    Triage<Chat, Model> -> Desk {
        nodes { supervisor }
        START -> supervisor;
        supervisor(desk) -> match desk {
            Desk::Billing => END(Desk::Billing),
            Desk::Repair => END(Desk::Repair),
        };
    }
}

/// The server holds the model to the schema, so no correction is needed.
#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn a_supervisors_decision_is_an_enum_that_routes() {
    let triage = Triage.with(Model::new(provider()).corrections(0));
    let transcript = triage.transcript("I was charged twice.".into()).await;
    let (_, desk) = transcript.result().unwrap();
    assert!(
        transcript.to_string().contains(&format!("{desk:?}")),
        "{transcript}"
    );
}

/// So small a model repeats itself until something stops it.
struct Brief;

#[async_trait]
impl Hook for Brief {
    async fn model(
        &self,
        ctx: &TaskContext,
        mut request: Request,
        next: NextModel<'_>,
    ) -> Result<Message> {
        let schema = request.schema.as_mut().unwrap();
        schema["properties"]["message"]["maxLength"] = json!(40);
        next.run(ctx, request).await
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn the_prebuilt_supervisor_is_held_to_its_team() {
    let model = Model::new(provider()).corrections(0);
    let member = |name, skill| {
        Agent::new(name, &model)
            .description(skill)
            .settings(settings().max_tokens(20))
    };
    let team = Team::new([
        member("poet", "Writes verse."),
        member("cook", "Knows recipes."),
    ]);
    let supervision = Supervision::new(&model, team.unwrap())
        .unwrap()
        .settings(settings());
    let thread = Supervisor
        .with(supervision.hook(Brief))
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    let thread = thread.pause_after(Supervisor::worker);
    let outcome = thread.invoke(Chat::say("Write a poem.")).await.unwrap();
    let chat = outcome.paused().unwrap().state;
    let (order, work) = (&chat.messages[1], &chat.messages[2]);
    assert!(
        order
            .text()
            .starts_with(&format!("@{} ", work.name().unwrap())),
        "{chat:?}"
    );
    assert!(
        order.usage().output > 0 && !work.text().is_empty(),
        "{chat:?}"
    );
}
