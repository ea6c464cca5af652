//! What a run does to the world outside its state.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use graph_runtime::__private::testing::Caller;

use crate::lock;

/// The side effects of one run of a [`Rehearsal`](crate::Rehearsal). Clones share them.
///
/// Record an effect from the code that the node awaits, and not from a task that it spawns. The
/// rehearsal then knows which node made it, and whether that was inside `once`.
#[derive(Clone, Debug, Default)]
pub struct Effects(Arc<Mutex<Vec<Effect>>>);

#[derive(Clone, Debug)]
pub(super) struct Effect {
    pub name: String,
    pub key: Option<String>,
    pub caller: Option<Caller>,
}

impl Effects {
    /// Records something that must not happen twice, such as `"charge"` or `"mail to ann"`.
    pub fn record(&self, name: impl Into<String>) {
        self.add(name.into(), None);
    }

    /// Records a request to a service that drops repeats of the same idempotency key.
    pub fn record_with_key(&self, name: impl Into<String>, key: impl Into<String>) {
        self.add(name.into(), Some(key.into()));
    }

    /// How often the effect has happened so far. Requests with the same key count once.
    pub fn count(&self, name: &str) -> usize {
        count(lock(&self.0).iter().filter(|effect| effect.name == name))
    }

    fn add(&self, name: String, key: Option<String>) {
        let caller = Caller::current();
        lock(&self.0).push(Effect { name, key, caller });
    }

    pub(super) fn all(&self) -> Vec<Effect> {
        lock(&self.0).clone()
    }
}

/// How many of these a service would act on.
pub(super) fn count<'a>(effects: impl Iterator<Item = &'a Effect>) -> usize {
    let mut keys = HashSet::new();
    effects
        .filter(|effect| effect.key.as_ref().is_none_or(|key| keys.insert(key)))
        .count()
}
