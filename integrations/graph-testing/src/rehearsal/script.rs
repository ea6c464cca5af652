//! The inputs and answers that a rehearsal gives.

use std::collections::HashMap;

use graph_runtime::{Question, State, Update, Value, ValueError};

use super::report::RehearsalError;

pub struct Script<S: State> {
    pub turns: Vec<Update<S>>,
    answers: HashMap<String, Vec<Value>>,
    /// The first answer that could not be serialized, which is reported when the rehearsal is run.
    unstorable: Option<ValueError>,
}

impl<S: State> Default for Script<S> {
    fn default() -> Self {
        Self {
            turns: Vec::new(),
            answers: HashMap::new(),
            unstorable: None,
        }
    }
}

impl<S: State> Script<S> {
    pub fn add_answer(&mut self, key: &str, answer: Result<Value, ValueError>) {
        match answer {
            Ok(answer) => self.answers.entry(key.to_owned()).or_default().push(answer),
            Err(error) => _ = self.unstorable.get_or_insert(error),
        }
    }

    pub fn check(&self) -> Result<(), RehearsalError> {
        self.unstorable
            .clone()
            .map(RehearsalError::Unstorable)
            .map_or(Ok(()), Err)
    }

    pub fn inputs(&self) -> Vec<Update<S>> {
        match self.turns[..] {
            [] => vec![S::update()],
            _ => self.turns.clone(),
        }
    }

    /// The answer to `question`, given the questions that were `shown` in order. A question that is
    /// shown again after a crash gets the same answer.
    pub fn answer(&self, question: &Question, shown: &[Question]) -> Option<&Value> {
        let key = self.key_for(question)?;
        let earlier = shown.iter().take_while(|other| other.id != question.id);
        let place = earlier
            .filter(|other| self.key_for(other) == Some(key))
            .count();
        self.answers[key].get(place).or(self.answers[key].last())
    }

    /// The answers for `key` also serve a task that asks under it again, as `key#2`, and a tool, as
    /// `call_1.key`.
    fn key_for<'q>(&self, question: &'q Question) -> Option<&'q str> {
        let unnumbered = question.key.rsplit_once('#').map(|(key, _)| key);
        let keys = [question.key.as_str()].into_iter().chain(unnumbered);
        let without_prefix = |key: &'q str| Some(key.split_once('.')?.1);
        let mut keys =
            keys.flat_map(|key| std::iter::successors(Some(key), move |it| without_prefix(it)));
        keys.find(|key| self.answers.contains_key(*key))
    }
}
