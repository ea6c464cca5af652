//! Records a run as it happens, from events that parallel tasks send in any order.

use std::collections::HashMap;

use super::{
    Source, Transcript,
    tree::{Ending, GraphId, GraphRun, Route, Setback, Step, Task, Turn},
};
use crate::{Event, EventKind, Path, Run, Topics, step::saved::Remedy};

impl<T: Send + 'static> Run<T> {
    /// Runs the graph, and records what happens for a snapshot test.
    pub async fn transcript(self) -> Transcript<T> {
        let mut subject = None;
        let run = self.set(|options| subject = options.subject);
        let topics =
            Topics::STEPS | Topics::NODES | Topics::UPDATES | Topics::ROUTES | Topics::STATE;
        let mut events = run.topics(topics).stream();
        let (mut run, mut places, mut ending) =
            (GraphRun::default(), Places::default(), Ending::Done);
        run.graph = subject.map_or(GraphId::Unknown, |subject| GraphId::Known(subject.graph));
        while let Some(event) = events.next().await {
            match event.kind {
                EventKind::Paused => ending = Ending::Paused,
                EventKind::Failed { error } => ending = Ending::Failed(error),
                _ => _ = places.add(&mut run, event),
            }
        }
        let result = events.finish().await;
        let last_state = result
            .as_ref()
            .err()
            .and_then(|error| error.0.state.as_deref());
        let codec = subject.and_then(|subject| subject.state);
        (run.states).extend(
            codec
                .zip(last_state)
                .and_then(|(codec, state)| codec.show(state)),
        );
        let turn = Turn {
            input: None,
            run,
            ending,
        };
        Transcript::new(Source::Run, vec![turn], result)
    }
}

/// The position of each task, by its name, in the newest step of one graph.
#[derive(Default)]
struct Places {
    tasks: HashMap<String, usize>,
    /// The same for each subgraph of that step, by its task's position and its key.
    subgraphs: HashMap<(usize, String), Places>,
}

impl Places {
    fn add(&mut self, run: &mut GraphRun, event: Event) -> Option<()> {
        let (places, run) = self.descend(run, &event.path)?;
        match (event.kind, event.task) {
            (EventKind::StepStart { tasks }, _) => {
                if let Some(task) = tasks.first() {
                    run.graph = GraphId::Known(task.node().graph());
                }
                let tasks = Vec::from_iter(
                    tasks
                        .iter()
                        .map(|id| Task::new(id.node().name(), id.item())),
                );
                places.tasks = tasks
                    .iter()
                    .map(|task| task.task.clone())
                    .zip(0..)
                    .collect();
                places.subgraphs.clear();
                run.steps.push(Step::new(event.step, tasks));
            }
            (EventKind::Route { edge }, _) => {
                run.graph = GraphId::Known(edge.graph);
                let routes = run.steps.last_mut().map(|step| &mut step.routes);
                routes.unwrap_or(&mut run.entry).push(Route::Live(edge));
            }
            // Only the first state is kept, since the writes hold every value that later states
            // add.
            (EventKind::State { state }, _) if run.states.is_empty() => {
                run.states.extend(state.to_value())
            }
            (kind, Some(id)) => {
                let place = *places.tasks.get(&id.to_string())?;
                run.steps.last_mut()?.tasks.get_mut(place)?.add(kind);
            }
            (_, None) => {}
        }
        Some(())
    }

    fn descend<'a>(
        &'a mut self,
        run: &'a mut GraphRun,
        path: &Path,
    ) -> Option<(&'a mut Self, &'a mut GraphRun)> {
        path.segments()
            .iter()
            .try_fold((self, run), |(places, run), segment| {
                let place = *places
                    .tasks
                    .get(&Task::name(segment.node(), segment.item()))?;
                let task = run.steps.last_mut()?.tasks.get_mut(place)?;
                let key = segment.key().unwrap_or_default().to_owned();
                let places = places.subgraphs.entry((place, key.clone())).or_default();
                Some((places, task.subgraphs.entry(key).or_default()))
            })
    }
}

impl Task {
    fn add(&mut self, kind: EventKind) {
        match kind {
            EventKind::NodeStart { argument } => self.argument = argument,
            EventKind::NodeEnd { returned } => self.returned = returned,
            EventKind::NodePaused => self.is_paused = true,
            EventKind::NodeFailed { error } => self.error = Some(error),
            EventKind::Retry { error, .. } => self.set_back(error, Remedy::Retry),
            EventKind::Fallback { error } => self.set_back(error, Remedy::Fallback),
            EventKind::Question { key, value } => _ = self.questions.insert(key, value),
            EventKind::Answer { key, value } => _ = self.answers.insert(key, value),
            EventKind::Update { update } => match update.changes() {
                Ok(changes) => self.writes.extend(changes),
                Err(error) => self.error = Some(format!("its update cannot be shown: {error}")),
            },
            _ => {}
        }
    }

    fn set_back(&mut self, error: String, then: Remedy) {
        let subgraphs = std::mem::take(&mut self.subgraphs);
        self.setbacks.push(Setback {
            subgraphs,
            error,
            then,
        });
    }
}
