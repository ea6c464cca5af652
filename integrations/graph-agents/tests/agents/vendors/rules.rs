//! What each provider refuses.

use std::collections::HashSet;

use serde_json::Value;

use super::files;
use crate::mock::Received;

pub type Verdict = Result<(), String>;

pub fn require(holds: bool, refusal: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| refusal.to_owned())
}

pub fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

/// `known` is separated by spaces.
pub fn only_fields(json: &Value, known: &str) -> Verdict {
    let mut fields = json.as_object().unwrap().keys();
    let stranger = fields.find(|field| !known.split(' ').any(|name| name == *field));
    stranger.map_or(Ok(()), |field| {
        Err(format!("property '{field}' is unsupported"))
    })
}

/// The values at `pointer` in those of `items` that have one.
pub fn each<'a>(items: impl IntoIterator<Item = &'a Value>, pointer: &str) -> Vec<&'a Value> {
    items
        .into_iter()
        .filter_map(|item| item.pointer(pointer))
        .collect()
}

fn are_plain_and_distinct(ids: &[&Value]) -> bool {
    let is_plain = |id: &str| {
        (1..=64).contains(&id.len())
            && id
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    ids.iter().all(|id| is_plain(text(id))) && HashSet::<&&Value>::from_iter(ids).len() == ids.len()
}

fn replies(request: &Received) -> impl Iterator<Item = &Value> {
    list(&request.body["messages"])
        .iter()
        .filter(|message| message["role"] == "assistant")
}

fn chat_calls(request: &Received) -> impl Iterator<Item = &Value> {
    replies(request).flat_map(|reply| list(&reply["tool_calls"]))
}

pub fn chat(request: &Received) -> Verdict {
    files::chat(request, &["image_url", "file", "document_url"])?;
    require(
        request.head.starts_with("POST /v1/chat/completions "),
        "no such route",
    )?;
    let (calls, results) = (
        each(chat_calls(request), "/id"),
        each(list(&request.body["messages"]), "/tool_call_id"),
    );
    require(
        calls == results && !calls.contains(&&"".into()),
        "each call must be followed by its result",
    )?;
    require(
        chat_calls(request).all(|call| call["function"]["arguments"].is_string()),
        "arguments must be a string",
    )
}

pub fn openai(request: &Received) -> Verdict {
    files::chat(request, &["image_url", "file"])?;
    chat(request)?;
    replies(request).try_for_each(|reply| only_fields(reply, "role content tool_calls"))?;
    chat_calls(request).try_for_each(|call| only_fields(call, "id type function"))?;
    require(
        chat_calls(request).all(|call| text(&call["id"]).len() <= 40),
        "Expected a string with maximum length 40",
    )
}

pub fn deepseek(request: &Received) -> Verdict {
    chat(request)?;
    require(
        request.body["response_format"]["type"] != "json_schema",
        "This response_format type is unavailable now",
    )?;
    require(
        request.body["tools"].is_null()
            || replies(request).all(|reply| reply["reasoning_content"].is_string()),
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
    )
}

pub fn groq(request: &Received) -> Verdict {
    files::chat(request, &["image_url"])?;
    chat(request)?;
    replies(request).try_for_each(|reply| only_fields(reply, "role content tool_calls reasoning"))
}

pub fn gemini_chat(request: &Received) -> Verdict {
    chat(request)?;
    let firsts = each(replies(request), "/tool_calls/0");
    let signed = each(
        firsts.iter().copied(),
        "/extra_content/google/thought_signature",
    );
    require(
        signed.len() == firsts.len(),
        "Function call is missing a thought_signature in functionCall parts.",
    )
}

pub fn mistral(request: &Received) -> Verdict {
    files::chat(request, &["image_url", "document_url"])?;
    let roles = each(list(&request.body["messages"]), "/role");
    require(
        roles
            .windows(2)
            .all(|pair| pair[0] != "tool" || pair[1] != "user"),
        "Unexpected role 'user' after role 'tool'",
    )?;
    chat(request)?;
    replies(request).try_for_each(|reply| only_fields(reply, "role content tool_calls"))?;
    let is_fit = |id: &str| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
    require(
        chat_calls(request).all(|call| is_fit(text(&call["id"]))),
        "Tool call id must be a-z, A-Z, 0-9, with a length of 9.",
    )
}

pub fn responses(request: &Received) -> Verdict {
    files::responses(request)?;
    only_fields(
        &request.body,
        "model store stream include reasoning tools tool_choice input text temperature top_p max_output_tokens",
    )?;
    let input = list(&request.body["input"]);
    let of_type = |kind: &'static str| input.iter().filter(move |item| item["type"] == kind);
    let calls = each(of_type("function_call"), "/call_id");
    require(
        calls == each(of_type("function_call_output"), "/call_id"),
        "No tool output found for function call",
    )?;
    require(are_plain_and_distinct(&calls), "Invalid 'call_id'")?;
    for (at, item) in input
        .iter()
        .enumerate()
        .filter(|(_, item)| item["type"] == "reasoning")
    {
        only_fields(item, "type id summary content encrypted_content")?;
        require(
            item["summary"].is_array(),
            "Missing required parameter: 'summary'",
        )?;
        require(
            item["encrypted_content"] == "openai-seal",
            "The encrypted content could not be verified.",
        )?;
        let is_followed = input.get(at + 1).is_some_and(|next| next["id"].is_string());
        require(
            item["id"].is_null() || is_followed,
            "Item was provided without its required following item.",
        )?;
    }
    Ok(())
}

pub fn anthropic(request: &Received) -> Verdict {
    files::anthropic(request)?;
    let body = &request.body;
    let is_versioned = if request.head.contains(":streamRawPredict ") {
        body["anthropic_version"].is_string()
            && body["model"].is_null()
            && request.head.contains("authorization: Bearer ")
    } else {
        request.head.contains("anthropic-version: ") && request.head.contains("x-api-key: ")
    };
    require(
        is_versioned && body["max_tokens"].is_u64(),
        "a required field is missing",
    )?;
    let messages = list(&body["messages"]);
    let blocks = || {
        messages
            .iter()
            .flat_map(|message| list(&message["content"]))
    };
    require(
        each(blocks(), "/text")
            .iter()
            .all(|said| !text(said).trim().is_empty()),
        "text blocks must not be blank",
    )?;
    require(
        are_plain_and_distinct(&each(blocks(), "/id")),
        "`tool_use` ids must be unique",
    )?;
    for pair in messages.windows(2) {
        let (calls, results) = (
            each(list(&pair[0]["content"]), "/id"),
            each(list(&pair[1]["content"]), "/tool_use_id"),
        );
        require(
            calls == results,
            "`tool_use` ids were found without `tool_result` blocks immediately after",
        )?;
    }
    let is_signed =
        |block: &Value| block["signature"] == "claude-signature" && block["thinking"] == "Hm.";
    require(
        blocks()
            .filter(|block| block["type"] == "thinking")
            .all(is_signed),
        "Invalid `signature` in `thinking` block",
    )
}

pub fn gemini(request: &Received) -> Verdict {
    files::gemini(request)?;
    only_fields(
        &request.body,
        "systemInstruction tools toolConfig contents generationConfig",
    )?;
    for pair in list(&request.body["contents"]).windows(2) {
        let [first, second] = [0, 1].map(|at| list(&pair[at]["parts"]));
        require(
            each(first, "/functionCall/name") == each(second, "/functionResponse/name"),
            "the number of function response parts must be that of function call parts",
        )?;
        let call = first.iter().find(|part| part["functionCall"].is_object());
        let is_signed = |part: &Value| {
            ["call-signature", "skip_thought_signature_validator"]
                .contains(&text(&part["thoughtSignature"]))
        };
        require(
            call.is_none_or(is_signed),
            "Function call is missing a thought_signature in functionCall parts.",
        )?;
    }
    Ok(())
}

pub fn interactions(request: &Received) -> Verdict {
    files::interactions(request)?;
    let steps = list(&request.body["input"]);
    require(
        each(steps, "/id") == each(steps, "/call_id"),
        "each call must have a result",
    )?;
    let mut replies =
        steps.split(|step| step["type"] == "function_result" || step["type"] == "user_input");
    let has = |reply: &[Value], kind: &str| reply.iter().any(|step| step["type"] == kind);
    require(
        replies.all(|reply| has(reply, "thought") || !has(reply, "function_call")),
        "a call must follow a thought",
    )
}

pub fn bedrock(request: &Received) -> Verdict {
    files::bedrock(request)?;
    let messages = list(&request.body["messages"]);
    require(
        messages
            .windows(2)
            .all(|pair| pair[0]["role"] != pair[1]["role"]),
        "A conversation must alternate between user and assistant roles.",
    )?;
    let blocks = || {
        messages
            .iter()
            .flat_map(|message| list(&message["content"]))
    };
    let calls = each(blocks(), "/toolUse/toolUseId");
    require(
        calls == each(blocks(), "/toolResult/toolUseId") && are_plain_and_distinct(&calls),
        "Invalid toolUseId",
    )?;
    require(
        calls.is_empty() || request.body["toolConfig"].is_object(),
        "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
    )
}

pub fn cohere(request: &Received) -> Verdict {
    let body = &request.body;
    require(
        (body["message"] == "") == body["tool_results"].is_array(),
        "give either a message or tool results",
    )?;
    require(
        each(list(&body["tools"]), "/parameter_definitions/city/type") == [&Value::from("str")],
        "invalid tool",
    )?;
    require(
        list(&body["tool_results"]).iter().all(|result| {
            result["outputs"][0].is_object() && result["call"]["parameters"]["city"].is_string()
        }),
        "invalid tool result",
    )
}
