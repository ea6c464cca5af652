use graph_agents::{Message, Request, Role, ToolCall, json, testing::ScriptedModel};

/// Understands "remember FACT", "refund ORDER AMOUNT", "return ITEM" and "call TOOL JSON". It takes
/// anything else as a question about the customer.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| match request.messages.last() {
        _ if request.prompt().contains("returns policy") => advise(request),
        _ if request.tools.is_empty() => Message::assistant("The customer has asked for help."),
        Some(last) if last.role() == Role::Tool => Message::assistant(last.text()),
        Some(last) if !last.files().is_empty() => {
            Message::assistant(format!("I have your {}.", last.files()[0].media_type()))
        }
        _ => Message::assistant("").with_call(choose_tool(request.last_text())),
    })
}

fn choose_tool(text: &str) -> ToolCall {
    let (verb, rest) = text.split_once(' ').unwrap_or((text, ""));
    match &*verb.trim_end_matches(':').to_lowercase() {
        "remember" => ToolCall::new("remember", json!({ "text": rest })),
        "refund" => {
            let numbers = rest.split(|c: char| !c.is_ascii_digit());
            let mut numbers = numbers.filter_map(|digits| digits.parse::<u32>().ok());
            let (order, amount) = (numbers.next().unwrap_or(1), numbers.next().unwrap_or(10));
            let arguments = json!({ "order": order.to_string(), "amount": amount });
            ToolCall::new("refund", arguments)
        }
        "return" => ToolCall::new("adviser", json!({ "task": rest })),
        "call" => {
            let (tool, arguments) = rest.split_once(' ').unwrap_or((rest, "{}"));
            let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            ToolCall::new(tool, arguments)
        }
        _ => ToolCall::new("recall", json!({ "query": text })),
    }
}

fn advise(request: &Request) -> Message {
    let may_return = !request.last_text().contains("food");
    let reason = "Anything but food may be returned.";
    Message::assistant(json!({ "may_return": may_return, "reason": reason }).to_string())
}
