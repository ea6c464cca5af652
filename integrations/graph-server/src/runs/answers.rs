//! Decides which questions a `command.resume` answers.
//!
//! LangGraph's API has one field for both a bare answer and a map from ids to answers. An object that
//! may be such a map is never taken as a bare answer, since a late or repeated request would then
//! answer a question that its sender never saw.

use graph_runtime::Topology;
use serde_json::{Map, Value};

use crate::{
    plan::{Plan, Start},
    problem::{Problem, Result},
    snapshot::{Question, Snapshot},
};

pub(super) fn add_to_plan(
    plan: &mut Plan,
    resume: Value,
    head: &Snapshot,
    graph: Topology,
) -> Result<()> {
    let questions = Vec::from_iter(head.answerable());
    let open = Vec::from_iter(questions.iter().map(|question| question.id.as_str()));
    let is_open = |key: &String| open.contains(&key.as_str());
    let is_id = |key: &String| is_open(key) || looks_like_id(key, graph);
    // A sleep is ended early only by its id.
    let asked = Vec::from_iter(questions.iter().filter(|question| !question.sleep));
    let answers = match (resume, &asked[..]) {
        (Value::Object(answers), _) if !answers.is_empty() && answers.keys().all(is_open) => {
            answers.into_iter().collect()
        }
        (_, []) => {
            return Err(Problem::invalid(
                "the thread has no open question; to go on from a breakpoint, start a run with no input",
            ));
        }
        (Value::Object(answers), [first, ..])
            if answers.keys().any(is_id) || wraps_answers_to(first, &answers) =>
        {
            if let Some(id) = answers.keys().find(|id| !is_open(id)) {
                return Err(Problem::invalid(format_args!(
                    "{id:?} is not one of the open questions {open:?}; if the whole object is your \
                     answer, put it under its question's id"
                )));
            }
            answers.into_iter().collect()
        }
        (answer, [only]) => {
            plan.answer_key = Some(only.key.clone());
            [(only.id.clone(), answer)].into()
        }
        _ => {
            return Err(Problem::invalid(format_args!(
                "several questions are open, so `command.resume` must map their ids to answers: {open:?}"
            )));
        }
    };
    plan.start = Start::Resume(answers);
    Ok(())
}

/// Whether this may be a map from questions' ids to answers.
pub(super) fn names_ids(resume: &Value, graph: Topology) -> bool {
    resume
        .as_object()
        .is_some_and(|answers| answers.keys().any(|key| looks_like_id(key, graph)))
}

/// Whether `text` has the form of a question's id on any thread: `STEP:NODE[ITEM]/KEY` as here, or 32
/// hexadecimal digits as in LangGraph.
fn looks_like_id(text: &str, graph: Topology) -> bool {
    let text = text.trim();
    let Some((step, rest)) = text.split_once(':') else {
        return text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    };
    let node = rest.split(['[', '/']).next().unwrap_or(rest);
    let is_name = node.starts_with(|first: char| first.is_alphabetic() || first == '_');
    // The id of a question with an empty key has no slash. Text such as `9:am` has none either.
    step.parse::<u64>().is_ok() && is_name && (rest.contains('/') || graph.node(node).is_some())
}

/// Whether the question wants a struct, and `object` holds only objects, under names that are none of
/// its fields. Serde would ignore them all, and read the struct's defaults as the answer.
fn wraps_answers_to(question: &Question, object: &Map<String, Value>) -> bool {
    let schema = question.response_schema.as_ref();
    let Some(fields) = schema.and_then(|schema| schema["properties"].as_object()) else {
        return false;
    };
    let is_wrapped =
        |(name, value): (&String, &Value)| value.is_object() && !fields.contains_key(name);
    !object.is_empty() && object.iter().all(is_wrapped)
}
