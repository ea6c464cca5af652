//! A run's events in LangGraph's stream modes.

use std::{fmt::Display, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::ring::{Cursor, Ring};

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
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    All,
    Root(Mode),
    Subgraph(Mode),
    /// The clients that do not see subgraphs, for what the others have had from one.
    Outside(Mode),
}

impl EventFilter {
    fn shows(&self, audience: Audience) -> bool {
        match audience {
            Audience::All => true,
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
    /// Distinguishes this log's event ids from those that the run had before a restart.
    epoch: u32,
}

impl EventLog {
    pub fn new(capacity: usize) -> Self {
        let (ring, epoch) = (Ring::new(capacity), Uuid::now_v7().as_u128() as u32);
        Self { ring, epoch }
    }

    pub fn push(&self, audience: Audience, event: impl Display, data: &Value) {
        let start = format!("event: {event}\ndata: {data}\nid: {:x}-", self.epoch);
        self.ring
            .push(audience, |number| start + &format!("{number}\n\n"));
    }

    /// Frees all but the closing events after `delay`.
    pub fn expire_after(&self, delay: Duration) -> impl Future<Output = ()> + use<> {
        self.ring
            .expire_after(delay, |audience| matches!(audience, Audience::All))
    }

    /// A cursor that begins after the event with the id `after`, or else at the start.
    pub fn cursor(&self, view: EventFilter, after: Option<&str>) -> Cursor<Audience> {
        let next = match after {
            None | Some("0" | "-1" | "-") => Some(0),
            Some(id) => (id.strip_prefix(&format!("{:x}-", self.epoch)))
                .and_then(|number| number.parse().ok())
                .filter(|&number| number <= self.ring.end()),
        };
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
    use serde_json::json;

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
        let log = EventLog::new(10_000);
        let mut cursor = log.cursor(view(), None);
        for number in 0..10_000 {
            log.push(Audience::Root(Mode::Custom), "custom", &json!(number));
            assert!(log.ring.bytes() <= 10_000);
        }
        log.push(Audience::All, "end", &Value::Null);
        log.ring.close();
        log.expire_after(Duration::ZERO).await;
        assert!(log.ring.bytes() < 100);
        let rest = format!(
            "{}event: end\ndata: null\nid: {:x}-10001\n\n",
            gap("expired"),
            log.epoch
        );
        assert_eq!(cursor.read().await.unwrap(), rest);
        assert_eq!(cursor.read().await, None);
    }
}
