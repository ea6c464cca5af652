//! The providers that a model's name can select.

#[cfg(test)]
mod tests;

use super::address::Address;
use super::names;
use super::quirks::{Quirk, Quirks};
use super::wire::Wire;
use crate::model::ModelError;

#[derive(Clone, Copy)]
pub(super) struct Service {
    pub prefix: &'static str,
    /// The name that is stored with its reasoning.
    pub label: &'static str,
    pub wire: Wire,
    pub address: Address,
    pub key_variable: Option<&'static str>,
    pub quirks: Quirks,
    /// A header that it wants with every request.
    pub header: Option<(&'static str, &'static str)>,
}

/// A server that is known only by its URL.
const COMPATIBLE: Service = Service {
    prefix: "",
    label: "openai",
    wire: Wire::Chat,
    address: Address::Given,
    key_variable: None,
    quirks: Quirks::NONE.with(Quirk::MayOmitReason),
    header: None,
};

const GOOGLE: &str = "https://generativelanguage.googleapis.com/v1beta/";
const OPENAI: &str = "https://api.openai.com/v1/";

#[rustfmt::skip]
const SERVICES: &[Service] = &[
    chat("openai", OPENAI, "OPENAI_API_KEY").with(Quirk::MayOmitReason),
    chat("openai_resp", OPENAI, "OPENAI_API_KEY").speaking(Wire::Responses),
    chat("anthropic", "https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY").speaking(Wire::Anthropic),
    chat("gemini", GOOGLE, "GEMINI_API_KEY").speaking(Wire::Gemini),
    chat("gemini_ix", GOOGLE, "GEMINI_API_KEY").speaking(Wire::Interactions),
    hosted("azure", Address::Azure, "AZURE_OPENAI_API_KEY"),
    hosted("bedrock_api", Address::Bedrock, "BEDROCK_API_KEY").speaking(Wire::Bedrock),
    hosted("vertex", Address::Vertex, "VERTEX_API_KEY").speaking(Wire::VertexGemini),
    Service { prefix: "ollama", address: Address::Ollama("http://localhost:11434"), ..COMPATIBLE },
    Service { prefix: "ollama_cloud", address: Address::Ollama("https://ollama.com"), key_variable: Some("OLLAMA_API_KEY"), ..COMPATIBLE },
    hosted("omlx", Address::Omlx, "OMLX_API_KEY"),
    chat("aihubmix", "https://aihubmix.com/v1/", "AIHUBMIX_API_KEY"),
    chat("aliyun", "https://dashscope.aliyuncs.com/compatible-mode/v1/", "ALIYUN_API_KEY"),
    chat("api_route", "https://global.api-route.com/v1/", "API_ROUTE_API_KEY"),
    chat("atlascloud", "https://api.atlascloud.ai/v1/", "ATLASCLOUD_API_KEY"),
    chat("baidu", "https://qianfan.baidubce.com/v2/", "BAIDU_API_KEY"),
    chat("baidu-coding-openai", "https://qianfan.baidubce.com/v2/coding/", "BAIDU_API_KEY").labelled("baidu"),
    chat("baidu-coding-anthropic", "https://qianfan.baidubce.com/anthropic/coding/", "BAIDU_API_KEY").labelled("baidu").speaking(Wire::Anthropic),
    chat("bigmodel", "https://open.bigmodel.cn/api/paas/v4/", "BIGMODEL_API_KEY"),
    chat("cloudgpu", "https://cloudgpu.app/v1/", "CLOUDGPU_API_KEY"),
    chat("cohere", "https://api.cohere.com/v1/", "COHERE_API_KEY").speaking(Wire::Cohere),
    chat("deepseek", "https://api.deepseek.com/v1/", "DEEPSEEK_API_KEY").with(Quirk::JsonMode).with(Quirk::WantsReasoning).with(Quirk::ThinkingSwitch),
    chat("fireworks", "https://api.fireworks.ai/inference/v1/", "FIREWORKS_API_KEY"),
    Service { header: Some(("accept", "application/vnd.github+json")), ..chat("github_copilot", "https://models.github.ai/inference/", "GITHUB_TOKEN") },
    chat("groq", "https://api.groq.com/openai/v1/", "GROQ_API_KEY").with(Quirk::NoReasoningContent),
    chat("heabsy", "https://api.heabsy.com/v1/", "HEABSY_API_KEY"),
    chat("kimi", "https://api.moonshot.ai/v1/", "KIMI_API_KEY"),
    chat("mimo", "https://api.mimo.com/openai/v1/", "MIMO_API_KEY"),
    chat("minimax", "https://api.minimax.io/anthropic/v1/", "MINIMAX_API_KEY").speaking(Wire::Anthropic).with(Quirk::WantsReasoning),
    chat("mistral", "https://api.mistral.ai/v1/", "MISTRAL_API_KEY").with(Quirk::Mistral).with(Quirk::NineCharacterIds).with(Quirk::ReplyAfterResults),
    chat("moonshot", "https://api.moonshot.cn/v1/", "MOONSHOT_API_KEY"),
    chat("nebius", "https://api.studio.nebius.ai/v1/", "NEBIUS_API_KEY"),
    chat("open_router", "https://openrouter.ai/api/v1/", "OPEN_ROUTER_API_KEY"),
    chat("opencode_go", "https://opencode.ai/zen/go/v1/", "OPENCODE_GO_API_KEY"),
    chat("qwen_cloud", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1/", "QWEN_CLOUD_API_KEY"),
    chat("requesty", "https://router.requesty.ai/v1/", "REQUESTY_API_KEY"),
    chat("runcrate", "https://api.runcrate.ai/v1/", "RUNCRATE_API_KEY"),
    chat("together", "https://api.together.xyz/v1/", "TOGETHER_API_KEY"),
    chat("xai", "https://api.x.ai/v1/", "XAI_API_KEY"),
    chat("zai", "https://api.z.ai/api/paas/v4/", "ZAI_API_KEY"),
    chat("zai_coding", "https://api.z.ai/api/coding/paas/v4/", "ZAI_API_KEY").labelled("zai"),
];

const fn chat(prefix: &'static str, url: &'static str, key_variable: &'static str) -> Service {
    hosted(prefix, Address::Fixed(url), key_variable)
}

const fn hosted(prefix: &'static str, address: Address, key_variable: &'static str) -> Service {
    Service {
        prefix,
        label: prefix,
        address,
        key_variable: Some(key_variable),
        quirks: Quirks::NONE.with(Quirk::StrictSchema),
        ..COMPATIBLE
    }
}

impl Service {
    const fn speaking(self, wire: Wire) -> Self {
        Self { wire, ..self }
    }

    const fn labelled(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    pub const fn with(self, quirk: Quirk) -> Self {
        Self {
            quirks: self.quirks.with(quirk),
            ..self
        }
    }
}

/// The service that `name` selects, and the name by which that service knows the model.
pub(super) fn select(name: &str, has_url: bool) -> Result<(Service, String), ModelError> {
    let (service, model) = match name.split_once("::") {
        Some((prefix, model)) => (with_prefix(prefix)?, model),
        None if has_url => (COMPATIBLE, name),
        None => (with_prefix(usual_prefix(name))?, name),
    };
    if model.trim().is_empty() {
        return Err(ModelError::setup("the model's name is empty"));
    }
    let mut service = match service.prefix {
        "vertex" if model.starts_with("claude") => {
            service.speaking(Wire::VertexClaude).with(Quirk::NoFormat)
        }
        "opencode_go" if model.to_lowercase().starts_with("minimax-") => service
            .speaking(Wire::Anthropic)
            .with(Quirk::NoFormat)
            .with(Quirk::WantsReasoning),
        "fireworks" if !model.contains('/') => {
            return Ok((service, format!("accounts/fireworks/models/{model}")));
        }
        "" if model.starts_with("deepseek-") && !model.contains("r1") => {
            service.with(Quirk::WantsReasoning)
        }
        _ => service,
    };
    if names::is_openai_reasoner(model) {
        service = service.with(Quirk::NewTokenLimit);
    }
    // A gateway, which puts the maker before the name, deals with signatures in its own way.
    if names::is_new_gemini(model) && (service.wire != Wire::Chat || model.starts_with("gemini")) {
        service = service.with(Quirk::WantsSignature);
    }
    Ok((service, model.to_owned()))
}

fn with_prefix(prefix: &str) -> Result<Service, ModelError> {
    if let Some(number) = prefix
        .strip_prefix("genai_")
        .and_then(|number| number.parse().ok())
    {
        return Ok(Service {
            key_variable: None,
            ..hosted("custom", Address::Numbered(number), "")
        });
    }
    let found = SERVICES.iter().find(|service| service.prefix == prefix);
    found.copied().ok_or_else(|| {
        let known: Vec<_> = SERVICES.iter().map(|service| service.prefix).collect();
        ModelError::setup(format!(
            "`{prefix}` is not a provider; these are: {}",
            known.join(", ")
        ))
    })
}

/// The provider of a model that has neither a prefix nor a URL.
fn usual_prefix(model: &str) -> &'static str {
    let starts = |starts: &[&str]| starts.iter().any(|start| model.starts_with(start));
    match model {
        _ if starts(&["gpt-oss"]) => "ollama",
        _ if names::needs_responses(model) => "openai_resp",
        _ if starts(&[
            "gpt",
            "o1",
            "o3",
            "o4",
            "chatgpt",
            "codex",
            "text-embedding",
        ]) =>
        {
            "openai"
        }
        _ if starts(&["gemini-4-argon"]) => "gemini_ix",
        _ if starts(&["gemini"]) => "gemini",
        _ if starts(&["claude"]) => "anthropic",
        _ if model.contains("fireworks") => "fireworks",
        _ if starts(&["kimi-"]) => "kimi",
        _ if starts(&["mimo-"]) => "mimo",
        _ if starts(&["command", "embed-"]) => "cohere",
        _ if starts(&["grok"]) => "xai",
        _ if starts(&["glm"]) => "zai",
        _ if starts(&["deepseek-"]) => "deepseek",
        _ if starts(&["moonshot-"]) => "moonshot",
        _ if starts(&["MiniMax-", "minimax-"]) => "minimax",
        _ if starts(&["omlx-"]) => "omlx",
        _ => "ollama",
    }
}
