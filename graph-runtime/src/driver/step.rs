//! The half of the driver that knows the state's type. It decodes checkpoints and task results, and
//! applies the step rules to them.

use std::sync::Arc;

use super::{
    Breakpoints, Checkpoint, Group, Next,
    bytes::{self, Snapshot, decode, encode},
};
use crate::{
    BoxFuture, ErrorKind, NodeId, Path, RunError, Stored, TaskId,
    error::Halt,
    run::engine::{Engine, LoneTask},
    step::{
        frontier::Frontier,
        gather::Gather,
        next::Detail,
        saved::SavedFrontier,
        task::{Input, TaskOutput},
        translate::Translator,
    },
    task::scope::{RunScope, Scope},
    topology::layout::Source,
};

pub(super) trait AnyGraph: Send + Sync {
    fn start(&self, input: &[u8], breakpoints: &Breakpoints) -> Result<Checkpoint, RunError>;
    fn load(&self, checkpoint: &[u8]) -> Result<Arc<dyn AnyStep>, RunError>;
}

pub(super) trait AnyStep: Send + Sync {
    fn run(&self, task: usize, run: RunScope)
    -> Result<BoxFuture<Result<Vec<u8>, Halt>>, RunError>;
    fn commit(&self, results: &[&[u8]], breakpoints: &Breakpoints) -> Result<Checkpoint, RunError>;
}

#[derive(Clone)]
pub(super) struct Typed<S: Stored>(pub Arc<dyn Engine<S>>);

struct Loaded<S: Stored> {
    graph: Typed<S>,
    number: u64,
    state: Arc<S>,
    frontier: SavedFrontier,
    /// Each task that calls a node, with its index in `frontier.next`. The tasks keep their stored
    /// order, so their numbers stay the same even if the graph's nodes have been reordered since.
    calls: Vec<(usize, TaskId)>,
}

impl<S: Stored> Typed<S> {
    fn translator(&self) -> Result<Translator<S>, RunError> {
        self.0.translator()
    }

    /// Commits the task results that were gathered in `step`, and chooses the next step.
    fn advance(
        &self,
        step: u64,
        mut state: S,
        mut gather: Gather<S>,
        mut frontier: Frontier,
        breakpoints: &Breakpoints,
    ) -> Result<Checkpoint, RunError> {
        let (layout, translator) = (self.0.layout(), self.translator()?);
        let ran = gather.ran.iter().filter_map(|(from, _)| match from {
            Source::Node(node) => Some(*node),
            Source::Start | Source::Join(_) => None,
        });
        let break_after = breakpoints.follow_any(layout, ran);
        S::__commit(&mut state, gather.staged);
        frontier.advance(
            layout,
            &mut gather.ran,
            Detail::Tasks,
            |from, returned, next| {
                self.0.route(from, returned, &state, next);
            },
        )?;

        let bytes = encode(&Snapshot {
            step,
            version: translator.state.version,
            fields: translator.snapshot(&state)?,
            frontier: translator.save_frontier(&frontier)?,
        })?;
        let next = if frontier.next.is_empty() {
            let verdict = frontier.finish(layout).map(drop);
            Next::End(verdict.map_err(|error| error.at(&Path::default(), step, None)))
        } else {
            Next::Step {
                groups: self.groups(&frontier),
                at_breakpoint: break_after || breakpoints.precede(layout, &frontier),
            }
        };
        Ok(Checkpoint { step, bytes, next })
    }

    fn groups(&self, frontier: &Frontier) -> Vec<Group> {
        let same_node = frontier.next.chunk_by(|a, b| a.node == b.node);
        let calls = same_node.filter(|tasks| tasks[0].is_call());
        let groups = calls.map(|tasks| Group {
            node: self.0.layout().nodes[tasks[0].node].name.to_owned(),
            tasks: tasks.len(),
            concurrency: self
                .0
                .policy(tasks[0].node)
                .concurrency
                .map(|limit| limit.max(1)),
        });
        groups.collect()
    }
}

impl<S: Stored> AnyGraph for Typed<S> {
    fn start(&self, input: &[u8], breakpoints: &Breakpoints) -> Result<Checkpoint, RunError> {
        let input = bytes::read_input(&self.translator()?, input)?;
        let state = S::default();
        let gather = Gather::of_input(&state, input)?;
        self.advance(0, state, gather, Frontier::default(), breakpoints)
    }

    fn load(&self, checkpoint: &[u8]) -> Result<Arc<dyn AnyStep>, RunError> {
        let translator = self.translator()?;
        let mut snapshot: Snapshot = decode(checkpoint)?;
        let mut calls: Vec<(usize, TaskId)> = Vec::new();
        for (place, stored) in snapshot.frontier.next.iter().enumerate() {
            let node = NodeId::new(translator.layout, translator.find(&stored.node)?);
            let earlier = calls.last().filter(|(_, earlier)| earlier.node == node);
            let earlier = earlier.and_then(|(_, earlier)| earlier.item);
            let item = stored
                .value
                .as_ref()
                .map(|_| earlier.map_or(0, |item| item + 1));
            calls.extend((!stored.idle).then_some((place, TaskId { node, item })));
        }
        Ok(Arc::new(Loaded {
            graph: self.clone(),
            number: snapshot.step + 1,
            state: Arc::new(snapshot.take_state(&translator)?),
            frontier: snapshot.frontier,
            calls,
        }))
    }
}

impl<S: Stored> Loaded<S> {
    fn miscounted(&self, given: &str) -> RunError {
        let message = format!(
            "step {} has {} tasks, and was given {given}",
            self.number,
            self.calls.len()
        );
        RunError::new(ErrorKind::Incompatible, message)
    }

    fn apply(&self, results: &[&[u8]], breakpoints: &Breakpoints) -> Result<Checkpoint, RunError> {
        let translator = self.graph.translator()?;
        let blame = |task, error: RunError| error.at(&Path::default(), self.number, Some(task));
        let Frontier { next, waiting } = translator.load_frontier(&self.frontier)?;
        let idle = next.iter().filter(|task| !task.is_call());
        let mut done: Vec<_> = idle
            .map(|task| (task.id(translator.layout), TaskOutput::default()))
            .collect();
        for (&(_, task), result) in self.calls.iter().zip(results) {
            let result = bytes::read_result(&translator, task.node.index, result);
            done.push((task, result.map_err(|error| blame(task, error))?));
        }
        done.sort_by_key(|(task, _)| task.node.index);

        let mut gather = Gather::default();
        for (task, done) in done {
            gather
                .add(&*self.state, task, done)
                .map_err(|error| blame(task, error))?;
        }
        let frontier = Frontier {
            next: Vec::new(),
            waiting,
        };
        self.graph.advance(
            self.number,
            S::clone(&self.state),
            gather,
            frontier,
            breakpoints,
        )
    }
}

impl<S: Stored> AnyStep for Loaded<S> {
    fn run(
        &self,
        task: usize,
        run: RunScope,
    ) -> Result<BoxFuture<Result<Vec<u8>, Halt>>, RunError> {
        let call = self.calls.get(task);
        let &(place, id) = call.ok_or_else(|| self.miscounted(&format!("task {task}")))?;
        let (stored, step) = (&self.frontier.next[place], self.number);
        let translator = self.graph.translator()?;
        let mut task = translator.load_task(stored)?;
        if let Input::Item(item, _) = &mut task.input {
            *item = id.item.unwrap_or_default();
        }

        let mut scope = Scope::root(run);
        scope.keep_former_name(step, task.node, &stored.node);
        let running = self.graph.0.run_task(LoneTask {
            task,
            state: self.state.clone(),
            step,
            scope,
        });
        Ok(Box::pin(async move {
            let result = translator.save_output(id.node.index, &running.await.0?);
            let result = result.and_then(|result| encode(&result));
            Ok(result.map_err(|error| error.at(&Path::default(), step, Some(id)))?)
        }))
    }

    fn commit(&self, results: &[&[u8]], breakpoints: &Breakpoints) -> Result<Checkpoint, RunError> {
        if results.len() != self.calls.len() {
            return Err(self.miscounted(&format!("{} results", results.len())));
        }
        let committed = self.apply(results, breakpoints);
        committed.map_err(|error| error.at(&Path::default(), self.number, None))
    }
}
