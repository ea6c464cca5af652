//! Each provider gets as much of a schema as it accepts.
#![expect(dead_code, reason = "only the types' schemas are used")]

use std::collections::BTreeMap;

use graph_agents::{JsonSchema, json};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::mock::{Answer, Mock};
use crate::support::assert_says;

/// The schema that the model `name` is held to, when it is asked for a `T`.
async fn enforced<T: DeserializeOwned + JsonSchema>(name: &str) -> Option<Value> {
    let mock = Mock::start([]).await;
    assert!(mock.model(name).extract::<T>(&(), "Hi").await.is_err());
    let body = mock.received().remove(0).body;
    assert_says(&body, "fits this schema");
    let places = [
        "/response_format/json_schema/schema",
        "/text/format/schema",
        "/output_config/format/schema",
        "/generationConfig/responseJsonSchema",
    ];
    places.iter().find_map(|place| body.pointer(place)).cloned()
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    /// How many.
    count: u32,
    #[schemars(length(min = 2, max = 3))]
    minimum: Vec<char>,
    #[serde(default)]
    size: Option<Size>,
}

#[derive(Deserialize, JsonSchema)]
enum Size {
    Big,
}

#[tokio::test]
async fn limits_that_a_provider_refuses_are_left_out() {
    let letters = json!({ "type": "string" });
    let anthropic = enforced::<Order>("anthropic::m").await.unwrap();
    assert_eq!(
        anthropic["properties"],
        json!({
            "count": { "type": "integer", "description": "How many." },
            "minimum": { "type": "array", "items": letters },
            "size": { "enum": ["Big", null] },
        })
    );
    assert_eq!(anthropic["additionalProperties"], false);

    for name in ["openai::m", "openai_resp::m"] {
        let openai = enforced::<Order>(name).await.unwrap();
        assert_eq!(
            openai["properties"],
            json!({
                "count": { "type": "integer", "description": "How many.", "minimum": 0 },
                "minimum": { "type": "array", "items": letters, "minItems": 2, "maxItems": 3 },
                "size": { "type": ["string", "null"], "enum": ["Big", null] },
            })
        );
        assert_eq!(openai["required"].as_array().unwrap().len(), 3);
    }
    for name in ["m", "gemini::m"] {
        let whole = enforced::<Order>(name).await.unwrap();
        assert_eq!(whole["properties"]["minimum"]["items"]["maxLength"], 1);
    }
}

#[tokio::test]
async fn a_shape_that_a_provider_cannot_enforce_is_only_described() {
    #[derive(Deserialize, JsonSchema)]
    struct Tree {
        branches: Vec<Tree>,
    }
    for name in ["openai::m", "anthropic::m"] {
        assert_eq!(enforced::<BTreeMap<String, u8>>(name).await, None);
        assert_eq!(enforced::<Vec<(u8, String)>>(name).await, None);
        assert_eq!(enforced::<Value>(name).await, None);
    }
    assert_eq!(enforced::<Tree>("anthropic::m").await, None);
    let tree = enforced::<Tree>("openai::m").await.unwrap();
    assert_eq!(
        tree["properties"]["branches"]["items"],
        json!({ "$ref": "#" })
    );
    assert!(enforced::<BTreeMap<String, u8>>("m").await.is_some());
}

#[tokio::test]
async fn a_documented_enum_becomes_a_schema_that_openai_accepts() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Desk {
        /// Money.
        Billing,
        /// Faults.
        Repair { urgent: bool },
    }
    let mock = Mock::start([Answer::text(&[r#"{"value":"Billing"}"#])]).await;
    assert_eq!(
        mock.model("openai::m")
            .extract::<Desk>(&(), "Refund")
            .await
            .unwrap(),
        Desk::Billing
    );
    let schema = &mock.received()[0].body["response_format"]["json_schema"]["schema"];
    assert_eq!(
        (&schema["type"], &schema["additionalProperties"]),
        (&json!("object"), &json!(false))
    );
    let billing = json!({ "description": "Money.", "type": "string", "enum": ["Billing"] });
    assert_eq!(schema["properties"]["value"]["anyOf"][0], billing);
}

#[tokio::test]
async fn any_value_is_described_in_the_one_way_that_llama_cpp_reads() {
    let list = enforced::<Vec<Value>>("m").await.unwrap();
    assert_eq!(
        list["properties"]["value"]["items"],
        json!({ "description": "Any JSON value." })
    );
}
