//! The state and the deps of every case.

use std::collections::HashMap;

use graph_runtime::prelude::*;

/// A record of which tasks ran, and of what they saw.
#[derive(State, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trail {
    /// The mark of each task.
    #[reduce(append)]
    pub trail: Vec<String>,
    /// The sum of the trail's lengths, as each task saw it.
    #[reduce(add)]
    pub total: usize,
    /// A plain field.
    pub x: String,
    /// Another.
    pub y: String,
}

impl Trail {
    /// `name@seen`, or `name(item)@seen`, where `seen` is the length of the trail.
    pub fn mark(&self, name: &str, item: Option<usize>) -> String {
        let item = item.map(|item| format!("({item})")).unwrap_or_default();
        format!("{name}{item}@{}", self.trail.len())
    }
}

/// For each routed node, the arm to take after each of its runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choices(HashMap<String, Vec<usize>>);

impl Choices {
    /// The arm to take after `node` has run. Once its choices are used up, that is the last arm.
    pub fn arm(&self, node: &str, state: &Trail) -> usize {
        let is_its = |mark: &&String| mark.split(['@', '(']).next() == Some(node);
        let runs = state.trail.iter().filter(is_its).count();
        let choice = self
            .0
            .get(node)
            .and_then(|arms| arms.get(runs.saturating_sub(1)));
        choice.copied().unwrap_or(usize::MAX)
    }
}
