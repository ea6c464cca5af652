//! Against a real llama.cpp server, which .ci/checks/model.sh starts and names in `GRAPH_MODEL` and
//! `GRAPH_MODEL_URL`. Its model is too small to answer well, so these test the protocol.

use std::sync::Mutex;

use graph_agents::testing::{Recorder, Replay};
use graph_agents::*;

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

#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn a_tool_makes_the_round_trip() {
    let (model, tool) = (Model::new(provider()), get_weather::tool());
    let request = Request::from("What is the weather in Paris?").with_tool(tool.spec());
    let reply = model
        .chat(
            &(),
            request.clone().with_settings(settings().require_tool()),
        )
        .await
        .unwrap();
    let call = reply.calls()[0].clone();
    let result = tool
        .run(&ToolContext::new(&graph_runtime::Context::new(()), &call))
        .await
        .unwrap();
    assert_eq!(result.text(), "It is snowing in Paris.");
    let request = request
        .with_message(reply)
        .with_message(Message::tool_result(&call, result.text()));
    let answer = model
        .chat(&(), request.with_settings(settings()))
        .await
        .unwrap();
    assert!(answer.usage().output > 0);
    println!("{answer}");
}

#[derive(Debug, serde::Deserialize, JsonSchema)]
enum Desk {
    /// Money.
    Billing,
    /// Faults.
    Repair,
}

#[tokio::test]
#[ignore = "needs llama.cpp: run .ci/checks/model.sh"]
async fn a_decision_is_structured() {
    let request = Request::from("I was charged twice.").with_settings(settings());
    let desk: Desk = Model::new(provider())
        .with_corrections(0)
        .extract(&(), request)
        .await
        .unwrap();
    println!("{desk:?}");
}
