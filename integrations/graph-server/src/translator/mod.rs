//! Translates a graph's events for its clients.
//!
//! This module turns each event into [`Happening`]s. `modes`, `callbacks` and `protocol` each write those
//! in one family of LangGraph's formats.

mod callbacks;
mod emitted;
mod happening;
mod ids;
mod modes;
mod protocol;
mod running;
mod screen;
mod writers;

use std::{mem, sync::Arc};

use graph_runtime::{Event, EventKind, NodeId, Path, TaskId, Topics, Written};
use serde_json::{Value, json};

use crate::{
    catalog::RunEntry,
    dialect::Wire,
    event_log::{Events, Mode},
    feed::Feed,
    json::{Fields, into_fields, json_or_error, to_json},
    plan::{Ending, START},
    snapshot::{Phase, Snapshot},
};
use callbacks::Callbacks;
use happening::{Happening, Status, Task, TaskNews};
use ids::MessageIds;
use modes::Modes;
use protocol::Protocol;
use running::{Running, RunningGraph, RunningTask};
use screen::Screen;
use writers::Writers;

pub(crate) struct Translator {
    wire: Arc<Wire>,
    out: Writers,
    running: Running,
    screen: Screen,
    pub ids: Arc<MessageIds>,
}

impl Translator {
    /// Announces the run's start.
    pub fn start(
        run: Arc<RunEntry>,
        wire: Arc<Wire>,
        events: Events,
        feed: Option<Arc<Feed>>,
    ) -> Self {
        let dialect = wire.dialect;
        let mut out = Writers {
            protocol: feed.map(|feed| Protocol::new(feed, wire.clone(), run.clone())),
            callbacks: (events.view.modes.contains(&Mode::Events)).then(|| Callbacks {
                run: run.clone(),
                log: events.log.clone(),
                dialect,
            }),
            modes: Modes {
                run,
                events,
                dialect,
            },
        };
        out.write(Happening::RunStarted);
        Self {
            wire,
            out,
            running: Running::default(),
            screen: Screen::default(),
            ids: Arc::default(),
        }
    }

    fn is_asked(&self, modes: &[Mode]) -> bool {
        modes.iter().any(|&mode| self.out.modes.is_asked(mode))
    }

    pub fn wants_checkpoints(&self) -> bool {
        self.is_asked(&[Mode::Checkpoints, Mode::Debug])
    }

    /// Whether it needs the state after each step.
    fn follows_state(&self) -> bool {
        self.out.protocol.is_some()
            || self.wants_checkpoints()
            || self.is_asked(&[Mode::Values, Mode::Events])
            || (self.wire.dialect.is_live() && self.is_asked(&[Mode::Tasks]))
    }

    /// Whether it needs the state that the run begins with, if only to know which messages are not new.
    pub fn wants_state(&self) -> bool {
        self.follows_state()
            || (self.wire.dialect.is_live()
                && self.is_asked(&[Mode::Messages, Mode::MessagesTuple]))
    }

    pub fn topics(&self) -> Topics {
        let always = Topics::STEPS | Topics::NODES | Topics::UPDATES | Topics::CUSTOM;
        if self.wants_state() {
            always | Topics::STATE
        } else {
            always
        }
    }

    pub fn translate(&mut self, event: Event) {
        let Event {
            path,
            step,
            task,
            kind,
            ..
        } = event;
        let is_first = self.running.is_empty();
        let Some(task) = task else {
            if matches!(kind, EventKind::StepEnd { .. }) && path.is_empty() {
                self.step_ended(step);
            }
            let is_seen = path.is_empty()
                || self.out.protocol.is_some()
                || self.out.modes.events.view.subgraphs;
            if let EventKind::State { state, .. } = kind
                && (is_first || (is_seen && self.follows_state()))
            {
                self.state(&path, into_fields(json_or_error(state.to_value())));
            }
            return;
        };
        self.enter(&path);
        match kind {
            EventKind::NodeStart { argument, .. } => {
                self.started(&path, task, step, argument.map(to_json))
            }
            EventKind::Custom { payload, .. } => self.emitted(&path, task, &payload),
            EventKind::Retry { error, .. } | EventKind::Fallback { error, .. } => {
                self.attempt_ended(&path, task, Status::Retrying(&error));
            }
            EventKind::NodeEnd { .. } => self.attempt_ended(&path, task, Status::Done),
            EventKind::NodePaused { .. } => self.attempt_ended(&path, task, Status::Paused),
            EventKind::NodeFailed { error, .. } => {
                self.attempt_ended(&path, task, Status::Failed(&error))
            }
            EventKind::Update { update, .. } => self.committed(&path, task, step, &update),
            _ => {}
        }
    }

    /// Notes that all the events of a step of the outermost graph have been written.
    pub fn step_ended(&self, step: u64) {
        self.out.modes.events.log.cover(step);
    }

    /// Reports what a task of the outermost graph wrote in an earlier attempt of the run.
    pub fn wrote_earlier(&mut self, node: NodeId, step: u64, written: Value) {
        let (dialect, node) = (self.wire.dialect, node.name());
        let id = dialect.task_id(format!("{node}@{step}"), &[], node, step);
        let segment = dialect.segment(node, node, &id);
        let task = Task {
            id,
            node,
            step,
            attempt: 1,
            label: None,
            written_metadata: Default::default(),
            namespace: Arc::default(),
            segment,
        };
        self.out.task(
            &task,
            TaskNews::Wrote(&self.wire.show_update(written, |_| {})),
        );
    }

    fn enter(&mut self, path: &Path) {
        if let Some(namespace) = self.running.enter(path) {
            self.out.write(Happening::SubgraphStarted(&namespace));
        }
    }

    /// Reports a graph's state, which is given as it is stored.
    pub fn state(&mut self, path: &Path, mut values: Fields) {
        let is_first = self.running.is_empty();
        self.wire.show(&mut values, |message| {
            if is_first {
                self.screen.assume(message);
            }
        });
        self.enter(path);
        if let Some(graph) = self.running.graph(path) {
            graph.values = values.into();
            self.out
                .write(Happening::State(&graph.namespace, &graph.values));
        }
    }

    /// Reports the checkpoint that holds the latest state, or the thread's start.
    pub fn checkpoint(&mut self, snapshot: Snapshot) {
        let snapshot = snapshot.shown(&self.wire);
        let values = match self.running.graph(&Path::default()) {
            Some(graph) if snapshot.id != START => &graph.values,
            _ => &snapshot.values().into(),
        };
        self.out.write(Happening::Checkpoint(&snapshot, values));
    }

    fn started(&mut self, path: &Path, id: TaskId, step: u64, argument: Option<Value>) {
        let mut running = self.running.new_task(path, id, step, self.wire.dialect);
        // An argument may have been taken from a hidden field.
        let shown = argument.as_ref().filter(|_| !self.wire.hides_fields());
        Arc::make_mut(&mut running.task).label = shown.map(happening::label);
        let state = self
            .running
            .graph(path)
            .filter(|_| self.wire.dialect.is_live());
        let input = shown.or(state.map(|graph| &graph.values));
        self.out.task(
            &running.task,
            TaskNews::Status(Status::Running, running.started.elapsed()),
        );
        self.out.task(
            &running.task,
            TaskNews::Started(input.unwrap_or(&Value::Null)),
        );
        self.running.put(path, id, running);
    }

    fn attempt_ended(&mut self, path: &Path, id: TaskId, status: Status<'_>) {
        let Some(mut running) = self.running.take(path, id) else {
            return;
        };
        self.close_subgraphs(&mut running, status);
        (self.ids).forget(&(path.clone(), id, running.task.step, running.task.attempt));
        if let (Some(reply), Status::Done) = (running.own_reply.take(), status) {
            self.screen.finish(&mut self.out, &reply, None);
        }
        // A reply that is unfinished now was dropped, as by a timeout.
        for message in &running.messages {
            if status.error().is_some() || self.screen.is_streaming(message) {
                self.screen.withdraw(&mut self.out, message);
            }
        }
        // If the task that runs this graph fails, these are void too.
        if let Some(host) = self.running.host(path) {
            host.messages.append(&mut running.messages);
        }
        running.messages.clear();
        running.has_returned = matches!(status, Status::Done);
        if let Status::Retrying(_) = status {
            Arc::make_mut(&mut running.task).begin_next_attempt();
        }
        self.out.task(
            &running.task,
            TaskNews::Status(status, running.started.elapsed()),
        );
        match status {
            Status::Paused | Status::Failed(_) => {
                self.out
                    .task(&running.task, TaskNews::Ended(&json!({}), status.error()));
            }
            _ => self.running.put(path, id, running),
        }
    }

    fn close_subgraphs(&mut self, host: &mut RunningTask, status: Status<'_>) {
        for path in mem::take(&mut host.subgraphs) {
            if let Some(mut graph) = self.running.leave(&path) {
                host.messages.extend(self.close_tasks(&mut graph, status));
                self.out
                    .write(Happening::SubgraphEnded(&graph.namespace, status));
            }
        }
    }

    /// Closes the tasks of a step that was never committed, and gives the ids of their messages.
    fn close_tasks(&mut self, graph: &mut RunningGraph, status: Status<'_>) -> Vec<String> {
        let mut messages = Vec::new();
        for mut running in mem::take(&mut graph.tasks).into_values() {
            self.close_subgraphs(&mut running, status);
            messages.append(&mut running.messages);
            if running.has_returned {
                self.out
                    .task(&running.task, TaskNews::Ended(&json!({}), None));
            }
        }
        messages
    }

    fn committed(&mut self, path: &Path, id: TaskId, step: u64, update: &Written) {
        // A task that returned in an earlier run has had no events in this one.
        let running = self.running.take(path, id);
        let RunningTask {
            task, has_returned, ..
        } = running.unwrap_or_else(|| self.running.new_task(path, id, step, self.wire.dialect));
        let mut host = self.running.host(path);
        let written = self
            .wire
            .show_update(json_or_error(update.to_value()), |message| {
                self.screen.show(&mut self.out, &task, message);
                if let (Some(host), Some(id)) = (&mut host, message["id"].as_str()) {
                    host.sends(id);
                }
            });
        if has_returned {
            self.out.task(&task, TaskNews::Ended(&written, None));
        }
        self.out.task(&task, TaskNews::Wrote(&written));
    }

    /// Closes what is still open once the graph has stopped. `head` is the thread as clients see it.
    pub fn finish(&mut self, ending: &Ending, head: Option<&Snapshot>) {
        if let Some(mut graph) = self.running.leave(&Path::default()) {
            self.close_tasks(&mut graph, Status::Paused);
        }
        let (Ending::Success, Some(head)) = (ending, head) else {
            return;
        };
        if head.phase == Phase::Paused {
            self.out.write(Happening::Paused(head));
        }
        if self.out.callbacks.is_some() {
            self.out.write(Happening::Output(&head.output()));
        }
    }

    /// Announces the run's end, which comes once its thread is free.
    pub fn end(mut self, ending: &Ending) {
        self.out.write(Happening::RunEnded(ending));
    }
}
