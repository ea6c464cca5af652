//! Filters on the server, which compares a `jsonb` copy of each document.

use serde_json::{Value, json};

use crate::filter::{Condition, Filter};

/// Holds for a row that meets all the conditions in `$4`. It gives the outcomes that `filter.rs` does.
pub(super) const PASSES: &str = r#"($4 = '[]' OR NOT EXISTS (
    SELECT FROM jsonb_to_recordset($4::jsonb) AS test (path text[], passing int[], operand text),
         LATERAL (SELECT coalesce(fields #> path, 'null') AS a, operand::jsonb AS b) AS pair
    WHERE CASE
        WHEN a = b THEN 0
        WHEN jsonb_typeof(a) <> jsonb_typeof(b) THEN 2
        WHEN jsonb_typeof(a) = 'number' THEN CASE WHEN a < b THEN -1 ELSE 1 END
        WHEN jsonb_typeof(a) = 'string' THEN
            CASE WHEN (a #>> '{}') COLLATE "C" < (b #>> '{}') THEN -1 ELSE 1 END
        ELSE 2
    END <> ALL (passing)))"#;

/// The filter as [`PASSES`] reads it.
pub(super) fn conditions(filter: &Filter) -> String {
    let condition = |Condition { path, is, value }: &Condition| {
        let code = |outcome: &Option<_>| outcome.map_or(2, |order: std::cmp::Ordering| order as i8);
        json!({
            "path": Vec::from_iter(path.0.iter().map(|part| name(part))),
            "passing": Vec::from_iter(is.outcomes().iter().map(code)),
            "operand": comparable(value).to_string(),
        })
    };
    Value::from_iter(filter.0.iter().map(condition)).to_string()
}

/// The copy of a document that is compared.
pub(super) fn of(json: &str) -> String {
    comparable(&serde_json::from_str(json).unwrap_or_default()).to_string()
}

fn comparable(value: &Value) -> Value {
    match value {
        Value::String(text) => without_nul(text).into(),
        Value::Array(items) => items.iter().map(comparable).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(field, value)| (name(field), comparable(value)))
            .collect(),
        _ => value.clone(),
    }
}

/// The dot keeps the server from taking a name such as `0` for a position in a list.
fn name(field: &str) -> String {
    format!(".{}", without_nul(field))
}

/// `jsonb` refuses a NUL. This escape keeps texts apart, and in their order.
fn without_nul(text: &str) -> String {
    text.replace('\x01', "\x01\x02").replace('\0', "\x01\x01")
}
