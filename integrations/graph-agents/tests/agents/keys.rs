use std::io::{Read, Seek};
use std::sync::Arc;

use graph_agents::{Model, ModelErrorKind, Provider};
use tracing::instrument::WithSubscriber;

use crate::mock::{Answer, Mock};
use crate::support::assert_says;

const KEY: &str = "made-up-key-1234";

#[tokio::test]
async fn a_key_that_the_server_repeats_reaches_no_error_and_no_log() {
    let echo = |status| Answer::status(status, "", format!("bad key {KEY}"));
    let mock = Mock::start([echo(500), echo(401)]).await;
    let builder = mock.provider("m").key(KEY);
    let provider = builder.clone().build().unwrap();
    let model = Model::new(provider.clone());

    let mut log = Arc::new(tempfile::tempfile().unwrap());
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(log.clone());
    let error = model
        .chat(&(), "Hi")
        .with_subscriber(subscriber.finish())
        .await
        .unwrap_err();
    let mut shown = format!("{error} {error:?} {builder:?} {provider:?} {model:?}");
    log.rewind().unwrap();
    log.read_to_string(&mut shown).unwrap();

    assert_says(&mock.received()[0].head, &format!("Bearer {KEY}"));
    assert_says(&error, "bad key [redacted]");
    assert_says(&shown, "retrying a model call");
    assert!(!shown.contains(KEY), "{shown}");
}

#[tokio::test]
async fn a_key_in_the_url_reaches_no_error() {
    let mock = Mock::start([Answer::raw("")]).await;
    let provider = Provider::builder("m")
        .url(format!("{}?key={KEY}", mock.url))
        .build()
        .unwrap();
    let model = Model::new(provider).with_backoff(graph_agents::Backoff::attempts(1));
    let error = model.chat(&(), "Hi").await.unwrap_err();
    assert_says(error, "?key=[redacted]");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Mock::start([]).await;
    let mock = Mock::start([Answer::status(
        307,
        &format!("location: {}\r\n", elsewhere.url),
        "",
    )])
    .await;
    assert_says(
        mock.model("anthropic::m")
            .chat(&(), "Hi")
            .await
            .unwrap_err(),
        "HTTP 307",
    );
    assert!(elsewhere.received().is_empty());
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    for (builder, fault) in [
        (Provider::builder(" "), "name is empty"),
        (Provider::builder("opnai::gpt"), "`opnai` is not a provider"),
        (
            Provider::builder("m").url("localhost:8080"),
            "URL is not valid",
        ),
        (Provider::builder("m").key("line\nbreak"), "the key holds"),
    ] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::Setup);
        assert_says(error, fault);
    }
}

/// Runs `test` again in a process with just these variables. True in that process.
async fn is_run_with(test: &str, variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("GRAPH_TEST_CHILD").is_some() {
        return true;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", test])
        .env_clear()
        .env("GRAPH_TEST_CHILD", "1")
        .envs(variables.to_vec());
    let output = tokio::task::spawn_blocking(move || command.output())
        .await
        .unwrap()
        .unwrap();
    assert_says(String::from_utf8_lossy(&output.stdout), "1 passed");
    false
}

#[tokio::test]
async fn the_environment_chooses_the_model_and_its_key() {
    for (name, key, header) in [
        ("openai::m", "", "authorization: Bearer openai-key"),
        ("anthropic::m", "", "x-api-key: anthropic-key"),
        ("gemini::m", "", "x-goog-api-key: gemini-key"),
        ("openai::m", "own-key\n", "authorization: Bearer own-key"),
        // A provider's key goes to another URL only if the provider is named.
        ("gpt-4o", "", "authorization: Bearer none"),
    ] {
        let mock = Mock::start([Answer::status(400, "", "seen")]).await;
        let variables = [
            ("GRAPH_MODEL", name),
            ("GRAPH_MODEL_URL", &mock.url),
            ("GRAPH_MODEL_KEY", key),
            ("OPENAI_API_KEY", "openai-key"),
            ("ANTHROPIC_API_KEY", "anthropic-key"),
            ("GEMINI_API_KEY", "gemini-key"),
        ];
        if is_run_with(
            "keys::the_environment_chooses_the_model_and_its_key",
            &variables,
        )
        .await
        {
            let model = Model::new(Provider::from_env().unwrap().unwrap());
            return assert_says(model.chat(&(), "Hi").await.unwrap_err(), "seen");
        }
        assert_says(&mock.received()[0].head, header);
    }
}

#[tokio::test]
async fn a_missing_key_is_named() {
    if is_run_with("keys::a_missing_key_is_named", &[]).await {
        assert!(Provider::from_env().unwrap().is_none());
        assert_says(Provider::new("gpt-4o").unwrap_err(), "set OPENAI_API_KEY");
        assert_says(
            Provider::new("claude-x").unwrap_err(),
            "set ANTHROPIC_API_KEY",
        );
        assert_says(Provider::new("gemini-x").unwrap_err(), "set GEMINI_API_KEY");
        assert_eq!(Provider::new("llama3.2").unwrap().to_string(), "llama3.2");
    }
}

#[tokio::test]
async fn a_url_without_a_model_is_a_mistake() {
    let mock = Mock::start([]).await;
    if is_run_with(
        "keys::a_url_without_a_model_is_a_mistake",
        &[("GRAPH_MODEL_URL", &mock.url)],
    )
    .await
    {
        assert_says(Provider::from_env().unwrap_err(), "set GRAPH_MODEL");
    }
}
