//! Rebuilds a step, with the subgraphs in it, from what was stored about its tasks.

use std::collections::{BTreeMap, HashMap};

use crate::{
    journal::{
        notes::Keeps,
        pending::{PendingWrites, Region},
    },
    record::{
        log::{Answer, Log, Note, SubgraphStep},
        pending::Work,
    },
    step::saved::{Remedy, SavedNode, SavedOutput},
    topology::address::Address,
    transcript::tree::{Exchange, GraphId, GraphRun, Route, Setback, Step, Task},
};

/// What was stored about the tasks of one step of the outermost graph. Each entry is removed when
/// it is put into the transcript.
#[derive(Default)]
pub struct Evidence {
    /// The steps of each subgraph, by the subgraph's address.
    subgraphs: BTreeMap<Address, Vec<SubgraphStep>>,
    notes: BTreeMap<Address, Vec<Note>>,
    /// The tasks that have finished although their step has not.
    outputs: HashMap<Address, SavedOutput>,
    has_failed: bool,
    pub is_paused: bool,
}

impl Evidence {
    pub fn of_notes(notes: Vec<(Address, Note)>) -> Self {
        let mut evidence = Self::default();
        for (address, note) in notes {
            match note {
                Note::Step(step) => evidence
                    .subgraphs
                    .entry(address.parent())
                    .or_default()
                    .push(*step),
                note => evidence.notes.entry(address).or_default().push(note),
            }
        }
        evidence
    }

    pub fn of_pending(pending: &PendingWrites, keeps: Keeps, has_failed: bool) -> Self {
        let outputs = pending
            .within(Region::ALL)
            .filter_map(|write| match &write.work {
                Work::Output(output) => Some((write.address.clone(), output.clone())),
                _ => None,
            });
        Self {
            outputs: outputs.collect(),
            has_failed,
            ..Self::of_notes(pending.notes(keeps))
        }
    }

    /// The step that ran `tasks`, and then followed the edges of the nodes in `last`.
    pub fn finished_step(
        &mut self,
        graph: &Address,
        number: u64,
        tasks: &[SavedNode],
        last: &[SavedNode],
        mut log: Log,
    ) -> Step {
        let tasks = addressed(graph, number, tasks)
            .map(|(address, task)| self.complete(&address, task, true));
        let mut step = Step::new(number, tasks.collect());
        let places: HashMap<_, _> = step
            .tasks
            .iter()
            .map(|task| task.task.clone())
            .zip(0..)
            .collect();
        for (name, changes) in log.take_writes() {
            let place = places
                .get(&name)
                .copied()
                .or((step.tasks.len() == 1).then_some(0));
            let writes = place.map_or(&mut step.writes, |place: usize| {
                &mut step.tasks[place].writes
            });
            writes.extend(changes);
        }
        for ran in last.chunk_by(|a, b| a.node == b.node) {
            let tasks = step
                .tasks
                .iter_mut()
                .filter(|task| task.node == ran[0].node);
            tasks
                .zip(ran)
                .for_each(|(task, ran)| task.returned.clone_from(&ran.value));
        }
        step.routes = log.routes.into_iter().map(Route::Stored).collect();
        step
    }

    /// Rebuilds the unfinished step that is to run `tasks`, if anything was stored about any of
    /// them.
    pub fn unfinished_step(
        &mut self,
        graph: &Address,
        number: u64,
        tasks: &[SavedNode],
    ) -> Option<Step> {
        let tasks = addressed(graph, number, tasks).map(|(address, task)| {
            let unplaced = self.unplaced();
            let task = self.complete(&address, task, false);
            Task {
                is_stored: self.unplaced() < unplaced,
                ..task
            }
        });
        let step = Step::new(number, tasks.collect());
        step.tasks.iter().any(|task| task.is_stored).then_some(step)
    }

    fn unplaced(&self) -> usize {
        self.subgraphs.len() + self.notes.len() + self.outputs.len()
    }

    fn complete(&mut self, address: &Address, mut task: Task, mut is_finished: bool) -> Task {
        if let Some(output) = self.outputs.remove(address) {
            (task.writes, task.returned, is_finished) = (output.changes, output.returned, true);
        }
        while let Some((subgraph, steps)) = take_within(&mut self.subgraphs, address) {
            if subgraph.below(address) == Some(1) {
                task.subgraphs
                    .insert(subgraph.last().to_owned(), self.subgraph(&subgraph, steps));
            }
        }
        // This includes the questions of any subgraph whose own steps are not known.
        while let Some((at, notes)) = take_within(&mut self.notes, address) {
            notes
                .into_iter()
                .for_each(|note| add_note(&mut task, at.last(), note));
        }
        if !is_finished {
            let last_failure = task
                .setbacks
                .pop_if(|setback| self.has_failed && setback.then == Remedy::Resume);
            task.error = last_failure.map(|setback| setback.error);
            task.is_paused =
                self.is_paused && !(task.questions.is_empty() && task.subgraphs.is_empty());
        }
        task
    }

    fn subgraph(&mut self, address: &Address, mut steps: Vec<SubgraphStep>) -> GraphRun {
        steps.sort_by_key(|step| step.step);
        let (mut run, mut number, mut tasks) = (GraphRun::default(), 0, Vec::new());
        for SubgraphStep {
            graph,
            step,
            last,
            next,
            log,
        } in steps
        {
            match step {
                0 => run.entry = log.routes.into_iter().map(Route::Stored).collect(),
                // The previous step may have been stored without a log, so the tasks come from
                // `last`.
                _ if step != number + 1 || tasks.is_empty() => {
                    let plain = |ran: &SavedNode| SavedNode {
                        value: None,
                        ..ran.clone()
                    };
                    let tasks = Vec::from_iter(last.iter().map(plain));
                    run.steps
                        .push(self.finished_step(address, step, &tasks, &last, log));
                }
                _ => run
                    .steps
                    .push(self.finished_step(address, step, &tasks, &last, log)),
            }
            (run.graph, number, tasks) = (GraphId::Named(graph), step, next);
        }
        run.steps
            .extend(self.unfinished_step(address, number + 1, &tasks));
        run
    }
}

/// The address of each task that calls its node, and an entry for it that has only its argument.
fn addressed(
    graph: &Address,
    step: u64,
    tasks: &[SavedNode],
) -> impl Iterator<Item = (Address, Task)> {
    let numbered = tasks
        .chunk_by(|a, b| a.node == b.node)
        .flat_map(|same_node| same_node.iter().enumerate());
    numbered
        .filter(|(_, saved)| !saved.idle)
        .map(move |(place, saved)| {
            let item = saved.value.is_some().then_some(place);
            let task = Task {
                argument: saved.value.clone(),
                ..Task::new(&saved.node, item)
            };
            (graph.task(step, &saved.node, item), task)
        })
}

/// Takes out the first entry whose address is `outer` or lies below it.
fn take_within<T>(entries: &mut BTreeMap<Address, T>, outer: &Address) -> Option<(Address, T)> {
    let (first, _) = entries
        .range(outer..)
        .next()
        .filter(|(first, _)| first.below(outer).is_some())?;
    entries.remove_entry(&first.clone())
}

fn add_note(task: &mut Task, key: &str, note: Note) {
    let key = key.to_owned();
    match note {
        Note::Setback(setback) => task.setbacks.push(Setback {
            subgraphs: BTreeMap::new(),
            error: setback.error,
            then: setback.then,
        }),
        Note::Question(question, Answer::Missing) => {
            task.questions.extend(question.map(|asked| (key, asked)))
        }
        Note::Question(question, Answer::Forgotten) => task.exchanges.push(Exchange {
            key,
            question,
            answer: None,
        }),
        Note::Question(question, Answer::Given(answer)) => task.exchanges.push(Exchange {
            key,
            question,
            answer: Some(answer),
        }),
        Note::Step(_) => {}
    }
}
