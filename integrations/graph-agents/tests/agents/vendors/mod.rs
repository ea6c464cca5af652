//! Mocks of providers, written from their documentation. Each streams the same reply in its own format,
//! and refuses the requests that its provider refuses, in that provider's words where those are known.

mod files;
mod replies;
mod rules;

use graph_agents::{Message, Request, ToolSpec, json};

use crate::mock::{Answer, Mock, Received};

/// The text of every vendor's reply, which then calls `clock` for Oslo and for Rome.
pub const TEXT: &str = "Voilà, ⏰.";

#[derive(Clone, Copy)]
pub struct Vendor {
    /// The model's name. Those without a prefix are reached by their URL alone.
    pub name: &'static str,
    pub reply: fn() -> Vec<u8>,
    rules: fn(&Received) -> Result<(), String>,
    /// What its reply holds that must come back to it, and go to nobody else.
    pub private: &'static [&'static str],
}

#[rustfmt::skip]
pub const VENDORS: &[Vendor] = &[
    Vendor { name: "gpt-4o", reply: replies::openai, rules: rules::openai, private: &[] },
    Vendor { name: "deepseek-flash", reply: replies::deepseek, rules: rules::deepseek, private: &[r#""reasoning_content":"deep thought""#] },
    Vendor { name: "openai/gpt-oss-120b", reply: replies::groq, rules: rules::groq, private: &[r#""reasoning":"quick thought""#] },
    Vendor { name: "gemini-3-flash", reply: replies::gemini_chat, rules: rules::gemini_chat, private: &["chat-signature"] },
    Vendor { name: "anthropic/claude-opus-5", reply: replies::open_router, rules: rules::chat, private: &[r#""text":"routed thought""#, "routed-signature", "routed-seal"] },
    Vendor { name: "mistral-medium", reply: replies::mistral, rules: rules::mistral, private: &["French thought"] },
    Vendor { name: "hosted-by-vllm", reply: replies::vllm, rules: rules::chat, private: &[replies::LONG_ID] },
    Vendor { name: "openai_resp::gpt-5.3-codex", reply: replies::responses, rules: rules::responses, private: &["openai-seal", r#""phase":"commentary""#] },
    Vendor { name: "anthropic::claude-opus-5", reply: replies::anthropic, rules: rules::anthropic, private: &["claude-signature", "claude-seal"] },
    Vendor { name: "vertex::claude-opus-5", reply: replies::anthropic, rules: rules::anthropic, private: &["claude-signature", "claude-seal"] },
    Vendor { name: "gemini::gemini-3-pro", reply: replies::gemini, rules: rules::gemini, private: &["call-signature", "text-signature"] },
    Vendor { name: "vertex::gemini-3-pro", reply: replies::gemini, rules: rules::gemini, private: &["call-signature", "text-signature"] },
    Vendor { name: "gemini_ix::gemini-3-pro", reply: replies::interactions, rules: rules::interactions, private: &["step-signature"] },
    Vendor { name: "bedrock_api::us.anthropic.claude-opus-5", reply: replies::bedrock, rules: rules::bedrock, private: &["bedrock-signature"] },
    Vendor { name: "cohere::command-a", reply: replies::cohere, rules: rules::cohere, private: &[] },
];

impl Vendor {
    pub fn named(start: &str) -> Self {
        *VENDORS
            .iter()
            .find(|vendor| vendor.name.starts_with(start))
            .unwrap()
    }

    pub async fn start(self) -> Mock {
        Mock::judge(move |request| match (self.rules)(request) {
            Ok(()) => Answer::pieces([&*(self.reply)()]),
            Err(refusal) => Answer::refusal(&refusal),
        })
        .await
    }
}

pub fn question() -> Request {
    let parameters = json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
    Request::from("Time?")
        .with_prompt("Be brief.")
        .with_tool(&ToolSpec::new("clock", "Tells the time.", parameters))
}

/// Adds a reply as it would be read from a checkpoint, a result for its first call and an error for its second.
pub fn continued(mut request: Request, reply: &Message) -> Request {
    request.messages.extend([
        graph_runtime::Value::of(reply).unwrap().parse().unwrap(),
        Message::tool_result(&reply.calls()[0], "noon"),
        Message::tool_error(&reply.calls()[1], "stopped"),
    ]);
    request
}
