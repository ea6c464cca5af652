use graph_agents::{
    ModelError, ModelErrorKind, json,
    testing::{Scripted, ScriptedModel},
};

use crate::{ADD_TESTS, FIX, PROPOSE, RANK, REASON, REFLECT, Work, sandbox::Failure};

const SUM_OF_POSITIVES: &str =
    "fn solve(list) { let sum = 0; for n in list { sum += max(n, 0); } sum }";

fn running_sum(start: &str) -> String {
    format!(
        "fn solve(list) {{ let best = {start}; let run = 0; for n in list {{ run = max(run + n, n); best = max(best, run); }} best }}"
    )
}

/// Stands in for a model that knows only the sample problem. Its first code is wrong, and each fix
/// mends only what the failed tests show.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| -> Scripted {
        let work: Work = serde_json::from_str(request.last_text()).unwrap_or_default();
        if !work.problem.statement.contains("largest sum of a run") {
            return ModelError::new(
                ModelErrorKind::Setup,
                "the stand-in knows only the sample problem; set GRAPH_MODEL",
            )
            .into();
        }
        match request.prompt().lines().next().unwrap_or_default() {
            REFLECT => json!({ "points": ["A run has no gaps, and is never empty."] }),
            REASON => {
                let tests = work.problem.tests.iter();
                let points = tests.map(|t| format!("No run in {} beats {}.", json!(t.arguments), t.expected));
                json!({ "points": points.collect::<Vec<_>>() })
            }
            PROPOSE => json!({ "points": ["Try every run.", "Keep a running sum."] }),
            RANK => json!({ "approach": "Keep a running sum." }),
            ADD_TESTS => json!({ "tests": [
                { "arguments": [[7]], "expected": 7 },
                { "arguments": [[-3, -1, -2]], "expected": -1 },
            ] }),
            FIX => {
                let best = work.best.iter();
                let mut failures = best.flat_map(|t| t.given_failures.iter().chain(&t.added_failures));
                let is_negative = |failure: &Failure| failure.test.expected.as_i64() < Some(0);
                json!({ "code": running_sum(if failures.next().is_some_and(is_negative) { "list[0]" } else { "0" }) })
            }
            _ => json!({ "code": SUM_OF_POSITIVES }),
        }
        .into()
    })
}
