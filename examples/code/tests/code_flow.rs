//! The flow, and the limits of its interpreter.

use graph_agents::{json, testing::ScriptedModel};
use graph_code_examples::{CodeFlow, MAX_FIXES, Problem, SAMPLE, Work, sandbox, stand_in};
use graph_runtime::{Run, prelude::*};

fn sample() -> Problem {
    serde_json::from_str(SAMPLE).unwrap()
}

fn solve(model: ScriptedModel) -> Run<Work> {
    CodeFlow.with(model.into()).invoke(Work {
        problem: sample(),
        ..Work::default()
    })
}

#[tokio::test]
async fn transcript() {
    let transcript = solve(stand_in()).transcript().await;
    let work = transcript.result().unwrap();
    assert_eq!(
        (work.fixes, work.best.as_ref().unwrap().faults()),
        (2, (0, 0))
    );
    assert!(CodeFlow.topology().untaken([&transcript]).is_empty());
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn a_wrong_added_test_cannot_trade_away_the_given_ones() {
    const FITS_GIVEN: &str = "fn solve(list) { 9 - list.len() }";
    let model = ScriptedModel::from_fn(|request| {
        let is_fix = request.prompt().starts_with("Correct");
        json!({
            "points": ["Guess."],
            "approach": "Any.",
            "tests": [{ "arguments": [[1]], "expected": 99 }],
            "code": if is_fix { "fn solve(list) { 99 }" } else { FITS_GIVEN },
        })
    });
    let work = solve(model).await.unwrap();
    let best = work.best.unwrap();
    assert_eq!(
        (work.fixes, best.faults(), &*best.code),
        (MAX_FIXES, (0, 1), FITS_GIVEN)
    );
}

#[tokio::test]
async fn code_that_is_broken_or_runs_away_only_fails_its_test() {
    for (body, error) in [
        ("list +", "Syntax error"),
        ("list[9]", "out of bounds"),
        ("loop {}", "Too many operations"),
        ("solve(list)", "Stack overflow"),
        ("loop { list += list; }", "too large"),
        (r#"let s = "x"; loop { s += s; }"#, "too large"),
        (r#"import "other"; 6"#, "Syntax error"),
        ("sleep(100000); 1 / 0", "Division by zero"),
    ] {
        let code = format!("fn solve(list) {{ {body} }}");
        let failures = sandbox::failures(&code, &sample().tests[..1])
            .await
            .unwrap();
        assert!(failures[0].got.contains(error), "{body}: {failures:?}");
    }
}
