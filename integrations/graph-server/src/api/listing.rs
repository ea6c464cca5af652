//! What the calls that list things have in common: pages, filters and the choice of fields.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    Limits,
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
