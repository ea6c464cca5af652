//! Reads JSON as a state's own update.

use graph_runtime::{Stored, Update, Value, ValueError, Writes};
use serde_json::json;

use crate::{
    json::{Fields, Plain, replacement},
    problem::{Problem, Result},
};

pub(super) fn update<S: Stored>(fields: &Fields) -> Result<Update<S>> {
    let (mut reduced, mut replaced) = (Fields::new(), Fields::new());
    for (name, mut value) in fields.clone() {
        match replacement(&mut value) {
            Some(whole) => replaced.insert(name, whole.take()),
            None => reduced.insert(name, value),
        };
    }
    let read = || {
        let reduced = S::update_from_value(&Value::of(&Plain(&reduced.into()))?)?;
        Ok(
            reduced.followed_by(S::replacement_from_value(&Value::of(&Plain(
                &replaced.into(),
            ))?)?),
        )
    };
    read().map_err(|error: ValueError| Problem::invalid(error))
}

/// Whether the state has a field of this name. Unlike its schema, this knows the aliases too.
pub(super) fn has_field<S: Stored>(name: &str) -> bool {
    let tried = Value::of(&json!({ name: null })).and_then(|probe| S::update_from_value(&probe));
    !tried.is_err_and(|error| error.to_string().ends_with("has no such field"))
}
