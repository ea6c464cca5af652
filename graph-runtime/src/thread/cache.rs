//! The states of the threads that this process ran last, so that a turn need not read its history again.
//!
//! A state is kept as it is stored, without its type. So a run gets the same state from here as from the
//! store, even if its type skips a field or shares one between its clones.

use std::{
    any::TypeId,
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use crate::{
    Origin,
    journal::{Journal, snapshots::Snapshots},
    lock,
    record::{checkpoint::Head, replay::Replayed},
    store::ThreadId,
};

/// Roughly how much memory all the states may take together.
const MAX_BYTES: usize = 128 << 20;

/// A history that is shorter than this is read about as fast as one record.
const WORTH_KEEPING: usize = 16 << 10;

/// Stores cannot be compared, so all share one cache. A checkpoint's nonce tells their threads apart.
static CACHE: Mutex<Cache> = Mutex::new(Cache::new(MAX_BYTES));

#[derive(Clone, Default)]
pub(crate) struct Cached {
    checkpoint: u64,
    nonce: u64,
    pub state: Arc<Replayed>,
    /// They hold only for the type of state that the last run had.
    pub snapshots: Option<(TypeId, Snapshots)>,
}

/// The state at the checkpoint that the caller has just read from the store, if it is known.
pub(super) fn find(thread: &ThreadId, checkpoint: u64, head: &Head) -> Option<Cached> {
    // An edit takes over the nonce of the checkpoint before it, so two edits could look alike.
    let has_own_nonce = matches!(head.checkpoint.origin, Origin::Input | Origin::Step);
    let cache = lock(&CACHE);
    let (_, cached) = cache.threads.get(thread)?;
    (has_own_nonce && (cached.checkpoint, cached.nonce) == (checkpoint, head.nonce))
        .then(|| cached.clone())
}

/// Keeps the state at which a run has left `journal`. If its last checkpoint never reached the
/// store, the state is never found.
pub(super) fn keep(thread: &ThreadId, journal: &Journal, state_type: TypeId) {
    if let Some(state) = (journal.state.clone()).filter(|state| state.cost > WORTH_KEEPING) {
        let cached = Cached {
            checkpoint: journal.tip.id,
            nonce: journal.tip.nonce,
            state,
            snapshots: Some((state_type, journal.snapshots)),
        };
        // Freeing a state takes time, so it waits until the lock is released.
        let _evicted = lock(&CACHE).insert(thread, cached);
    }
}

/// Returns whether a state was kept for the thread.
pub(super) fn forget(thread: &ThreadId) -> bool {
    let evicted = lock(&CACHE).remove(thread);
    evicted.is_some()
}

struct Cache {
    /// Each state comes with its key in `by_age`.
    threads: BTreeMap<ThreadId, (u64, Cached)>,
    by_age: BTreeMap<u64, ThreadId>,
    bytes: usize,
    max_bytes: usize,
}

impl Cached {
    fn bytes(&self, thread: &ThreadId) -> usize {
        1024 + thread.as_str().len() + self.state.memory
    }
}

impl Cache {
    const fn new(max_bytes: usize) -> Self {
        Self {
            threads: BTreeMap::new(),
            by_age: BTreeMap::new(),
            bytes: 0,
            max_bytes,
        }
    }

    /// Returns the states that had to go, which are the oldest.
    fn insert(&mut self, thread: &ThreadId, cached: Cached) -> Vec<Cached> {
        let (mut evicted, bytes) = (Vec::from_iter(self.remove(thread)), cached.bytes(thread));
        if bytes > self.max_bytes {
            return evicted;
        }
        while self.bytes + bytes > self.max_bytes
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            evicted.extend(self.remove(&oldest));
        }
        let age = self.by_age.last_key_value().map_or(0, |(age, _)| age + 1);
        self.by_age.insert(age, thread.clone());
        self.threads.insert(thread.clone(), (age, cached));
        self.bytes += bytes;
        evicted
    }

    fn remove(&mut self, thread: &ThreadId) -> Option<Cached> {
        let (age, cached) = self.threads.remove(thread)?;
        self.by_age.remove(&age);
        self.bytes -= cached.bytes(thread);
        Some(cached)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threads_that_ran_longest_ago_make_room() {
        let mut cache = Cache::new(1_000_000);
        let mut insert = |thread: &str, memory| {
            let state = Arc::new(Replayed {
                memory,
                ..Replayed::default()
            });
            let cached = Cached {
                state,
                ..Cached::default()
            };
            cache.insert(&ThreadId::new(thread).unwrap(), cached);
            assert!(cache.bytes <= cache.max_bytes);
            String::from_iter(cache.threads.keys().map(ThreadId::as_str))
        };
        assert_eq!(insert("a", 300_000), "a");
        assert_eq!(insert("b", 300_000), "ab");
        assert_eq!(insert("c", 300_000), "abc");
        assert_eq!(insert("a", 310_000), "abc");
        assert_eq!(insert("d", 300_000), "acd");
        assert_eq!(
            insert("c", 2_000_000),
            "ad",
            "one too large evicts no other"
        );
        assert_eq!(insert("e", 900_000), "e");
    }
}
