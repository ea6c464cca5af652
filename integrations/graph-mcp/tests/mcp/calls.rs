//! Lists and calls, over both transports.

use std::time::Duration;

use graph_agents::testing::ScriptedModel;
use graph_agents::{Agent, Message, ReAct, Tool, ToolCall, json, tool};
use graph_mcp::Server;
use graph_runtime::EventKind;
use graph_runtime::prelude::*;

use crate::support::{assert_says, both, call, command_line, tools};

/// An agent that makes these calls, and then answers.
fn agent(tools: &[Tool], calls: impl IntoIterator<Item = ToolCall>) -> Agent {
    let calls = calls
        .into_iter()
        .fold(Message::assistant(""), Message::with_call);
    let agent = Agent::new(
        "clerk",
        ScriptedModel::new([calls, Message::assistant("Done.")]),
    );
    tools.iter().cloned().fold(agent, Agent::tool)
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn an_agent_gets_text_files_data_and_errors() {
    let (servers, _http) = both().await;
    for server in servers {
        let tools = tools(&server.connect().await.unwrap());
        assert_eq!(tools[0].spec().description, "Adds two numbers.");
        assert_eq!(tools[0].spec().parameters["required"], json!(["a", "b"]));
        let calls = [
            ("add", json!({ "a": 2, "b": 3 })),
            ("picture", json!(null)),
            ("bundle", json!({})),
            ("stock", json!({})),
            ("shop_orders_find", json!({ "id": 7 })),
            ("fail", json!({})),
            ("fail", json!({ "protocol": true })),
            ("add", json!({ "a": "two" })),
            ("add", json!([2, 3])),
        ];
        let agent = agent(
            &tools,
            calls.map(|(name, arguments)| ToolCall::new(name, arguments)),
        );
        let (chat, _) = ReAct.with(agent).invoke("Go.".into()).await.unwrap();
        let [sum, picture, bundle, stock, order, errors @ ..] = &chat.messages[2..11] else {
            unreachable!()
        };
        assert_eq!(sum.text(), "5");
        assert_eq!(
            picture.to_string(),
            "picture: A red dot. [image/png, 70 bytes]"
        );
        assert_eq!(
            bundle.to_string(),
            "bundle: [shop://note]\nFragile.\n[terms](shop://terms)\n\
             [audio/wav, left out: a result cannot hold audio]\n\
             [image/svg+xml, left out: the file's content is not a PNG, JPEG, GIF or WebP image, or a PDF] \
             [application/pdf, 8 bytes]"
        );
        assert_eq!(stock.text(), r#"{"left":2}"#);
        assert_eq!(
            order.artifact(),
            Some(&json!({ "id": 7, "status": "shipped" }))
        );
        let causes = [
            "out of stock",
            "the shop is shut (code -32000)",
            "valid integer",
            "not a JSON object",
        ];
        for (error, cause) in errors.iter().zip(causes) {
            assert!(error.is_error());
            assert_says(error, cause);
        }
    }
}

/// Belongs to the agent.
#[tool]
async fn add() -> &'static str {
    "mine"
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn every_page_is_listed_under_names_that_are_distinct_and_accepted() {
    let ([stdio, http], _http) = both().await;
    let mut tools = vec![add::tool()];
    for server in [stdio, http, Server::shell(&command_line()).prefix("eu")] {
        server.connect().await.unwrap().add_tools(&mut tools);
    }
    assert_eq!(tools.len(), 1 + 3 * 16);
    let names: Vec<_> = tools.iter().map(|tool| &*tool.spec().name).collect();
    assert_eq!(
        [0, 1, 17, 19, 33].map(|at| names[at]),
        ["add", "shop_add", "shop_add_2", "shop_picture", "eu_add"]
    );
    assert_eq!(names[12..14], ["orders_find", "_3d_view"]);

    // The agent refuses a name that is repeated or invalid, and each of these tools tells its real one.
    let calls = [0, 12, 13, 14, 15, 16].map(|at| ToolCall::new(names[at], json!({})));
    let (chat, _) = ReAct
        .with(agent(&tools, calls))
        .invoke("Go.".into())
        .await
        .unwrap();
    let said = chat.messages[2..8]
        .iter()
        .map(|it| it.text().trim_start_matches('x'));
    assert_eq!(
        Vec::from_iter(said),
        ["mine", "orders_find", "3d view", "1", "2", "3"]
    );
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn progress_is_streamed_and_a_dropped_run_cancels_its_call() {
    let (servers, _http) = both().await;
    for server in servers {
        let tools = tools(&server.connect().await.unwrap());
        let agent = agent(&tools, [ToolCall::new("wait", json!({}))]);
        let mut events = ReAct.with(agent).stream("Go.".into());
        let report = loop {
            if let EventKind::Custom { payload, .. } = events.next().await.unwrap().kind
                && let report = json!(payload.to_value().unwrap())
                && report["type"] == "progress"
            {
                break report;
            }
        };
        assert_eq!(
            report["data"],
            json!({ "progress": 1.0, "total": 2.0, "message": "Halfway." })
        );
        drop(events);
        let seen = call(&tools, "until", json!({ "event": "cancelled" })).await;
        assert_eq!(seen.unwrap().text(), "cancelled");
    }
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn a_call_that_times_out_is_cancelled_and_the_connection_goes_on() {
    let (servers, _http) = both().await;
    for server in servers {
        let timeout = Duration::from_secs(20);
        let tools = tools(&server.timeout(timeout).connect().await.unwrap());
        let skip_ahead = async {
            call(&tools, "until", json!({ "event": "started" }))
                .await
                .unwrap();
            tokio::time::pause();
            tokio::time::advance(timeout).await;
            tokio::time::resume();
        };
        let (result, ()) = tokio::join!(call(&tools, "wait", json!({})), skip_ahead);
        assert_says(result.unwrap_err(), "timed out after 20s");
        let seen = call(&tools, "until", json!({ "event": "cancelled" })).await;
        assert_eq!(seen.unwrap().text(), "cancelled");
    }
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn a_large_file_arrives_and_a_message_over_the_limit_fails_only_its_call() {
    let (servers, _http) = both().await;
    for server in servers {
        let tools = tools(&server.connect().await.unwrap());
        let error = call(&tools, "catalog", json!({ "mebibytes": 25 }))
            .await
            .unwrap_err();
        assert_says(error, "the MCP call failed: ");
        let output = call(&tools, "catalog", json!({ "mebibytes": 13 }))
            .await
            .unwrap();
        assert_eq!(output.files()[0].bytes().unwrap().len(), 13 << 20);
    }
}
