//! Each provider's stream, split at every byte and cut short.

use graph_agents::{Message, ModelErrorKind, json};

use crate::mock::{Answer, Mock};
use crate::support::Heard;
use crate::vendors::{TEXT, VENDORS, Vendor, question};

/// Asks once for each answer, and returns what came of it with the tokens that were heard.
async fn replies(
    vendor: &Vendor,
    answers: Vec<Answer>,
) -> Vec<(Result<Message, ModelErrorKind>, Vec<String>)> {
    let count = answers.len();
    let mock = Mock::start(answers).await;
    let model = mock.model(vendor.name).attempts(1);
    let mut replies = Vec::new();
    for _ in 0..count {
        let heard = Heard::default();
        let reply = model.chat(&heard, "Hi").await;
        replies.push((reply.map_err(|error| error.kind()), heard.tokens()));
    }
    replies
}

#[tokio::test]
async fn every_provider_gives_its_text_its_calls_and_its_usage() {
    for vendor in VENDORS {
        let (mock, heard) = (vendor.start().await, Heard::default());
        let reply = mock
            .model(vendor.name)
            .chat(&heard, question())
            .await
            .unwrap();
        let calls: Vec<_> = reply
            .calls()
            .iter()
            .map(|call| json!([call.name(), call.arguments()]))
            .collect();
        assert_eq!(
            json!(calls),
            json!([["clock", { "city": "Oslo" }], ["clock", { "city": "Rome" }]]),
            "{}",
            vendor.name
        );
        assert_eq!(
            (reply.text(), reply.is_truncated()),
            (TEXT, false),
            "{}",
            vendor.name
        );
        assert_eq!(heard.tokens(), ["Voilà", ", ⏰."], "{}", vendor.name);
        let (usage, cached) = (
            reply.usage(),
            if vendor.name.starts_with("cohere") {
                0
            } else {
                4
            },
        );
        assert_eq!(
            (usage.input, usage.cached, usage.output, usage.unreported),
            (10, cached, 5, 0),
            "{}",
            vendor.name
        );
    }
}

#[tokio::test]
async fn a_stream_reads_the_same_when_it_is_split_at_every_byte() {
    for vendor in VENDORS {
        let stream = (vendor.reply)();
        let sizes = [stream.len(), 1, 2, 3, 7, 64];
        let replies = replies(
            vendor,
            sizes.map(|size| Answer::pieces(stream.chunks(size))).into(),
        )
        .await;
        assert!(replies[0].0.is_ok(), "{}", vendor.name);
        replies
            .iter()
            .for_each(|reply| assert_eq!(*reply, replies[0], "{}", vendor.name));
    }
}

/// A stream that is cut after its finish reason has lost nothing but its usage.
#[tokio::test]
async fn a_stream_that_is_cut_short_is_retried_or_whole() {
    for name in [
        "gpt-4o",
        "openai_resp",
        "anthropic::",
        "gemini::",
        "gemini_ix",
        "bedrock",
        "cohere",
    ] {
        let vendor = Vendor::named(name);
        let stream = (vendor.reply)();
        // It is cut at every byte of its last events, and at a sample of the earlier ones.
        let ends = Vec::from_iter(
            (0..=stream.len()).filter(|end| end % 23 == 0 || end + 150 > stream.len()),
        );
        let cuts = ends.iter().map(|&end| Answer::pieces([&stream[..end]]));
        let mut replies = replies(&vendor, cuts.collect()).await;
        let whole = replies.pop().unwrap().0.unwrap();
        for (end, (reply, _)) in ends.into_iter().zip(replies) {
            match reply {
                Ok(reply) => assert_eq!(reply.with_usage(whole.usage()), whole, "{name} at {end}"),
                Err(kind) => assert_eq!(kind, ModelErrorKind::Connection, "{name} at {end}"),
            }
        }
    }
}
