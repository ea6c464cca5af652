//! The keys that one attempt has given to `ask`, `once` and `call`.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{ErrorKind, RunError};

/// A key that a task may use only one time. It is part of the stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum UniqueKey {
    Once(String),
    Call(String),
}

/// Where in its task a question is asked. It is part of the stored format.
///
/// Repeats are counted within one `once`, since a recorded `once` is skipped with all its questions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Site {
    /// The key of the innermost `once` around the question.
    pub once: Option<String>,
    pub key: String,
    /// Which use of the key this is, from 1.
    pub repeat: usize,
}

#[derive(Default)]
pub(crate) struct Keys {
    /// The key of the innermost `once` that is being polled.
    pub current_once: Option<String>,
    claimed: HashSet<UniqueKey>,
    /// For each `once`, the keys that were claimed directly within it, or within a nested `once`
    /// that has finished.
    claimed_within: HashMap<String, Vec<UniqueKey>>,
    asked_within: HashMap<(Option<String>, String), usize>,
    asked_in_task: HashMap<String, usize>,
}

impl Keys {
    pub fn claim(&mut self, key: UniqueKey) -> Result<(), RunError> {
        if !self.claimed.insert(key.clone()) {
            let (UniqueKey::Once(key) | UniqueKey::Call(key)) = key;
            let message =
                format!("the key {key:?} was used twice in one task; give each use its own");
            return Err(RunError::new(ErrorKind::DuplicateKey, message));
        }
        self.pass_outwards([key]);
        Ok(())
    }

    /// Gives the keys that were claimed within the `once` that has just finished. They are recorded
    /// with its result, so that they stay taken when it is skipped.
    pub fn finish_once(&mut self, key: &str) -> Vec<UniqueKey> {
        let inner = self.claimed_within.remove(key).unwrap_or_default();
        self.pass_outwards(inner.iter().cloned());
        inner
    }

    fn pass_outwards(&mut self, keys: impl IntoIterator<Item = UniqueKey>) {
        if let Some(once) = &self.current_once {
            let within = self.claimed_within.entry(once.clone());
            within.or_default().extend(keys);
        }
    }

    /// Counts a question. Gives its site, and how often the whole attempt has asked under `key`.
    pub fn ask(&mut self, key: String) -> (Site, usize) {
        let once = self.current_once.clone();
        let repeat = self.asked_within.entry((once.clone(), key.clone()));
        let repeat = *repeat.and_modify(|count| *count += 1).or_insert(1);
        let in_task = self.asked_in_task.entry(key.clone());
        let in_task = *in_task.and_modify(|count| *count += 1).or_insert(1);
        (Site { once, key, repeat }, in_task)
    }
}
