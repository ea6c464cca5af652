use graph_agents::{Model, json, testing::ScriptedModel};
use graph_examples::support_supervisor::{Decision, SupportSupervisor, Ticket, stand_in};
use graph_runtime::{Run, prelude::*};

const TWO_PARTS: &str = "I was charged twice, and the app crashes on start.";

fn run(script: &ScriptedModel, request: &str) -> Run<Ticket> {
    let ticket = Ticket {
        request: request.into(),
        answers: vec![],
    };
    SupportSupervisor
        .with(Model::new(script.clone()))
        .invoke(ticket)
}

#[tokio::test]
async fn transcript() {
    insta::assert_snapshot!(run(&stand_in(), TWO_PARTS).transcript().await);
}

#[tokio::test]
async fn each_desk_sees_only_its_part_and_is_chosen_before_it_starts() {
    let script = stand_in();
    let (mut events, mut seen) = (run(&script, TWO_PARTS).stream(), Vec::new());
    while let Some(event) = events.next().await {
        match event.kind {
            EventKind::Custom { payload, .. } => {
                seen.extend(payload.get::<Decision>().map(|d| d.reason.clone()))
            }
            EventKind::NodeStart { .. } if !event.path.is_empty() => {
                seen.push(event.path.to_string())
            }
            _ => {}
        }
    }
    assert_eq!(
        seen,
        [
            "it is about money",
            "billing[0]",
            "it is a fault",
            "tech_support[0]",
            "every part is answered"
        ]
    );
    assert_eq!(events.finish().await.unwrap().answers.len(), 3);
    let requests = script.requests();
    assert_eq!(requests[1].last_text(), "I was charged twice");
    assert_eq!(requests[3].last_text(), "the app crashes on start");
}

#[tokio::test]
async fn a_greeting_ends_at_once_and_an_unclear_request_asks_back() {
    for (request, answer) in [
        ("Hi there!", "Hello! How can we help?"),
        ("It is blue.", "Is this about a bill, or a fault?"),
    ] {
        let script = stand_in();
        assert_eq!(run(&script, request).await.unwrap().answers, [answer]);
        assert_eq!(script.requests().len(), 1);
    }
}

#[tokio::test]
async fn an_unknown_desk_is_an_error() {
    let script = ScriptedModel::from_fn(|_| json!({ "reason": "", "next": { "Sales": "" } }));
    let error = run(&script, "Hi").await.unwrap_err();
    assert!(error.to_string().contains("unknown variant `Sales`"));
}
