//! Visits every value and error message in a transcript that came from the user's data.

use super::tree::{Edit, Ending, GraphRun, Task, Turn};
use crate::Value;

pub enum Part<'a> {
    /// A value, with the names that it goes by: those of its field, or its question's key.
    Value(&'a [String], &'a mut Value),
    Error(&'a mut String),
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
            visit_writes(edits.iter_mut().flat_map(|edit| &mut edit.writes), visit);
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
            visit(Part::Error(&mut setback.error));
        }
        self.subgraphs.values_mut().for_each(|run| run.visit(visit));
        for exchange in &mut self.exchanges {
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
