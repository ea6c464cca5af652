//! The sending end of a stream.

use std::{future::poll_fn, mem, task::Poll};

use tokio::sync::{
    Semaphore,
    mpsc::{self, error::TrySendError},
};

use crate::{Event, Topics, run::engine::BoxFuture};

#[derive(Clone)]
pub(crate) struct Sink {
    topics: Topics,
    sender: mpsc::Sender<Event>,
}

/// Events that found no room. Sending is a future only for those, since the others are most of them.
#[derive(Default)]
#[must_use]
pub(crate) struct Backlog(Option<Box<(mpsc::Sender<Event>, Vec<Event>)>>);

impl Sink {
    pub fn new(topics: Topics, buffer: usize) -> (Self, mpsc::Receiver<Event>) {
        let (sender, receiver) = mpsc::channel(buffer.clamp(1, Semaphore::MAX_PERMITS));
        (Self { topics, sender }, receiver)
    }

    #[inline]
    pub fn wants(&self, topic: Topics) -> bool {
        self.topics.overlaps(topic)
    }

    /// Sends `event` if there is room and nothing is ahead of it, and else adds it to `backlog`.
    #[inline]
    pub fn offer(&self, event: Event, backlog: &mut Backlog) {
        if let Some(late) = &mut backlog.0 {
            return late.1.push(event);
        }
        // A reader that has gone has either dropped the run too, or wants only its result.
        if let Err(TrySendError::Full(event)) = self.sender.try_send(event) {
            backlog.0 = Some(Box::new((self.sender.clone(), vec![event])));
        }
    }

    /// Sends at once if there is room, and otherwise when the future is awaited.
    pub fn send(&self, event: Event) -> impl Future<Output = ()> + use<> {
        let mut backlog = Backlog::default();
        self.offer(event, &mut backlog);
        async {
            if let Some(sent) = backlog.send() {
                sent.await;
            }
        }
    }
}

impl Backlog {
    #[inline]
    pub fn send(self) -> Option<BoxFuture<()>> {
        let (sender, events) = *self.0?;
        Some(Box::pin(async move {
            for event in events {
                _ = sender.send(event).await;
            }
        }))
    }
}

/// A stream's reader drives the run, so it sees what was sent only once the run has yielded.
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
