//! What the calls that list things have in common: pages, filters and the choice of fields.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Limits,
    catalog::Timestamp,
    problem::{Problem, Result},
};

/// The size of a page.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "usize")]
pub(super) struct Limit(pub usize);

impl Default for Limit {
    fn default() -> Self {
        Self(10)
    }
}

impl TryFrom<usize> for Limit {
    type Error = String;

    fn try_from(limit: usize) -> Result<Self, String> {
        match limit {
            1..=Limits::PAGE => Ok(Self(limit)),
            _ => Err(format!("a page holds 1 to {} items", Limits::PAGE)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SortOrder {
    Asc,
    Desc,
}

/// Sorts items by a field that is text. `field` serializes as its name.
pub(super) fn sort(items: &mut [Value], field: &impl Serialize, order: SortOrder) {
    let field = json!(field);
    items.sort_by_cached_key(|item| {
        item[field.as_str().unwrap_or_default()]
            .as_str()
            .map(String::from)
    });
    if order == SortOrder::Desc {
        items.reverse();
    }
}

/// A time in RFC 3339. Without an offset, it is in UTC.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Moment(pub Timestamp);

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time: jiff::Timestamp = (text.parse().or_else(|_| format!("{text}Z").parse()))
            .map_err(|_| format!("{text:?} is not a time like 2026-01-31T09:00:00Z"))?;
        Ok(Self(time.into()))
    }
}

/// Whether `value` has all that `wanted` has, as PostgreSQL's `@>` would say.
pub(super) fn contains(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (_, Value::Object(wanted)) => value.is_object() && has_fields(value, wanted),
        (Value::Array(items), Value::Array(wanted)) => wanted
            .iter()
            .all(|wanted| items.iter().any(|item| contains(item, wanted))),
        _ => value == wanted,
    }
}

pub(super) fn has_fields(value: &Value, wanted: &Map<String, Value>) -> bool {
    wanted
        .iter()
        .all(|(key, wanted)| value.get(key).is_some_and(|value| contains(value, wanted)))
}

/// The fields that a client wants of each item. None means all, and `values.NAME` is one field of
/// the state.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Select(Vec<String>);

impl Select {
    pub fn wants(&self, field: &str) -> bool {
        self.0.is_empty()
            || self
                .0
                .iter()
                .any(|name| name.split('.').next() == Some(field))
    }

    pub fn apply(&self, item: Value) -> Result<Value> {
        if self.0.is_empty() {
            return Ok(item);
        }
        let mut chosen = Value::Object(Map::new());
        for name in &self.0 {
            match (name.strip_prefix("values."), item.get(name)) {
                (_, Some(value)) => chosen[name] = value.clone(),
                // A thread may never have run, or be of another graph.
                (Some(field), _) if item.get("values").is_some() => {
                    if chosen.get("values").is_none() {
                        chosen["values"] = Map::new().into();
                    }
                    if let Some(value) = item["values"].get(field) {
                        chosen["values"][field] = value.clone();
                    }
                }
                _ => return Err(Problem::unsupported(format_args!("`select` = `{name}`"))),
            }
        }
        Ok(chosen)
    }
}
