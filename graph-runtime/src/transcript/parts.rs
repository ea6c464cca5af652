//! Visits every value and error message in a transcript that came from the user's data.

use std::{collections::BTreeMap, mem};

use super::tree::{Edit, Ending, GraphRun, Task, Turn};
use crate::Value;

pub enum Part<'a> {
    /// A value, with the names that it goes by: those of its field, or its question's key.
    Value(&'a [String], &'a mut Value),
    Error(&'a mut String),
    /// The key of a question or of a call, or a path of such keys. A tool's holds the id of its call.
    Key(&'a mut String),
}

type Visit<'v> = dyn FnMut(Part<'_>) + 'v;

impl Turn {
    pub fn visit(&mut self, visit: &mut Visit<'_>) {
        visit_writes(self.input.iter_mut().flatten(), visit);
        self.run.visit(visit);
        if let Ending::Failed(error) = &mut self.ending {
            visit(Part::Error(error));
        }
    }
}

impl GraphRun {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        let visit_edits = |edits: &mut [Edit], visit: &mut Visit<'_>| {
            for edit in edits {
                edit.subgraph
                    .iter_mut()
                    .for_each(|path| visit(Part::Key(path)));
                visit_writes(&mut edit.writes, visit);
            }
        };
        visit_edits(&mut self.edits, visit);
        for step in &mut self.steps {
            step.tasks.iter_mut().for_each(|task| task.visit(visit));
            visit_writes(&mut step.writes, visit);
            visit_edits(&mut step.edits, visit);
        }
        // These come last, so that what is shown is visited in the order in which it is shown.
        self.states
            .iter_mut()
            .for_each(|state| visit(Part::Value(&[], state)));
    }
}

impl Task {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.argument
            .iter_mut()
            .for_each(|value| visit(Part::Value(&[], value)));
        for setback in &mut self.setbacks {
            setback
                .subgraphs
                .values_mut()
                .for_each(|run| run.visit(visit));
            visit_keys(&mut setback.subgraphs, visit);
            visit(Part::Error(&mut setback.error));
        }
        self.subgraphs.values_mut().for_each(|run| run.visit(visit));
        visit_keys(&mut self.subgraphs, visit);
        visit_keys(&mut self.answers, visit);
        visit_keys(&mut self.questions, visit);
        for exchange in &mut self.exchanges {
            visit(Part::Key(&mut exchange.key));
            let key = std::slice::from_ref(&exchange.key);
            exchange
                .question
                .iter_mut()
                .for_each(|value| visit(Part::Value(&[], value)));
            exchange
                .answer
                .iter_mut()
                .for_each(|value| visit(Part::Value(key, value)));
        }
        for (key, answer) in &mut self.answers {
            visit(Part::Value(std::slice::from_ref(key), answer));
        }
        self.questions
            .values_mut()
            .for_each(|value| visit(Part::Value(&[], value)));
        visit_writes(&mut self.writes, visit);
        self.returned
            .iter_mut()
            .for_each(|value| visit(Part::Value(&[], value)));
        self.error
            .iter_mut()
            .for_each(|error| visit(Part::Error(error)));
    }
}

fn visit_writes<'a>(
    writes: impl IntoIterator<Item = &'a mut crate::Change>,
    visit: &mut Visit<'_>,
) {
    for write in writes {
        visit(Part::Value(&write.field, &mut write.value));
    }
}

/// Keys that have been rewritten to the same text get primes, so that no entry is lost.
fn visit_keys<T>(entries: &mut BTreeMap<String, T>, visit: &mut Visit<'_>) {
    for (mut key, entry) in mem::take(entries) {
        visit(Part::Key(&mut key));
        while entries.contains_key(&key) {
            key.push('\'');
        }
        entries.insert(key, entry);
    }
}
