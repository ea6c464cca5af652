use std::collections::HashMap;

use graph_agents::{Tool, ToolCall, ToolContext, json, tool};
use serde_json::Value;

use crate::support::assert_says;

/// Looks up prices.
///
/// In pence.
#[tool]
async fn prices(
    list: &HashMap<String, u32>,
    /// What to price.
    items: &[String],
    r#type: Option<String>,
    #[serde(default)] discount: u32,
) -> Result<Vec<u32>, String> {
    let price = |item| {
        list.get(item)
            .map(|price| price - discount)
            .ok_or(format!("no {item}, {type:?}"))
    };
    items.iter().map(price).collect()
}

/// Repeats.
#[tool]
async fn echo(echo: &str, ctx: &ToolContext<'_>) -> String {
    format!("{echo} from {}", ctx.tool_call().name())
}

/// Does nothing.
#[tool]
async fn idle() {}

fn shop() -> Tool {
    prices::tool(HashMap::from([("tea".to_owned(), 30)]))
}

async fn run(tool: &Tool, arguments: Value) -> Result<String, String> {
    let call = ToolCall::new(&tool.spec().name, arguments);
    let output = tool
        .run(&ToolContext::new(&graph_runtime::Context::new(()), &call))
        .await;
    output
        .map(|output| output.text().to_owned())
        .map_err(|error| error.to_string())
}

#[test]
fn the_spec_comes_from_the_signature_and_the_docs() {
    assert_eq!(
        json!(shop().spec()),
        json!({
            "name": "prices",
            "description": "Looks up prices.\n\nIn pence.",
            "parameters": {
                "type": "object",
                "properties": {
                    "items": { "description": "What to price.", "type": "array", "items": { "type": "string" } },
                    "type": { "type": ["string", "null"] },
                    "discount": { "type": "integer", "format": "uint32", "minimum": 0, "default": 0 },
                },
                "required": ["items"],
                "additionalProperties": false,
            },
        })
    );
    assert_eq!(idle::tool().spec().parameters["properties"], json!({}));
}

#[tokio::test]
async fn results_are_text_or_json_and_the_function_stays_callable() {
    assert_eq!(
        run(&shop(), json!({ "items": ["tea"], "discount": 5 }))
            .await
            .unwrap(),
        "[25]"
    );
    assert_eq!(
        run(&shop(), json!({ "items": ["gin"] })).await.unwrap_err(),
        "no gin, None"
    );
    assert_eq!(
        run(&echo::tool(), json!({ "echo": "\"hi\"" }))
            .await
            .unwrap(),
        "\"hi\" from echo"
    );
    for nothing in [json!({}), json!(null), json!("")] {
        assert_eq!(run(&idle::tool(), nothing).await.unwrap(), "null");
    }
    assert_eq!(prices(&HashMap::new(), &[], None, 0).await, Ok(vec![]));
}

#[tokio::test]
async fn bad_arguments_are_explained() {
    let deep = (0..100).fold(json!(1), |inner, _| json!({ "items": inner }));
    for (arguments, fault) in [
        (json!({}), "missing field `items`"),
        (
            json!({ "items": ["tea", 4] }),
            "items[1]: invalid type: integer `4`, expected a string",
        ),
        (
            json!({ "items": [], "discont": 1 }),
            "unknown field `discont`",
        ),
        (json!([["tea"]]), "not a JSON object"),
        (json!("{\"items\": ["), "not JSON (EOF while parsing a list"),
        (deep, "at most 32 levels"),
    ] {
        assert_says(run(&shop(), arguments).await.unwrap_err(), fault);
    }
}
