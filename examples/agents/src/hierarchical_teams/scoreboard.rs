//! Each worker's time and successes, from the run's events alone.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use graph_runtime::{Event, EventKind, Path, TaskId};
use tokio::time::Instant;

use super::Squad;

#[derive(Debug, Default)]
pub struct Scoreboard {
    /// By department and kind of worker, as in `accounts/junior`.
    pub scores: BTreeMap<String, Score>,
    started: HashMap<(Path, TaskId), Instant>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    pub succeeded: u32,
    pub failed: u32,
    pub time: Duration,
}

impl Scoreboard {
    pub fn record(&mut self, event: Event) {
        let is_worker = |task: &TaskId| [Squad::junior, Squad::senior].contains(&task.node());
        let (Some(task), [department, ..]) = (event.task.filter(is_worker), event.path.segments())
        else {
            return;
        };
        let worker = format!("{}/{}", department.node(), task.node().name());
        let score = self.scores.entry(worker).or_default();
        let key = (event.path, task);
        let count = match event.kind {
            EventKind::NodeStart { .. } => {
                self.started.insert(key, Instant::now());
                return;
            }
            EventKind::NodeEnd { .. } => &mut score.succeeded,
            EventKind::Fallback { .. } => &mut score.failed,
            _ => return,
        };
        // A task that falls back also ends, and must count only once.
        if let Some(start) = self.started.remove(&key) {
            *count += 1;
            score.time += start.elapsed();
        }
    }
}
