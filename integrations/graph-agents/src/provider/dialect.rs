//! The ways in which providers differ, where genai does not hide them.

use std::collections::{HashMap, HashSet};

use genai::adapter::AdapterKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Chat completions, at OpenAI or another hosted service.
    OpenAi,
    /// OpenAI's newer protocol, which its newer models are asked in.
    Responses,
    Anthropic,
    Gemini,
    /// Chat completions, at Ollama or a server known only by its URL.
    Compatible,
}

impl Dialect {
    pub fn of(kind: AdapterKind) -> Self {
        match kind {
            AdapterKind::OpenAIResp => Self::Responses,
            AdapterKind::Anthropic | AdapterKind::MiniMax => Self::Anthropic,
            AdapterKind::Gemini | AdapterKind::GeminiIx => Self::Gemini,
            _ => Self::OpenAi,
        }
    }

    /// genai would put the provider's own tool in the place of ours.
    fn reserves(self, tool: &str) -> bool {
        let names: &[&str] = match self {
            Self::Anthropic | Self::Responses => &["web_search"],
            Self::Gemini => &[
                "googleSearch",
                "googleSearchRetrieval",
                "codeExecution",
                "urlContext",
            ],
            Self::OpenAi | Self::Compatible => &[],
        };
        names.contains(&tool.trim_end_matches('_'))
    }

    /// The name under which the provider knows a tool.
    pub fn tool_name(self, own: &str) -> String {
        format!("{own}{}", if self.reserves(own) { "_" } else { "" })
    }

    /// The reverse of [`tool_name`](Self::tool_name).
    pub fn own_tool_name(self, sent: &str) -> &str {
        let own = sent.strip_suffix('_').filter(|own| self.reserves(own));
        own.unwrap_or(sent)
    }
}

/// The ids of a conversation's calls, as they are sent. Another provider may have written them, or
/// a server that starts from the same id in every reply.
pub(super) struct CallIds<'a> {
    dialect: Dialect,
    latest: HashMap<&'a str, String>,
    sent: HashSet<String>,
}

impl<'a> CallIds<'a> {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            latest: HashMap::new(),
            sent: HashSet::new(),
        }
    }

    pub fn of_call(&mut self, own: &'a str) -> String {
        let mut id = own.to_owned();
        let mut number = self.sent.len();
        while !self.is_accepted(&id) {
            number += 1;
            id = format!("call_{number}");
        }
        self.sent.insert(id.clone());
        self.latest.insert(own, id.clone());
        id
    }

    pub fn of_result(&self, own: &str) -> String {
        self.latest.get(own).map_or(own, String::as_str).to_owned()
    }

    fn is_accepted(&self, id: &str) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        match self.dialect {
            Dialect::Anthropic => {
                !id.is_empty() && id.bytes().all(is_plain) && !self.sent.contains(id)
            }
            Dialect::Responses => !id.is_empty() && !self.sent.contains(id),
            // Some models read meaning into their own ids.
            Dialect::OpenAi | Dialect::Gemini | Dialect::Compatible => true,
        }
    }
}
