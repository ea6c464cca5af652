use graph_agents::{json, testing::ScriptedModel};

use super::{
    PICK,
    game::{is_24, results},
};

/// Stands in for a model. It tries every move. It can see whether two numbers make 24, but of three
/// it only has a hunch, so the search has real work to do.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let text = request.last_text();
        if request.prompt().starts_with(PICK) {
            return json!({ "labels": (0..text.lines().count()).collect::<Vec<_>>() });
        }
        let numbers: Vec<f64> = serde_json::from_str(text).unwrap_or_default();
        let score = match numbers[..] {
            [a, b] if results(a, b).chain(results(b, a)).any(|(_, n)| is_24(n)) => 10,
            [_, _] => 0,
            _ => {
                2 + 2 * numbers
                    .iter()
                    .filter(|n| 24.0 % **n == 0.0 && n.fract() == 0.0)
                    .count()
            }
        };
        json!({ "score": score })
    })
}
