//! The latest frames of a stream of server-sent events.
//!
//! A run appends and never waits. Each client has only a cursor, so a slow one costs no memory:
//! it falls off the end of the ring and is told so with a `gap` event.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use axum::body::Bytes;
use serde_json::json;
use tokio::sync::watch;

/// A ring keeps this many frames whatever their size, so that the events of one step do not push
/// each other out.
const MIN_FRAMES: usize = 16;
const CHUNK_BYTES: usize = 32 << 10;

struct Frames<Tag> {
    /// Each frame has a tag, by which clients choose it.
    kept: VecDeque<(Tag, Box<str>)>,
    /// How many frames came before those that are kept.
    first: usize,
    bytes: usize,
    closed: bool,
}

impl<Tag> Frames<Tag> {
    fn end(&self) -> usize {
        self.first + self.kept.len()
    }

    fn weight(frame: &str) -> usize {
        frame.len() + size_of::<(Tag, Box<str>)>()
    }

    fn drop_oldest(&mut self) {
        if let Some((_, frame)) = self.kept.pop_front() {
            self.bytes -= Self::weight(&frame);
            self.first += 1;
        }
    }
}

/// Clones share their frames.
#[derive(Clone)]
pub(crate) struct Ring<Tag> {
    frames: Arc<watch::Sender<Frames<Tag>>>,
    capacity: usize,
    /// It sends nothing, and closes when the last clone of the ring is dropped.
    alive: watch::Sender<()>,
}

impl<Tag: Clone + Send + Sync + 'static> Ring<Tag> {
    pub fn new(capacity: usize) -> Self {
        let frames = Arc::new(watch::Sender::new(Frames {
            kept: VecDeque::new(),
            first: 0,
            bytes: 0,
            closed: false,
        }));
        Self {
            frames,
            capacity,
            alive: watch::Sender::new(()),
        }
    }

    /// Appends the frame that `write` makes from its number, which counts from 1.
    pub fn push(&self, tag: Tag, write: impl FnOnce(usize) -> String) {
        self.frames.send_modify(|frames| {
            let frame = write(frames.end() + 1);
            frames.bytes += Frames::<Tag>::weight(&frame);
            frames.kept.push_back((tag, frame.into()));
            while frames.bytes > self.capacity && frames.kept.len() > MIN_FRAMES {
                frames.drop_oldest();
            }
        });
    }

    pub fn close(&self) {
        self.frames.send_modify(|frames| frames.closed = true);
    }

    /// After `delay`, frees the frames that are here now, even if some clients still have cursors. Those at
    /// the end whose tags are `lasting` stay.
    pub fn expire_after(
        &self,
        delay: Duration,
        lasting: fn(&Tag) -> bool,
    ) -> impl Future<Output = ()> + use<Tag> {
        let (frames, end) = (Arc::downgrade(&self.frames), self.end());
        let mut alive = self.alive.subscribe();
        async move {
            // A busy server would otherwise hold a timer for each of a great many runs that it has forgotten.
            _ = tokio::time::timeout(delay, alive.changed()).await;
            let Some(frames) = frames.upgrade() else {
                return;
            };
            frames.send_modify(|frames| {
                let spared = frames
                    .kept
                    .iter()
                    .rev()
                    .take_while(|(tag, _)| lasting(tag))
                    .count();
                while frames.first < end && frames.kept.len() > spared {
                    frames.drop_oldest();
                }
                frames.kept.shrink_to_fit();
            });
        }
    }

    /// The frames that are kept of those after the number `after`, and the number of the newest.
    pub fn after(&self, after: usize) -> (Vec<(Tag, Box<str>)>, usize) {
        let frames = self.frames.borrow();
        let skipped = after.saturating_sub(frames.first).min(frames.kept.len());
        (
            frames.kept.range(skipped..).cloned().collect(),
            frames.end(),
        )
    }

    pub async fn grown_past(&self, number: usize) {
        _ = self
            .frames
            .subscribe()
            .wait_for(|frames| frames.end() > number)
            .await;
    }

    /// The number of the newest frame.
    pub fn end(&self) -> usize {
        self.frames.borrow().end()
    }

    /// The number of the newest frame that is no longer kept.
    pub fn first(&self) -> usize {
        self.frames.borrow().first
    }

    pub fn bytes(&self) -> usize {
        self.frames.borrow().bytes
    }

    /// A cursor for the frames after the number `after`. With none, it begins with a `gap` event.
    pub fn cursor(
        &self,
        after: Option<usize>,
        wants: impl Fn(&Tag) -> bool + Send + 'static,
    ) -> Cursor<Tag> {
        Cursor {
            _ring: self.clone(),
            frames: self.frames.subscribe(),
            wants: Box::new(wants),
            next: after,
        }
    }
}

/// The frame that tells a client that it has missed events.
pub(crate) fn gap(reason: &str) -> String {
    format!("event: gap\ndata: {}\n\n", json!({ "reason": reason }))
}

pub(crate) struct Cursor<Tag> {
    /// Keeps the ring alive, so that its expiry can still free the frames that this cursor holds.
    _ring: Ring<Tag>,
    frames: watch::Receiver<Frames<Tag>>,
    wants: Box<dyn Fn(&Tag) -> bool + Send>,
    /// How many frames have been read. It is `None` if the client gave an unknown id and has yet to get
    /// its `gap` event.
    next: Option<usize>,
}

impl<Tag> Cursor<Tag> {
    /// The next frames, or none at the ring's end. It is safe to cancel.
    pub async fn read(&mut self) -> Option<Bytes> {
        loop {
            let (chunk, closed) = self.take();
            if !chunk.is_empty() {
                return Some(chunk.into());
            }
            if closed || self.frames.changed().await.is_err() {
                return None;
            }
        }
    }

    fn take(&mut self) -> (String, bool) {
        let frames = self.frames.borrow_and_update();
        let (mut chunk, mut next) = match self.next {
            None => (gap("unknown_id"), frames.first),
            Some(next) if next < frames.first => (gap("expired"), frames.first),
            Some(next) => (String::new(), next),
        };
        for (tag, frame) in frames.kept.range(next - frames.first..) {
            if chunk.len() >= CHUNK_BYTES {
                break;
            }
            if (self.wants)(tag) {
                chunk += frame;
            }
            next += 1;
        }
        self.next = Some(next);
        (chunk, frames.closed)
    }
}
