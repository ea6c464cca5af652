//! The queue between a run and the reader of its events.
//!
//! A sender always adds its event at once, and then waits until that event is within the queue's
//! limit. So no sender depends on another being polled, and the queue exceeds its limit only by the
//! events of the senders that are waiting.

use std::{
    collections::VecDeque,
    future::poll_fn,
    mem,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use super::{Event, Topics};
use crate::lock;

#[derive(Default)]
struct Queue {
    /// Each event has the waker of its sender, if that is waiting for room.
    events: VecDeque<(Event, Option<Waker>)>,
    /// How many events have been read.
    read: u64,
    limit: usize,
    reader: Option<Waker>,
    /// Whether the reader is gone, because it dropped the run or wants only the run's result.
    is_closed: bool,
}

struct Channel {
    topics: Topics,
    queue: Mutex<Queue>,
}

/// The sending end.
#[derive(Clone)]
pub(crate) struct Sink(Arc<Channel>);

/// The reading end.
pub(crate) struct Source(Arc<Channel>);

/// The number of an event that was sent beyond the limit.
#[derive(Clone, Copy)]
pub(crate) struct Overflow(u64);

impl Sink {
    pub fn new(topics: Topics, buffer: usize) -> (Self, Source) {
        let queue = Mutex::new(Queue {
            limit: buffer.max(1),
            ..Queue::default()
        });
        let channel = Arc::new(Channel { topics, queue });
        (Self(channel.clone()), Source(channel))
    }

    #[inline]
    pub fn wants(&self, topic: Topics) -> bool {
        self.0.topics.overlaps(topic)
    }

    /// Sends `event`. If that overflows, wait for [`room`](Self::room) before doing more.
    #[inline]
    #[must_use]
    pub fn push(&self, event: Event) -> Option<Overflow> {
        let mut queue = lock(&self.0.queue);
        if queue.is_closed {
            return None;
        }
        let place = queue.events.len();
        queue.events.push_back((event, None));
        let overflow = (place >= queue.limit).then(|| Overflow(queue.read + place as u64));
        let reader = queue.reader.take();
        drop(queue);
        wake(reader);
        overflow
    }

    pub fn room(&self, Overflow(number): Overflow) -> impl Future<Output = ()> {
        poll_fn(move |cx| {
            let mut queue = lock(&self.0.queue);
            let (place, limit) = (number.saturating_sub(queue.read) as usize, queue.limit);
            match queue.events.get_mut(place).filter(|_| place >= limit) {
                Some((_, sender)) => {
                    *sender = Some(cx.waker().clone());
                    Poll::Pending
                }
                None => Poll::Ready(()),
            }
        })
    }

    pub async fn send(&self, event: Event) {
        if let Some(overflow) = self.push(event) {
            self.room(overflow).await;
        }
    }
}

impl Source {
    /// Takes the oldest event. If the queue is empty, `reader` is woken when an event arrives.
    #[inline]
    pub fn pop(&self, reader: Option<&Waker>) -> Option<Event> {
        let mut queue = lock(&self.0.queue);
        let Some((event, _)) = queue.events.pop_front() else {
            queue.reader = reader.cloned();
            return None;
        };
        queue.read += 1;
        let last_within = queue.limit - 1;
        let sender = (queue.events.get_mut(last_within)).and_then(|(_, sender)| sender.take());
        drop(queue);
        wake(sender);
        Some(event)
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
        queue.is_closed = true;
        let unread = mem::take(&mut queue.events);
        drop(queue);
        unread.into_iter().for_each(|(_, sender)| wake(sender));
    }
}

#[inline]
fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        waker.wake();
    }
}

/// Yields once. A stream's reader drives the run, so the reader sees the events that were sent only
/// after the run has yielded.
pub(crate) fn let_reader_in() -> impl Future<Output = ()> {
    let mut yielded = false;
    poll_fn(move |cx| {
        if mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}
