use graph_agents::testing::ScriptedModel;
use graph_agents::{JsonSchema, Message, Model, ModelError, ModelErrorKind, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::{Heard, assert_says};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
enum Desk {
    Billing,
    Repair,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Decision {
    /// Who should answer.
    next: Desk,
    reason: Option<String>,
}

async fn read<T: DeserializeOwned + JsonSchema>(reply: &str) -> Result<T, ModelError> {
    Model::new(ScriptedModel::new([reply]))
        .corrections(0)
        .extract(&(), "?")
        .await
}

#[tokio::test]
async fn json_is_found_in_fences_and_prose() {
    for reply in [
        r#"{"next": "Repair"}"#,
        "```json\n{\"next\": \"Repair\"}\n```",
        "Sure!\n```\n{\"next\": \"Repair\"}\n```\nAnything else?",
        r#"As in [1] and {this}, :-[ I pick {"next": "Repair", "reason": "a \"}\" é ```"}."#,
        r#"<think>Perhaps {"next": "Billing"}? No.</think>{"next": "Repair"}"#,
        r#"{"next": "Repair"}, I repeat: { "next":"Repair" }"#,
    ] {
        assert_eq!(
            read::<Decision>(reply).await.unwrap().next,
            Desk::Repair,
            "{reply}"
        );
    }
}

#[tokio::test]
async fn nothing_is_guessed() {
    for (reply, fault) in [
        ("", "no JSON"),
        ("Repair, I think.", "no JSON"),
        ("{}", "missing field `next`"),
        (
            r#"{"next": "repair"}"#,
            "next: unknown variant `repair`, expected `Billing` or `Repair`",
        ),
        (
            r#"{"next": "Billing"} or {"next": "Repair"}"#,
            "more than one answer",
        ),
        (r#"{"not": {"next": "Billing"}}"#, "missing field `next`"),
        (r#"{"not": {"next": "Billing"}, "next": "Rep"#, "EOF"),
        (
            r#"{oops, "not": {"next": "Billing"}}"#,
            "key must be a string",
        ),
        (
            r#"The desks are ["Billing", "Repair"]."#,
            "expected a JSON object",
        ),
    ] {
        let error = read::<Decision>(reply).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::InvalidReply);
        assert_says(error, fault);
    }
}

#[tokio::test]
async fn any_type_can_be_asked_for() {
    for reply in [
        r#"{"value": "Billing"}"#,
        r#""Billing""#,
        "```json\n\"Billing\"\n```",
    ] {
        assert_eq!(read::<Desk>(reply).await.unwrap(), Desk::Billing);
    }
    assert_eq!(read::<Vec<u8>>("Here: [1, 2]").await.unwrap(), [1, 2]);
    assert_eq!(
        read::<Option<u8>>(r#"{"value": null}"#).await.unwrap(),
        None
    );

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Tree {
        branches: Vec<Tree>,
    }
    assert_eq!(
        read::<Tree>(r#"{"branches": [{"branches": []}]}"#)
            .await
            .unwrap()
            .branches
            .len(),
        1
    );
}

#[tokio::test]
async fn an_invalid_reply_goes_back_with_its_error() {
    let script = ScriptedModel::new([r#"{"next":"Sales"}"#, r#"{"next":"Billing"}"#]);
    let (model, heard) = (Model::new(script.clone()), Heard::default());
    let decision: Decision = model
        .extract(&heard, Request::from("Refund").with_prompt("Route."))
        .await
        .unwrap();
    assert_eq!(decision.next, Desk::Billing);
    assert_eq!(heard.tokens()[1], "<restart>");

    let second = &script.requests()[1];
    assert!(
        second
            .prompt()
            .starts_with("Route.\n\nReply with one JSON object")
    );
    assert_says(second.prompt(), "Who should answer.");
    assert_eq!(second.messages[2].text(), r#"{"next":"Sales"}"#);
    assert_says(second.last_text(), "unknown variant `Sales`");
}

#[tokio::test]
async fn corrections_are_bounded() {
    let script = ScriptedModel::from_fn(|_| Message::assistant("{\"ne").with_truncated(true));
    let error = Model::new(script.clone())
        .extract::<Decision>(&(), "?")
        .await
        .unwrap_err();
    assert_eq!(script.requests().len(), 3);
    assert_says(&error, "cut off at the limit of tokens");
    assert_says(&error, "(after 3 attempts)");
}

#[tokio::test]
async fn a_reply_of_brackets_is_refused() {
    for reply in [
        "[".repeat(100_000),
        "{".repeat(100_000),
        "[".repeat(50_000) + &"]".repeat(50_000),
    ] {
        assert!(
            read::<Decision>(&reply)
                .await
                .unwrap_err()
                .to_string()
                .len()
                < 1200
        );
    }
}

#[tokio::test]
async fn the_usage_includes_the_replies_that_were_corrected() {
    let model = Model::new(ScriptedModel::new(["no idea", r#"{"value":7}"#]));
    let (value, usage) = model.extract_with_usage::<u8>(&(), "Pick.").await.unwrap();
    assert_eq!((value, usage.output), (7, 3));
}

#[tokio::test]
async fn a_draft_in_the_reasoning_is_never_the_answer() {
    let (draft, answer) = (r#"{"next": "Billing"}"#, r#"{"next": "Repair"}"#);
    for reasoning in [
        format!("<think>{draft}</think>"),
        format!("Perhaps {draft}.</think>"),
        format!("<think>Hm.</think>Well. <think>{draft}</think>"),
        format!(r#"<think>{{"tag": "</think>"}} or {draft}</think>"#),
        format!(r#"<think>{draft} or {{"next": "</think>"#),
        format!("<Thinking>{draft}</Thinking>"),
        format!("[THINK]{draft}[/THINK]"),
        format!("<|channel|>analysis<|message|>{draft}<|end|><|channel|>final<|message|>"),
    ] {
        assert_says(
            read::<Decision>(&format!("{reasoning}No idea."))
                .await
                .unwrap_err(),
            "no JSON",
        );
        let decision: Decision = read(&format!("{reasoning}{answer}")).await.unwrap();
        assert_eq!(decision.next, Desk::Repair, "{reasoning}");
    }
    read::<Decision>(&format!("<think>{draft}, so"))
        .await
        .unwrap_err();

    let cut_off = Message::assistant(format!("Perhaps {draft}? No, so")).with_truncated(true);
    let model = Model::new(ScriptedModel::new([cut_off, Message::assistant(answer)]));
    assert_eq!(
        model.extract::<Decision>(&(), "?").await.unwrap().next,
        Desk::Repair
    );
}

#[tokio::test]
async fn a_mark_of_reasoning_inside_the_answer_is_text() {
    let reply = r#"Here: {"next": "Repair", "reason": "a </think> and a <think>"}"#;
    let reason = read::<Decision>(reply).await.unwrap().reason.unwrap();
    assert_eq!(reason, "a </think> and a <think>");
}
