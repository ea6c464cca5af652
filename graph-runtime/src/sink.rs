//! The bounded queue between a run and the reader of its events.
//!
//! The reader drives the run, so the two seldom meet at the lock. A channel that is built for
//! contention would cost a third of a streamed step.

use std::{
    collections::VecDeque,
    future::poll_fn,
    mem,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use crate::{Event, Topics, lock, run::engine::BoxFuture};

struct Channel {
    queue: Mutex<Queue>,
    /// Senders that found no room line up here, and only the first waits on the queue.
    line: tokio::sync::Mutex<()>,
}

struct Queue {
    events: VecDeque<Event>,
    /// None once the reader has gone. It has either dropped the run too, or wants only its result.
    limit: Option<usize>,
    reader: Option<Waker>,
    sender: Option<Waker>,
}

/// The sending end.
#[derive(Clone)]
pub(crate) struct Sink {
    topics: Topics,
    channel: Arc<Channel>,
}

/// The reading end.
pub(crate) struct Source(Arc<Channel>);

/// Events that found no room. Most do find it, and so need no future.
#[derive(Default)]
#[must_use]
pub(crate) struct Backlog(Option<Box<(Arc<Channel>, Vec<Event>)>>);

impl Channel {
    /// Gives the event back if there is no room. `sender` is then woken when there is.
    #[inline]
    fn push(&self, event: Event, sender: Option<&Waker>) -> Option<Event> {
        let mut queue = lock(&self.queue);
        if queue.events.len() >= queue.limit? {
            if sender.is_some() {
                queue.sender = sender.cloned();
            }
            return Some(event);
        }
        queue.events.push_back(event);
        let reader = queue.reader.take();
        drop(queue);
        wake(reader);
        None
    }
}

impl Sink {
    pub fn new(topics: Topics, buffer: usize) -> (Self, Source) {
        let queue = Queue {
            events: VecDeque::new(),
            limit: Some(buffer.max(1)),
            reader: None,
            sender: None,
        };
        let channel = Arc::new(Channel {
            queue: queue.into(),
            line: Default::default(),
        });
        let source = Source(channel.clone());
        (Self { topics, channel }, source)
    }

    #[inline]
    pub fn wants(&self, topic: Topics) -> bool {
        self.topics.overlaps(topic)
    }

    /// Sends `event` if there is room and nothing is ahead of it, and else adds it to `backlog`.
    #[inline]
    pub fn offer(&self, event: Event, backlog: &mut Backlog) {
        if let Some(late) = &mut backlog.0 {
            late.1.push(event);
        } else if let Some(event) = self.channel.push(event, None) {
            backlog.0 = Some(Box::new((self.channel.clone(), vec![event])));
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
        let (channel, events) = *self.0?;
        Some(Box::pin(async move {
            let _first_in_line = channel.line.lock().await;
            let (mut events, mut refused) = (events.into_iter(), None);
            poll_fn(|cx| {
                while let Some(event) = refused.take().or_else(|| events.next()) {
                    refused = channel.push(event, Some(cx.waker()));
                    if refused.is_some() {
                        return Poll::Pending;
                    }
                }
                Poll::Ready(())
            })
            .await;
        }))
    }
}

impl Source {
    /// The oldest event. If there is none, `reader` is woken when there is.
    #[inline]
    pub fn pop(&self, reader: Option<&Waker>) -> Option<Event> {
        let mut queue = lock(&self.0.queue);
        let Some(event) = queue.events.pop_front() else {
            queue.reader = reader.cloned();
            return None;
        };
        let sender = queue.sender.take();
        drop(queue);
        wake(sender);
        Some(event)
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
        queue.limit = None;
        let (_unread, sender) = (mem::take(&mut queue.events), queue.sender.take());
        drop(queue);
        wake(sender);
    }
}

#[inline]
fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        waker.wake();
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
