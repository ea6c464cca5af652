use std::io::{Read, Seek};
use std::sync::{Arc, Mutex};

use graph_agents::{Model, ModelErrorKind, Provider, json};
use tracing::instrument::WithSubscriber;

use crate::mock::{Answer, Mock};
use crate::support::{assert_says, is_run_with};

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

struct Logger(Mutex<String>);

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        *self.0.lock().unwrap() += &format!("{}\n", record.args());
    }

    fn flush(&self) {}
}

/// In a process of its own, since one subscriber anywhere ends tracing's fallback to `log`.
#[tokio::test]
async fn a_key_reaches_no_logger_of_a_program_without_a_subscriber() {
    static LOGGER: Logger = Logger(Mutex::new(String::new()));
    if !is_run_with(
        "keys::a_key_reaches_no_logger_of_a_program_without_a_subscriber",
        &[],
    )
    .await
    {
        return;
    }
    log::set_logger(&LOGGER).unwrap();
    log::set_max_level(log::LevelFilter::Trace);

    let echo = format!("bad key {KEY}");
    let in_stream = json!({ "type": "error", "error": { "message": echo } });
    for (name, query, answer) in [
        ("m", "", Answer::status(401, "", &echo)),
        ("m", "", Answer::status(401, "", "").later(&echo)),
        ("anthropic::m", "", Answer::events([in_stream.clone()])),
        ("gemini::m", "", Answer::events([in_stream])),
        ("m", &format!("?key={KEY}"), Answer::raw("")),
    ] {
        let mock = Mock::start([answer]).await;
        let provider = Provider::builder(name)
            .url(format!("{}{query}", mock.url))
            .key(KEY);
        let model = Model::new(provider.build().unwrap()).attempts(1);
        assert_says(model.chat(&(), "Hi").await.unwrap_err(), "[redacted]");
    }

    tracing::trace!("the program's own event");
    let logged = LOGGER.0.lock().unwrap().clone();
    assert_says(&logged, "the program's own event");
    assert!(!logged.contains(KEY), "{logged}");
}

#[tokio::test]
async fn a_key_in_the_url_reaches_no_error() {
    let mock = Mock::start([Answer::raw("")]).await;
    let provider = Provider::builder("m")
        .url(format!("{}?key={KEY}", mock.url))
        .build()
        .unwrap();
    let model = Model::new(provider).attempts(1);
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

#[tokio::test]
async fn the_environment_chooses_the_model_and_its_key() {
    for (name, key, header) in [
        ("openai::m", "", "authorization: Bearer openai-key"),
        ("anthropic::m", "", "x-api-key: anthropic-key"),
        ("gemini::m", "", "x-goog-api-key: gemini-key"),
        ("openai::m", "own-key\n", "authorization: Bearer own-key"),
        ("ollama::m", "own-key", "authorization: Bearer own-key"),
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
async fn googles_other_variable_is_a_key_too() {
    let variables = [("GOOGLE_API_KEY", KEY)];
    if is_run_with("keys::googles_other_variable_is_a_key_too", &variables).await {
        let mock = Mock::start([]).await;
        mock.model("gemini::m").chat(&(), "Hi").await.unwrap_err();
        assert_says(&mock.received()[0].head, &format!("x-goog-api-key: {KEY}"));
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
