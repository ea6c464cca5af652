//! A run's events in LangGraph's stream modes.

use std::{
    fmt::Display,
    io::Write,
    sync::{
        Arc,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Release},
        },
    },
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::ring::{Cursor, Ring};

/// Enough for a token with its metadata.
const USUAL_FRAME_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    Values,
    Updates,
    Messages,
    MessagesTuple,
    Custom,
    Tasks,
    Checkpoints,
    Debug,
    Events,
    Tools,
    /// LangGraph's server takes this mode, and sends nothing in it.
    Lifecycle,
    /// Each change in a task's status, as it happens. LangGraph does not have this mode.
    Nodes,
}

impl Mode {
    /// Whether the mode's events repeat earlier data. Such events are made only if the run asks for them.
    pub fn is_costly(self) -> bool {
        matches!(
            self,
            Self::Values
                | Self::Messages
                | Self::Tasks
                | Self::Checkpoints
                | Self::Debug
                | Self::Events
        )
    }
}

/// Which events a client wants.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EventFilter {
    pub modes: Vec<Mode>,
    pub subgraphs: bool,
}

/// Which clients an event is for.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Audience {
    All,
    Nobody,
    Root(Mode),
    Subgraph(Mode),
    /// The clients that do not see subgraphs, for what the others have had from one.
    Outside(Mode),
}

impl Audience {
    /// Whether the event can be made again from a checkpoint, or is of no interest after its step.
    pub fn is_repeatable(self) -> bool {
        matches!(
            self,
            Self::All | Self::Root(Mode::Values | Mode::Updates | Mode::Checkpoints | Mode::Nodes)
        )
    }
}

/// An event's place among all those of its run. Each time a process takes the run, the numbers begin again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EventId {
    pub attempt: u32,
    pub number: usize,
}

impl EventId {
    /// Reads `Last-Event-ID`. The default is the place before all events, and `None` is an id that is not ours.
    pub fn parse(given: Option<&str>) -> Option<Self> {
        let Some(id) = given.filter(|id| !matches!(*id, "0" | "-1" | "-")) else {
            return Some(Self::default());
        };
        let (attempt, number) = id.split_once('-')?;
        Some(Self {
            attempt: attempt.parse().ok()?,
            number: number.parse::<u32>().ok()? as usize,
        })
    }
}

impl EventFilter {
    pub fn shows(&self, audience: Audience) -> bool {
        match audience {
            Audience::All => true,
            Audience::Nobody => false,
            Audience::Root(mode) => self.modes.contains(&mode),
            Audience::Outside(mode) => !self.subgraphs && self.modes.contains(&mode),
            Audience::Subgraph(mode) => self.subgraphs && self.modes.contains(&mode),
        }
    }
}

/// The events of one run. Clones share them.
#[derive(Clone)]
pub(crate) struct EventLog {
    pub ring: Ring<Audience>,
    pub attempt: u32,
    /// The last step whose events are all here, or were in an earlier attempt. Steps count from 1.
    covered: Arc<AtomicU64>,
}

impl EventLog {
    pub fn new(capacity: usize, attempt: u32) -> Self {
        let (ring, covered) = (Ring::new(capacity), Arc::default());
        Self {
            ring,
            attempt,
            covered,
        }
    }

    pub fn push(&self, audience: Audience, event: impl Display, data: &impl Serialize) {
        let mut frame = Vec::with_capacity(USUAL_FRAME_BYTES);
        // Nothing here can fail: a vector takes every write, and the data is always JSON.
        _ = write!(frame, "event: {event}\ndata: ");
        _ = serde_json::to_writer(&mut frame, data);
        self.ring.push(audience, |number| {
            _ = write!(frame, "\nid: {}-{number}\n\n", self.attempt);
            str::from_utf8(&frame).unwrap_or_default().into()
        });
    }

    pub fn id(&self, number: usize) -> EventId {
        EventId {
            attempt: self.attempt,
            number,
        }
    }

    pub fn cover(&self, step: u64) {
        self.covered.store(step, Release);
    }

    pub fn covers(&self) -> Option<u64> {
        Some(self.covered.load(Acquire)).filter(|&step| step > 0)
    }

    /// Frees all but the closing events after `delay`.
    pub fn expire_after(&self, delay: Duration) -> impl Future<Output = ()> + use<> {
        self.ring
            .expire_after(delay, |audience| matches!(audience, Audience::All))
    }

    /// A cursor for the events after this one. If the id is not of this log, it begins with a `gap` event.
    pub fn cursor(&self, view: EventFilter, after: Option<EventId>) -> Cursor<Audience> {
        let is_here = |id: &EventId| {
            *id == EventId::default()
                || (id.attempt == self.attempt && id.number <= self.ring.end())
        };
        let next = after.filter(is_here).map(|id| id.number);
        self.ring
            .cursor(next, move |audience| view.shows(*audience))
    }
}

/// A run's log, with the choice of events that the run was started with.
#[derive(Clone)]
pub(crate) struct Events {
    pub log: EventLog,
    pub view: EventFilter,
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::ring::gap;

    fn view() -> EventFilter {
        EventFilter {
            modes: vec![Mode::Custom],
            subgraphs: false,
        }
    }

    #[tokio::test]
    async fn a_cursor_that_never_reads_holds_no_memory() {
        let log = EventLog::new(10_000, 1);
        let mut cursor = log.cursor(view(), EventId::parse(None));
        for number in 0..10_000 {
            log.push(Audience::Root(Mode::Custom), "custom", &json!(number));
            assert!(log.ring.bytes() <= 10_000);
        }
        log.push(Audience::All, "end", &Value::Null);
        log.ring.close();
        log.expire_after(Duration::ZERO).await;
        assert!(log.ring.bytes() < 100);
        let rest = format!(
            "{}event: end\ndata: null\nid: {}-10001\n\n",
            gap("expired"),
            log.attempt
        );
        assert_eq!(cursor.read().await.unwrap(), rest);
        assert_eq!(cursor.read().await, None);
    }
}
