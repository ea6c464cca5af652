//! Files in each wire format.

use graph_agents::{File, Message, ModelErrorKind, Request, ToolCall, json};
use serde_json::Value;

use super::{base64, pdf, png};
use crate::mock::{Mock, sent};
use crate::support::assert_says;
use crate::vendors::{Vendor, question};

/// A model's name, and the mock that stands for it. These take both images and PDFs.
const READERS: &[(&str, &str)] = &[
    ("openai::gpt-4o", "gpt-4o"),
    ("mistral::mistral-medium", "mistral"),
    ("open_router::anthropic/claude-opus-5", "anthropic/"),
    ("openai_resp::gpt-5", "openai_resp"),
    ("anthropic::claude-opus-5", "anthropic::"),
    ("vertex::claude-opus-5", "vertex::claude"),
    ("gemini::gemini-3-pro", "gemini::"),
    ("vertex::gemini-3-pro", "vertex::gemini"),
    ("gemini_ix::gemini-3-pro", "gemini_ix"),
    ("bedrock_api::us.anthropic.claude-opus-5", "bedrock"),
];

/// Gives the body that the vendor's mock accepted.
async fn accepted(name: &str, vendor: &str, request: Request) -> Value {
    let mock = Vendor::named(vendor).start().await;
    let reply = mock.model(name).chat(&(), request).await;
    reply.unwrap_or_else(|error| panic!("{error}"));
    mock.received().pop().unwrap().body
}

/// A conversation that ends in two results with these files, of which the second is an error.
fn with_results(good: &[File], bad: &[File]) -> Request {
    let [first, second] = ["c1", "c2"].map(|id| ToolCall::new("clock", json!({})).with_id(id));
    let result = Message::tool_result(&first, "").with_artifact(json!("for the program"));
    let error = Message::tool_error(&second, "stopped");
    question()
        .with_message(Message::assistant("").with_call(first).with_call(second))
        .with_message(good.iter().cloned().fold(result, Message::with_file))
        .with_message(bad.iter().cloned().fold(error, Message::with_file))
}

fn showing(file: File) -> Request {
    question().with_message(Message::user("Look.").with_file(file))
}

fn linked(media_type: &str) -> File {
    File::from_url("https://example.com/file", media_type).unwrap()
}

#[tokio::test]
async fn each_provider_gets_each_file_once_and_no_artifact() {
    let files = [
        png("user"),
        pdf("user"),
        png("result"),
        pdf("result"),
        png("error"),
        pdf("error"),
    ];
    for (name, vendor) in READERS {
        let mut request = with_results(&files[2..4], &files[4..]);
        // A message without text is otherwise left out.
        request.messages[1] =
            (files[..2].iter().cloned()).fold(Message::user(""), Message::with_file);
        let body = accepted(name, vendor, request).await.to_string();
        for file in &files {
            assert_eq!(body.matches(&base64(file)).count(), 1, "{name}: {body}");
        }
        assert!(!body.contains("for the program"), "{name}");
    }
}

#[tokio::test]
async fn a_file_stays_inside_its_result_where_the_format_allows() {
    for (name, place) in [
        ("openai_resp::gpt-5", "/input/4/output/0/image_url"),
        (
            "anthropic::m",
            "/messages/2/content/0/content/0/source/data",
        ),
        (
            "gemini::gemini-3-pro",
            "/contents/2/parts/0/functionResponse/parts/0/inlineData/data",
        ),
        ("gemini_ix::gemini-3-pro", "/input/4/result/0/data"),
        (
            "bedrock_api::amazon.nova-pro",
            "/messages/2/content/0/toolResult/content/0/image/source/bytes",
        ),
    ] {
        let body = sent(name, with_results(&[png("1")], &[])).await;
        assert_says(
            body.pointer(place).unwrap_or(&json!(name)),
            &base64(&png("1")),
        );
    }
}

#[tokio::test]
async fn elsewhere_the_files_follow_all_the_results() {
    let request = with_results(&[png("1")], &[linked("image/png")]);
    let body = accepted("gpt-4o", "gpt-4o", request.clone()).await;
    let text = "[File 1 is part of the result of clock, call c1.]\n\
                [File 2 is part of the result of clock, call c2.]";
    assert_eq!(
        body["messages"][5],
        json!({ "role": "user", "content": [
            { "type": "image_url", "image_url": { "url": "data:image/png;base64,iVBORw0KGgox" } },
            { "type": "image_url", "image_url": { "url": "https://example.com/file" } },
            { "type": "text", "text": text },
        ] })
    );
    let body = sent("gemini::gemini-2.5-flash", request.clone()).await;
    assert_eq!(
        body["contents"][3]["parts"][0]["inlineData"]["data"],
        "iVBORw0KGgox"
    );

    // This server is known only by its URL, so its refusal has to show what it wants.
    let body = accepted("mistral-medium", "mistral", request).await;
    assert_eq!(body["messages"][5]["role"], "assistant");
}

#[tokio::test]
async fn a_url_is_passed_on_to_the_providers_that_fetch_it() {
    let fetches = |name: &str| !name.contains("vertex::claude") && !name.contains("bedrock");
    for (name, vendor) in READERS.iter().filter(|(name, _)| fetches(name)) {
        let mut files = vec![linked("image/png")];
        files.extend(
            (!["gpt-4o", "anthropic/"].contains(vendor)).then(|| linked("application/pdf")),
        );
        for file in files {
            for request in [showing(file.clone()), with_results(&[file], &[])] {
                assert_says(
                    accepted(name, vendor, request).await,
                    "https://example.com/file",
                );
            }
        }
    }
    let file = File::from_url("s3://bucket/file", "application/pdf").unwrap();
    let body = accepted("bedrock_api::amazon.nova-pro", "bedrock", showing(file)).await;
    assert_says(body, r#"{"s3Location":{"uri":"s3://bucket/file"}}"#);
}

#[tokio::test]
async fn a_file_that_the_provider_does_not_take_is_refused_before_any_request() {
    let gif = File::from_bytes(*b"GIF89a").unwrap();
    let prompt = Request::from("Hi.").with_message(Message::system("").with_file(png("")));
    let bytes = "so give the file's bytes";
    for (name, request, cause) in [
        (
            "cohere::command-a",
            showing(png("")),
            "the file in message 3 (image/png, 8 bytes) cannot be sent: this model takes no images or PDFs",
        ),
        (
            "cohere::command-a",
            with_results(&[pdf("")], &[]),
            "takes no images or PDFs",
        ),
        (
            "deepseek::deepseek-v4-pro",
            showing(png("")),
            "takes no images or PDFs",
        ),
        ("ollama::llava", showing(pdf("")), "takes no PDFs"),
        ("groq::m", showing(pdf("")), "takes no PDFs"),
        ("gemini::gemini-3-pro", showing(gif), "takes no GIF images"),
        ("ollama::llava", showing(linked("image/png")), bytes),
        ("gpt-4o", showing(linked("application/pdf")), bytes),
        ("vertex::claude-opus-5", showing(linked("image/png")), bytes),
        (
            "bedrock_api::amazon.nova-pro",
            showing(linked("image/png")),
            bytes,
        ),
        (
            "bedrock_api::meta.llama4",
            with_results(&[png("")], &[]),
            "only Claude and Nova",
        ),
        ("gpt-4o", prompt, "only a user's message or a tool's result"),
    ] {
        let mock = Mock::start([]).await;
        let error = mock.model(name).chat(&(), request).await.unwrap_err();
        assert_says(&error, cause);
        assert_eq!(
            (error.kind(), mock.received().len()),
            (ModelErrorKind::Setup, 0)
        );
    }
}

#[tokio::test]
async fn claudes_thinking_is_left_out_once_the_file_before_it_changes() {
    let (name, mock) = (
        "anthropic::claude-opus-5",
        Vendor::named("anthropic::").start().await,
    );
    let reply = mock
        .model(name)
        .chat(&(), showing(png("cat")))
        .await
        .unwrap();
    for (content, is_replayed) in [("cat", true), ("dog", false)] {
        let request = crate::vendors::continued(showing(png(content)), &reply);
        mock.model(name).chat(&(), request).await.unwrap();
        let body = mock.received().pop().unwrap().body.to_string();
        assert_eq!(body.contains("claude-signature"), is_replayed);
    }
}
