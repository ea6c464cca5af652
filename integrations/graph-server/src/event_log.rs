//! A run's latest events, as server-sent frames.
//!
//! The run appends and never waits. Each client has only a cursor, so a slow one costs no memory:
//! it falls off the end of the log and is told so with a `gap` event.

use std::{collections::VecDeque, fmt::Display, sync::Arc, time::Duration};

use axum::body::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

/// The log keeps this many frames whatever their size, so that the events of one step do not push
/// each other out.
const MIN_FRAMES: usize = 16;
const CHUNK_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    Values,
    Updates,
    Messages,
    MessagesTuple,
    Custom,
    Tasks,
    /// Each change in a task's status, as it happens. LangGraph does not have this mode.
    Nodes,
}

impl Mode {
    /// Whether the mode's events repeat earlier data. Such events are made only if the run asks for them.
    pub fn is_costly(self) -> bool {
        matches!(self, Self::Values | Self::Messages | Self::Tasks)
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
}

impl EventFilter {
    fn shows(&self, audience: Audience) -> bool {
        match audience {
            Audience::All => true,
            Audience::Root(mode) => self.modes.contains(&mode),
            Audience::Subgraph(mode) => self.subgraphs && self.modes.contains(&mode),
        }
    }
}

#[derive(Default)]
struct Ring {
    frames: VecDeque<(Audience, Box<str>)>,
    /// The number of the first frame that is kept.
    first: usize,
    bytes: usize,
    closed: bool,
}

impl Ring {
    fn end(&self) -> usize {
        self.first + self.frames.len()
    }

    fn expire(&mut self) {
        let is_closing = |(audience, _): &&(Audience, _)| matches!(audience, Audience::All);
        let expired = self.frames.len() - self.frames.iter().rev().take_while(is_closing).count();
        self.frames = self.frames.split_off(expired);
        self.first += expired;
        self.bytes = self.frames.iter().map(|(_, frame)| weight(frame)).sum();
    }
}

fn weight(frame: &str) -> usize {
    frame.len() + size_of::<(Audience, Box<str>)>()
}

/// The events of one run. Clones share them.
#[derive(Clone)]
pub(crate) struct EventLog {
    ring: Arc<watch::Sender<Ring>>,
    /// Distinguishes this log's event ids from those that the run had before a restart.
    epoch: u32,
    capacity: usize,
}

impl EventLog {
    pub fn new(capacity: usize) -> Self {
        let epoch = Uuid::now_v7().as_u128() as u32;
        Self {
            ring: Arc::default(),
            epoch,
            capacity,
        }
    }

    pub fn push(&self, audience: Audience, event: impl Display, data: &Value) {
        let mut frame = format!("event: {event}\ndata: {data}\nid: {:x}-", self.epoch);
        self.ring.send_modify(|ring| {
            frame += &format!("{}\n\n", ring.end() + 1);
            ring.bytes += weight(&frame);
            ring.frames.push_back((audience, frame.into()));
            while ring.bytes > self.capacity && ring.frames.len() > MIN_FRAMES {
                ring.bytes -= ring
                    .frames
                    .pop_front()
                    .map_or(0, |(_, frame)| weight(&frame));
                ring.first += 1;
            }
        });
    }

    pub fn close(&self) {
        self.ring.send_modify(|ring| ring.closed = true);
    }

    /// Frees all but the closing events after `delay`, even if some clients still have cursors.
    pub fn expire_after(&self, delay: Duration) -> impl Future<Output = ()> + use<> {
        let ring = Arc::downgrade(&self.ring);
        async move {
            tokio::time::sleep(delay).await;
            if let Some(ring) = ring.upgrade() {
                ring.send_modify(Ring::expire);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.ring.borrow().bytes
    }

    /// A cursor that begins after the event with the id `after`, or else at the start.
    pub fn cursor(&self, view: EventFilter, after: Option<&str>) -> Cursor {
        let ring = self.ring.subscribe();
        let next = match after {
            None | Some("0" | "-1" | "-") => Some(0),
            Some(id) => (id.strip_prefix(&format!("{:x}-", self.epoch)))
                .and_then(|number| number.parse().ok())
                .filter(|&number| number <= ring.borrow().end()),
        };
        Cursor {
            _log: self.clone(),
            ring,
            view,
            next,
        }
    }
}

/// A run's log, with the choice of events that the run was started with.
#[derive(Clone)]
pub(crate) struct Events {
    pub log: EventLog,
    pub view: EventFilter,
}

/// The frame that tells a client that it has missed events.
pub(crate) fn gap(reason: &str) -> String {
    format!("event: gap\ndata: {}\n\n", json!({ "reason": reason }))
}

pub(crate) struct Cursor {
    /// Keeps the log alive, so that its expiry can still free the frames that this cursor holds.
    _log: EventLog,
    ring: watch::Receiver<Ring>,
    view: EventFilter,
    /// The number of the next frame. It is `None` if the client gave an unknown id and has yet to get
    /// its `gap` event.
    next: Option<usize>,
}

impl Cursor {
    /// The next frames, or none at the log's end. It is safe to cancel.
    pub async fn read(&mut self) -> Option<Bytes> {
        loop {
            let (chunk, closed) = self.take();
            if !chunk.is_empty() {
                return Some(chunk.into());
            }
            if closed || self.ring.changed().await.is_err() {
                return None;
            }
        }
    }

    fn take(&mut self) -> (String, bool) {
        let ring = self.ring.borrow_and_update();
        let (mut chunk, mut next) = match self.next {
            None => (gap("unknown_id"), ring.first),
            Some(next) if next < ring.first => (gap("expired"), ring.first),
            Some(next) => (String::new(), next),
        };
        for (audience, frame) in ring.frames.range(next - ring.first..) {
            if chunk.len() >= CHUNK_BYTES {
                break;
            }
            if self.view.shows(*audience) {
                chunk += frame;
            }
            next += 1;
        }
        self.next = Some(next);
        (chunk, ring.closed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            assert!(log.bytes() <= 10_000);
        }
        log.push(Audience::All, "end", &Value::Null);
        log.close();
        log.expire_after(Duration::ZERO).await;
        assert!(log.bytes() < 100);
        let rest = format!(
            "{}event: end\ndata: null\nid: {:x}-10001\n\n",
            gap("expired"),
            log.epoch
        );
        assert_eq!(cursor.read().await.unwrap(), rest);
        assert_eq!(cursor.read().await, None);
    }
}
