//! Default addresses are checked here, where no request can be sent to them.

use super::{SERVICES, select};
use crate::provider::address::join;

/// A name, its key's variable and its URL, for every prefix that has been released with a fixed address.
const RELEASED: &str = "
    aihubmix::m AIHUBMIX_API_KEY https://aihubmix.com/v1/chat/completions
    aliyun::m ALIYUN_API_KEY https://dashscope.aliyuncs.com/compatible-mode/v1/chat/completions
    anthropic::m ANTHROPIC_API_KEY https://api.anthropic.com/v1/messages
    api_route::m API_ROUTE_API_KEY https://global.api-route.com/v1/chat/completions
    atlascloud::m ATLASCLOUD_API_KEY https://api.atlascloud.ai/v1/chat/completions
    baidu-coding-anthropic::m BAIDU_API_KEY https://qianfan.baidubce.com/anthropic/coding/messages
    baidu-coding-openai::m BAIDU_API_KEY https://qianfan.baidubce.com/v2/coding/chat/completions
    baidu::m BAIDU_API_KEY https://qianfan.baidubce.com/v2/chat/completions
    bedrock_api::nova-v1:0 BEDROCK_API_KEY https://bedrock-runtime.us-east-1.amazonaws.com/model/nova-v1%3A0/converse-stream
    bigmodel::m BIGMODEL_API_KEY https://open.bigmodel.cn/api/paas/v4/chat/completions
    cloudgpu::m CLOUDGPU_API_KEY https://cloudgpu.app/v1/chat/completions
    cohere::m COHERE_API_KEY https://api.cohere.com/v1/chat
    deepseek::m DEEPSEEK_API_KEY https://api.deepseek.com/v1/chat/completions
    fireworks::m FIREWORKS_API_KEY https://api.fireworks.ai/inference/v1/chat/completions
    gemini::m GEMINI_API_KEY https://generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent?alt=sse
    gemini_ix::m GEMINI_API_KEY https://generativelanguage.googleapis.com/v1beta/interactions
    github_copilot::m GITHUB_TOKEN https://models.github.ai/inference/chat/completions
    groq::m GROQ_API_KEY https://api.groq.com/openai/v1/chat/completions
    heabsy::m HEABSY_API_KEY https://api.heabsy.com/v1/chat/completions
    kimi::m KIMI_API_KEY https://api.moonshot.ai/v1/chat/completions
    mimo::m MIMO_API_KEY https://api.mimo.com/openai/v1/chat/completions
    minimax::m MINIMAX_API_KEY https://api.minimax.io/anthropic/v1/messages
    mistral::m MISTRAL_API_KEY https://api.mistral.ai/v1/chat/completions
    moonshot::m MOONSHOT_API_KEY https://api.moonshot.cn/v1/chat/completions
    nebius::m NEBIUS_API_KEY https://api.studio.nebius.ai/v1/chat/completions
    ollama::m - http://localhost:11434/v1/chat/completions
    ollama_cloud::m OLLAMA_API_KEY https://ollama.com/v1/chat/completions
    omlx::m OMLX_API_KEY http://127.0.0.1:8000/v1/chat/completions
    open_router::m OPEN_ROUTER_API_KEY https://openrouter.ai/api/v1/chat/completions
    openai::gpt-5 OPENAI_API_KEY https://api.openai.com/v1/chat/completions
    openai_resp::m OPENAI_API_KEY https://api.openai.com/v1/responses
    opencode_go::MiniMax-m OPENCODE_GO_API_KEY https://opencode.ai/zen/go/v1/messages
    opencode_go::m OPENCODE_GO_API_KEY https://opencode.ai/zen/go/v1/chat/completions
    qwen_cloud::m QWEN_CLOUD_API_KEY https://dashscope-intl.aliyuncs.com/compatible-mode/v1/chat/completions
    requesty::m REQUESTY_API_KEY https://router.requesty.ai/v1/chat/completions
    runcrate::m RUNCRATE_API_KEY https://api.runcrate.ai/v1/chat/completions
    together::m TOGETHER_API_KEY https://api.together.xyz/v1/chat/completions
    xai::m XAI_API_KEY https://api.x.ai/v1/chat/completions
    zai::m ZAI_API_KEY https://api.z.ai/api/paas/v4/chat/completions
    zai_coding::m ZAI_API_KEY https://api.z.ai/api/coding/paas/v4/chat/completions
";

fn url(name: &str, environment: &[(&str, &str)]) -> String {
    let variable = |wanted: &str| {
        let found = environment.iter().find(|(name, _)| *name == wanted);
        Ok(found.map(|(_, value)| (*value).to_owned()))
    };
    let (service, model) = select(name, false).unwrap();
    match service.address.resolve(None, &variable) {
        Ok(base) => join(&base, &service.wire.route(&model)).into(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn every_released_prefix_keeps_its_address_and_its_variable() {
    for line in RELEASED.trim().lines() {
        let name = line.split_whitespace().next().unwrap();
        let variable = select(name, false).unwrap().0.key_variable.unwrap_or("-");
        assert_eq!(format!("{name} {variable} {}", url(name, &[])), line.trim());
    }
}

#[test]
fn the_users_url_replaces_every_address() {
    let given = "http://127.0.0.1:1/v1/";
    for service in SERVICES {
        let base = service
            .address
            .resolve(given.parse().ok(), &|_| Ok(Some("other".into())));
        assert_eq!(base.unwrap().as_str(), given);
    }
}

#[test]
fn some_addresses_come_from_the_environment() {
    let project = ("VERTEX_PROJECT_ID", "p");
    assert_eq!(
        url("vertex::gemini-m", &[project]),
        "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google/models/gemini-m:streamGenerateContent?alt=sse"
    );
    assert_eq!(
        url(
            "vertex::claude-m@1",
            &[project, ("VERTEX_LOCATION", "us-east5")]
        ),
        "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-m@1:streamRawPredict"
    );
    for (name, variable, value, expected) in [
        (
            "bedrock_api::m",
            "AWS_DEFAULT_REGION",
            "eu-west-1",
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse-stream",
        ),
        (
            "bedrock_api::m",
            "AWS_REGION",
            "other.invalid/",
            "AWS_REGION is not the name of a region",
        ),
        (
            "azure::m",
            "AZURE_OPENAI_ENDPOINT",
            "https://r.invalid",
            "https://r.invalid/openai/v1/chat/completions",
        ),
        (
            "omlx::m",
            "OMLX_ENDPOINT",
            "http://r.invalid/v1",
            "http://r.invalid/v1/chat/completions",
        ),
        (
            "genai_7::m",
            "GENAI_7_ENDPOINT",
            "http://r.invalid/v1",
            "http://r.invalid/v1/chat/completions",
        ),
        (
            "genai_7::m",
            "GENAI_1_ENDPOINT",
            "http://r.invalid/v1",
            "it needs a URL: set GENAI_7_ENDPOINT",
        ),
    ] {
        assert_eq!(url(name, &[(variable, value)]), expected);
    }
}

#[test]
fn a_plain_name_selects_its_maker() {
    for (prefix, names) in [
        (
            "openai",
            "gpt-4o gpt-4.1-mini gpt-3.5-turbo o3-pro chatgpt-4o-latest codex-mini-latest",
        ),
        (
            "openai_resp",
            "gpt-5 gpt-5.1-codex-max gpt-6-mini gpt-5-2025-08-07",
        ),
        ("anthropic", "claude-sonnet-4-6"),
        ("gemini", "gemini-2.5-flash"),
        ("gemini_ix", "gemini-4-argon"),
        ("fireworks", "accounts/fireworks/models/m"),
        ("kimi", "kimi-k2"),
        ("mimo", "mimo-v2"),
        ("cohere", "command-r"),
        ("xai", "grok-4"),
        ("zai", "glm-5"),
        ("deepseek", "deepseek-chat"),
        ("moonshot", "moonshot-v1-8k"),
        ("minimax", "MiniMax-M2 minimax-m2"),
        ("omlx", "omlx-m"),
        ("ollama", "llama3.2 gpt-oss:20b mistral-medium"),
    ] {
        for name in names.split(' ') {
            let (service, model) = select(name, false).unwrap();
            assert_eq!((service.prefix, &*model), (prefix, name));
        }
    }
}
