//! Wakes the tasks that wait for an entry to change, in this process and in others.
//!
//! A signal only saves time. Each waiter also looks again at intervals, so a signal may be lost or needless.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{sync::Notify, time::timeout};
use uuid::Uuid;

/// Topics share this many bells, so that a message that names all of them fits one notification.
const BELLS: usize = 1600;

/// What a signal is about.
#[derive(Clone, Copy)]
pub(crate) enum Topic<'a> {
    /// The run has more events, or has ended.
    Run(Uuid),
    Cancel(Uuid),
    /// The thread with this stored id may be free for its next job.
    Queue(&'a str),
    /// The feed of the thread with this stored id has more events.
    Feed(&'a str),
}

impl Topic<'_> {
    fn bell(self) -> usize {
        let number = match self {
            Self::Run(run) => run.as_u128(),
            Self::Cancel(run) => !run.as_u128(),
            Self::Feed(thread) | Self::Queue(thread) => {
                Uuid::new_v5(&Uuid::NAMESPACE_OID, thread.as_bytes()).as_u128()
            }
        };
        // Cancels have bells of their own, since every run that executes waits for one.
        (number as usize % (BELLS / 2)) * 2 + usize::from(matches!(self, Self::Cancel(_)))
    }
}

pub(crate) struct Signals {
    bells: Vec<Notify>,
    /// The bells that other processes have yet to be told of.
    unsent: Mutex<BTreeSet<usize>>,
    has_unsent: Notify,
    /// Whether the signals of other processes arrive.
    is_connected: AtomicBool,
}

impl Signals {
    pub fn new() -> Self {
        Self {
            bells: (0..BELLS).map(|_| Notify::new()).collect(),
            unsent: Mutex::default(),
            has_unsent: Notify::new(),
            is_connected: AtomicBool::new(false),
        }
    }

    pub fn send(&self, topic: Topic<'_>) {
        self.bells[topic.bell()].notify_waiters();
        self.unsent
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(topic.bell());
        self.has_unsent.notify_one();
    }

    /// Waits for a signal that is sent after this call, or until it is time to look again anyway.
    pub fn wait(&self, topic: Topic<'_>) -> impl Future<Output = ()> + use<'_> {
        let limit = match (self.is_connected.load(Relaxed), topic) {
            (true, _) => Duration::from_secs(5),
            (false, Topic::Cancel(_)) => Duration::from_secs(2),
            (false, _) => Duration::from_millis(250),
        };
        let rung = self.bells[topic.bell()].notified();
        async move { _ = timeout(limit, rung).await }
    }
}

#[cfg(feature = "postgres")]
impl Signals {
    /// Waits for signals, and makes one message of them for other processes.
    pub(super) async fn outgoing(&self) -> String {
        self.has_unsent.notified().await;
        let bells =
            std::mem::take(&mut *self.unsent.lock().unwrap_or_else(PoisonError::into_inner));
        bells.iter().map(|bell| format!("{bell} ")).collect()
    }

    /// Any signal may have been missed just before a change, so every waiter looks again.
    pub(super) fn set_connected(&self, is_connected: bool) {
        if self.is_connected.swap(is_connected, Relaxed) != is_connected {
            self.bells.iter().for_each(Notify::notify_waiters);
        }
    }

    pub(super) fn incoming(&self, message: &str) {
        let bells = message
            .split(' ')
            .filter_map(|bell| self.bells.get(bell.parse::<usize>().ok()?));
        bells.for_each(Notify::notify_waiters);
    }
}
