use std::time::{Duration, SystemTime};

use graph_agents::testing::{Scripted, ScriptedModel};
use graph_agents::{Model, ModelError, ModelErrorKind as Kind, json};
use tokio::time::Instant;

use crate::mock::{Answer, Mock, amazon_frame, first_error, response};
use crate::support::{Heard, assert_says};

#[tokio::test]
async fn a_429_is_retried_no_sooner_than_the_server_asks() {
    let mock = Mock::start([
        Answer::status(429, "retry-after: 1\r\n", ""),
        Answer::text(&["Hi"]),
    ])
    .await;
    let model = mock.model("m");
    let start = Instant::now();
    assert_eq!(model.chat(&(), "Hi").await.unwrap().text(), "Hi");
    assert!(start.elapsed() >= Duration::from_secs(1));
    assert_eq!(mock.received().len(), 2);
}

#[tokio::test]
async fn every_form_of_retry_after_is_read() {
    let wait = async |headers: &str, body| {
        first_error("m", Answer::status(429, headers, body))
            .await
            .retry_after()
    };
    assert_eq!(
        wait("retry-after: 7\r\n", json!({})).await,
        Some(Duration::from_secs(7))
    );
    let both = "retry-after: 1\r\nretry-after-ms: 250\r\n";
    assert_eq!(
        wait(both, json!({})).await,
        Some(Duration::from_millis(250))
    );
    let gemini = json!({ "error": { "code": 429, "details": [{}, { "retryDelay": "58s" }] } });
    assert_eq!(wait("", gemini).await, Some(Duration::from_secs(58)));

    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let until = wait(&format!("retry-after: {date}\r\n"), json!({}))
        .await
        .unwrap();
    assert!((3000..=3600).contains(&until.as_secs()), "{until:?}");

    assert_eq!(
        wait("retry-after: 1e99\r\n", json!({})).await,
        Some(Duration::MAX)
    );
    for nonsense in ["soon", "-1", "NaN", "Sun, 06 Nov 1994 08:49:37 GMT"] {
        assert_eq!(
            wait(&format!("retry-after: {nonsense}\r\n"), json!({})).await,
            None
        );
    }
}

#[tokio::test]
async fn a_wait_past_the_longest_fails_at_once() {
    let mock = Mock::start([Answer::status(429, "retry-after: 86400\r\n", "slow down")]).await;
    let error = mock.model("m").chat(&(), "Hi").await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "model `m`: HTTP 429 Too Many Requests: slow down (asked to wait 86400s)"
    );
    assert_eq!(mock.received().len(), 1);
}

#[tokio::test]
async fn server_errors_are_retried_until_the_attempts_run_out() {
    let failure = |status| Answer::status(status, "", json!({ "error": { "message": "oops" } }));
    let mock = Mock::start([failure(500), failure(529), Answer::text(&["Hi"])]).await;
    assert_eq!(mock.model("m").chat(&(), "Hi").await.unwrap().text(), "Hi");

    let mock = Mock::start(vec![failure(500); 4]).await;
    let error = mock.model("m").chat(&(), "Hi").await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "model `m`: HTTP 500 Internal Server Error: oops (after 3 attempts)"
    );
    assert_eq!((error.kind(), mock.received().len()), (Kind::Server, 3));
}

#[tokio::test]
async fn other_errors_are_not_retried() {
    let no_credit = json!({ "error": { "type": "insufficient_quota", "message": "pay up" } });
    let cap = json!({ "error_code": "enforced_spend_limit_reached" });
    let capped = json!({ "error": { "type": "rate_limit_error", "details": cap } });
    let statuses = [400, 401, 403, 404, 422].map(|status| Answer::status(status, "", "no"));
    let others = [
        Answer::status(429, "", no_credit),
        Answer::status(
            429,
            "",
            json!({ "error": { "code": "credit_balance_exhausted" } }),
        ),
        Answer::status(429, "", capped),
        Answer::status(500, "x-should-retry: false\r\n", ""),
        Answer::words(&["a"]).finish("content_filter"),
    ];
    for answer in statuses.into_iter().chain(others) {
        let mock = Mock::start([answer]).await;
        let error = mock.model("m").chat(&(), "Hi").await.unwrap_err();
        assert_eq!(
            (error.kind(), mock.received().len()),
            (Kind::Rejected, 1),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_stream_cut_short_restarts_and_says_so() {
    let mock = Mock::start([Answer::words(&["Hal"]), Answer::text(&["Who", "le"])]).await;
    let heard = Heard::default();
    assert_eq!(
        mock.model("m").chat(&heard, "Hi").await.unwrap().text(),
        "Whole"
    );
    assert_eq!(heard.tokens(), ["Hal", "<restart>", "Who", "le"]);
}

#[tokio::test]
async fn a_stream_cut_short_is_never_a_reply() {
    let gemini = json!({ "candidates": [{ "content": { "parts": [{ "text": "Hal" }] } }] });
    let anthropic = json!({ "type": "content_block_delta", "delta": { "text": "Hal" } });
    let responses = json!({ "type": "response.output_text.delta", "delta": "Hal", "output_index": 0, "content_index": 0 });
    for (name, answer) in [
        ("m", Answer::raw("")),
        ("m", Answer::words(&["Hal"])),
        ("m", Answer::words(&["Hal"]).then("data: {\"choi")),
        (
            "m",
            Answer::status(200, "transfer-encoding: chunked\r\n", "ff\r\ndata"),
        ),
        ("anthropic::m", Answer::events([anthropic])),
        ("gemini::m", Answer::events([gemini])),
        ("openai_resp::m", Answer::events([responses])),
        ("ollama::m", Answer::words(&["Hal"])),
    ] {
        let error = first_error(name, answer).await;
        assert_eq!(error.kind(), Kind::Connection, "{error}");
    }
}

#[tokio::test]
async fn an_error_within_a_stream_is_sorted_like_a_status() {
    let anthropic = |kind| Answer::events([json!({ "type": "error", "error": { "type": kind } })]);
    let openai = |code| Answer::events([json!({ "error": { "code": code, "message": "no" } })]);
    assert_eq!(
        first_error("anthropic::m", anthropic("overloaded_error"))
            .await
            .kind(),
        Kind::Server
    );
    assert_eq!(
        first_error("anthropic::m", anthropic("invalid_request_error"))
            .await
            .kind(),
        Kind::Rejected
    );
    assert_eq!(
        first_error("anthropic::m", anthropic("timeout_error"))
            .await
            .kind(),
        Kind::Server
    );
    assert_eq!(first_error("m", openai(503)).await.kind(), Kind::Server);
    assert_eq!(first_error("m", openai(400)).await.kind(), Kind::Rejected);
    assert_eq!(
        first_error("m", Answer::words(&[]).then("data: <html>\n\n"))
            .await
            .kind(),
        Kind::InvalidReply
    );
}

#[tokio::test]
async fn every_protocol_reports_errors_within_a_stream_in_any_providers_words() {
    for (mut error, kind) in [
        (json!({ "type": "None", "code": "429" }), Kind::RateLimited),
        (
            json!({ "type": "tokens", "code": "rate_limit_exceeded" }),
            Kind::RateLimited,
        ),
        (json!({ "status": "RESOURCE_EXHAUSTED" }), Kind::RateLimited),
        (
            json!({ "code": 429, "type": "insufficient_quota" }),
            Kind::Rejected,
        ),
        (json!({ "code": "server_is_overloaded" }), Kind::Server),
        (json!({ "type": "service_unavailable_error" }), Kind::Server),
        (json!({ "status": "UNAVAILABLE" }), Kind::Server),
        (json!({ "code": "408" }), Kind::Timeout),
        (
            json!({ "type": "api_error", "code": "400" }),
            Kind::Rejected,
        ),
        (json!({ "code": "context_length_exceeded" }), Kind::Rejected),
    ] {
        error["message"] = "It went badly.".into();
        let wrapped = json!({ "error": error });
        let failed =
            json!({ "type": "response.failed", "response": response("failed", wrapped.clone()) });
        for (name, answer) in [
            ("m", Answer::events([wrapped.clone()])),
            (
                "m",
                Answer::events([
                    json!({ "choices": [{ "error": error, "finish_reason": "error" }] }),
                ]),
            ),
            (
                "m",
                Answer::words(&["Hal"]).then(&format!("event: error\ndata: {error}\n\n")),
            ),
            ("m", Answer::status(200, "", &wrapped)),
            ("openai_resp::m", Answer::events([failed])),
            (
                "openai_resp::m",
                Answer::events([json!({ "type": "error", "error": error })]),
            ),
            ("anthropic::m", Answer::events([wrapped.clone()])),
            ("gemini::m", Answer::events([wrapped.clone()])),
            (
                "gemini_ix::m",
                Answer::events([json!({ "event_type": "error", "error": error })]),
            ),
        ] {
            let failure = first_error(name, answer).await;
            assert_eq!(failure.kind(), kind, "{name}: {error}");
            assert_says(failure, "It went badly.");
        }
    }
}

#[tokio::test]
async fn bedrocks_exceptions_are_sorted_and_its_frames_are_checked() {
    let frame = |name| amazon_frame("exception", name, &json!({ "message": "It went badly." }));
    for (name, kind) in [
        ("throttlingException", Kind::RateLimited),
        ("serviceUnavailableException", Kind::Server),
        ("internalServerException", Kind::Server),
        ("modelStreamErrorException", Kind::Server),
        ("validationException", Kind::Rejected),
    ] {
        let error = first_error("bedrock_api::m", Answer::pieces([&*frame(name)])).await;
        assert_eq!(error.kind(), kind, "{error}");
        assert_says(error, &format!("{name}: It went badly."));
    }
    let whole = frame("throttlingException");
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        assert_says(
            first_error("bedrock_api::m", Answer::pieces([&*damaged])).await,
            "is damaged",
        );
    }
}

#[tokio::test]
async fn a_page_in_place_of_a_stream_is_shown() {
    let error = first_error("m", Answer::status(200, "", "<html>Sign in</html>")).await;
    assert_eq!(error.kind(), Kind::InvalidReply);
    assert_says(error, "not a stream of events: <html>Sign in");
}

#[tokio::test]
async fn a_hang_times_out_before_or_within_the_reply() {
    for answer in [Answer::raw(""), Answer::words(&["Hal"])] {
        let mock = Mock::start([answer.then_hang()]).await;
        let provider = mock
            .provider("m")
            .idle_timeout(Duration::from_millis(200))
            .build()
            .unwrap();
        let model = Model::new(provider).attempts(1);
        let error = model.chat(&(), "Hi").await.unwrap_err();
        assert_eq!(error.kind(), Kind::Timeout);
        assert_says(error, "timed out");
    }
}

#[tokio::test]
async fn an_endless_reply_is_refused() {
    let word = "x".repeat(1 << 16);
    let error = first_error("m", Answer::words(&[word.as_str(); 257]).then_hang()).await;
    assert_says(error, "over 16 MiB");
    let endless_line = Answer::words(&[]).then("data: ").then(&word.repeat(257));
    assert_says(
        first_error("m", endless_line.then_hang()).await,
        "over 16 MiB",
    );
}

#[tokio::test]
async fn a_long_error_page_is_shortened() {
    let error = first_error("m", Answer::status(502, "", "é".repeat(100_000))).await;
    assert!(error.to_string().chars().count() < 600);
}

#[tokio::test(start_paused = true)]
async fn waits_double() {
    let busy = || Scripted::from(ModelError::new(Kind::Server, "busy"));
    let model = Model::new(ScriptedModel::new([busy(), busy(), busy(), "Hi".into()]));
    let start = Instant::now();
    model.chat(&(), "Hi").await.unwrap();
    let waited = start.elapsed().as_millis();
    assert!((500 + 1000 + 2000..=4400).contains(&waited), "{waited}");
}
