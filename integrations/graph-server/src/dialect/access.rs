//! The fields of a state that the operator keeps from clients.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use serde_json::Value;

use crate::{
    json::Fields,
    problem::{Problem, Result},
};

#[derive(Clone, Default)]
pub(crate) struct Access {
    /// Clients never see these, in the graph's own state or in a subgraph's.
    pub hidden: BTreeSet<String>,
    /// Clients cannot write these.
    pub closed: BTreeSet<String>,
}

impl Access {
    pub fn hide(&self, fields: &mut Fields) {
        self.hidden.iter().for_each(|name| _ = fields.remove(name));
    }

    /// Refuses a write to a closed field. Some clients send back the whole state that they were shown, so a
    /// write that repeats what `shown` gives is only dropped.
    pub fn admit(&self, writes: &mut Fields, shown: impl Fn(&str) -> Option<Value>) -> Result<()> {
        for name in &self.closed {
            if writes
                .remove(name)
                .is_some_and(|written| Some(written) != shown(name))
            {
                return Err(Problem::new(
                    StatusCode::FORBIDDEN,
                    format_args!("the field `{name}` is closed to clients"),
                ));
            }
        }
        Ok(())
    }

    /// Takes the hidden fields out of a state's schema, and marks those that are closed.
    pub fn mark(&self, schema: &mut Value) {
        self.closed
            .iter()
            .for_each(|name| schema["properties"][name]["readOnly"] = true.into());
        schema["properties"]
            .as_object_mut()
            .into_iter()
            .for_each(|fields| self.hide(fields));
        if let Some(order) = schema["propertyOrdering"].as_array_mut() {
            order.retain(|name| !self.hidden.iter().any(|hidden| name == hidden));
        }
    }
}
