use opentelemetry_proto::tonic::trace::v1::{Span, span::SpanKind, status::StatusCode};

use crate::Shop;
use crate::collector::{Collector, attribute};

fn named<'a>(spans: &'a [Span], name: &str) -> &'a Span {
    let found = spans.iter().find(|span| span.name == name);
    found.unwrap_or_else(|| panic!("no {name} in {:#?}", outline(spans, &[])))
}

/// The names of the spans below `parent`, indented by depth.
fn outline(spans: &[Span], parent: &[u8]) -> Vec<String> {
    let lines = |span: &Span| {
        let children = outline(spans, &span.span_id).into_iter();
        let children = children.map(|line| format!("  {line}"));
        Vec::from_iter([span.name.clone()].into_iter().chain(children))
    };
    let children = spans.iter().filter(|span| span.parent_span_id == parent);
    children.flat_map(lines).collect()
}

#[tokio::test]
async fn spans_nest_as_the_work_does() {
    let mut shop = Shop::new();
    let collector = Collector::of(&mut shop).await;
    shop.say("ann", "1", &["Return a lamp"]).await;
    let spans = collector.take();
    let expected = [
        "invoke_workflow Assistant",
        "  node account",
        "  node model",
        "    chat",
        "  node tools",
        "    execute_tool adviser",
        "      invoke_workflow ReAct",
        "        node model",
        "          chat",
        "  node model",
        "    chat",
    ];
    assert_eq!(outline(&spans, &[]), expected);
    let (run, tool) = (&spans[0], named(&spans, "execute_tool adviser"));
    assert_eq!(attribute(run, "gen_ai.operation.name"), "invoke_workflow");
    assert_eq!(attribute(run, "gen_ai.agent.name"), "Assistant");
    assert_eq!(attribute(run, "gen_ai.conversation.id"), r#"["ann","1"]"#);
    assert_eq!(attribute(tool, "gen_ai.tool.name"), "adviser");
    assert_eq!(named(&spans, "chat").kind(), SpanKind::Client);
}

#[tokio::test]
async fn content_is_left_out_unless_it_is_asked_for() {
    let mut shop = Shop::new();
    let collector = Collector::of(&mut shop).await;
    shop.say("ann", "1", &["Remember swordfish"]).await;
    shop.say("ann", "1", &["call recall swordfish"]).await;
    let spans = collector.take();
    assert!(!format!("{spans:?}").contains("swordfish"));
    let failed = named(&spans, "execute_tool recall").status.clone();
    assert_eq!(failed.unwrap().code(), StatusCode::Error);

    let setting = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
    shop.variables.push((setting, "true".into()));
    shop.say("ann", "2", &["Remember swordfish"]).await;
    let spans = collector.take();
    for (span, key) in [
        ("chat", "gen_ai.input.messages"),
        ("chat", "gen_ai.output.messages"),
        ("execute_tool remember", "gen_ai.tool.call.arguments"),
    ] {
        let content = attribute(named(&spans, span), key);
        assert!(content.to_string().contains("swordfish"), "{key}");
    }
}

#[tokio::test]
async fn a_resumed_run_links_to_the_one_before() {
    let mut shop = Shop::new();
    let collector = Collector::of(&mut shop).await;
    let mut runs = Vec::new();
    for text in ["Refund 7 20", "edit {}", "approve", "Thanks."] {
        shop.run("ann", "1", &[text]).await;
        runs.push(collector.take().remove(0));
    }
    let links = |run: &Span| {
        let links = run.links.iter().cloned();
        Vec::from_iter(links.map(|link| (link.trace_id, link.span_id)))
    };
    let ids = |run: &Span| vec![(run.trace_id.clone(), run.span_id.clone())];
    let expected = [vec![], ids(&runs[0]), ids(&runs[1]), vec![]];
    assert_eq!(Vec::from_iter(runs.iter().map(links)), expected);
    let paused = runs[0].status.clone().unwrap_or_default();
    assert_eq!(paused.code(), StatusCode::Unset);
}

#[tokio::test]
#[ignore = "needs a chat model"]
async fn real_model_calls_have_their_name_and_usage() {
    let mut shop = Shop::new();
    let collector = Collector::of(&mut shop).await;
    shop.inherit(&["GRAPH_MODEL", "GRAPH_MODEL_URL"]);
    shop.run("ann", "1", &["Hello."]).await;
    let spans = collector.take();
    let call = named(&spans, "chat smollm2");
    assert_eq!(attribute(call, "gen_ai.request.model"), "smollm2");
    assert!(attribute(call, "gen_ai.provider.name").is_string());
    for key in ["gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"] {
        assert!(attribute(call, key).as_i64() > Some(0), "{key}");
    }
}
