use graph_agents::{json, testing::ScriptedModel};

use super::{Essay, PLAN, REFLECT, SEARCH};
use crate::library::words::mentions;

/// Stands in for a model, by rules. Its essay pairs the lines of the plan with the notes, in order.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let text = request.last_text();
        match request.prompt() {
            PLAN => format!("Causes of {text}\nEffects of {text}"),
            REFLECT if mentions(text, "limits") => "Add one more example.".into(),
            REFLECT => "Say something of the limits.".into(),
            prompt if prompt.starts_with(SEARCH) => {
                let (topic, needs) = text.split_once('\n').unwrap_or_default();
                let queries = needs.lines().map(|need| format!("{need} {topic}"));
                json!({ "queries": queries.collect::<Vec<_>>() }).to_string()
            }
            _ => write(&serde_json::from_str(text).unwrap_or_default()),
        }
    })
}

fn write(essay: &Essay) -> String {
    let mut notes = essay.notes.iter().map(String::as_str);
    let mut draft = format!("# {}", essay.topic);
    for section in essay.plan.lines().filter(|line| !line.trim().is_empty()) {
        let note = notes.next().unwrap_or("The notes say nothing of this.");
        draft += &format!("\n\n{section}: {note}");
    }
    if !essay.critique.is_empty() {
        let added = notes.collect::<Vec<_>>().join(" ");
        let added = if added.is_empty() {
            "The notes have no more."
        } else {
            &added
        };
        draft += &format!("\n\nIn answer to \"{}\": {added}", essay.critique);
    }
    draft
}
