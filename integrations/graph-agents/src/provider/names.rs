//! What a model's name tells about the model. The name itself is always sent whole.

/// A name without its version, such as `google/gemini`. The models of a family read each other's reasoning.
pub(super) fn family(model: &str) -> &str {
    let start = model.rfind('/').map_or(0, |slash| slash + 1);
    let end = model[start..].find(|letter: char| letter == '-' || letter.is_ascii_digit());
    end.map_or(model, |end| &model[..start + end])
}

/// The major and minor version that follow `maker` in a name: `(4, 5)` in `claude-haiku-4-5-20251001`.
pub(super) fn version(model: &str, maker: &str) -> Option<(u8, u8)> {
    // A date is too large for a byte, so it ends the version.
    let mut numbers = (model.split_once(maker)?.1.split(['-', '.', '@', ':']))
        .map(|word| word.parse::<u8>().ok())
        .skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

/// Whether this is one of OpenAI's models that it serves best, or only, through its Responses API.
pub(super) fn needs_responses(model: &str) -> bool {
    model.starts_with("gpt")
        && (is_new_gpt(model) || model.contains("codex") || model.contains("pro"))
}

/// Whether this is one of OpenAI's reasoning models, which refuse `max_tokens`.
pub(super) fn is_openai_reasoner(model: &str) -> bool {
    is_new_gpt(model)
        || ["o1", "o3", "o4"]
            .iter()
            .any(|start| model.starts_with(start))
}

fn is_new_gpt(model: &str) -> bool {
    // Azure writes 3.5 as `35`.
    model.starts_with("gpt")
        && version(model, "gpt").is_some_and(|(major, _)| (5..35).contains(&major))
}

/// From version 3 on, Gemini thinks by levels and refuses a call without a signature.
pub(super) fn is_new_gemini(model: &str) -> bool {
    version(model, "gemini") >= Some((3, 0))
}

pub(super) fn is_claude(model: &str) -> bool {
    model.contains("claude")
}

/// At Bedrock, only these take a choice of tool, cache points, and a result's status and images.
pub(super) fn is_claude_or_nova(model: &str) -> bool {
    is_claude(model) || model.contains("amazon.nova")
}
