//! Reads a thread's records. It takes no lease, and runs none of the user's code.

use std::{any::TypeId, future::poll_fn, mem, pin::pin, sync::Arc};

use super::cache;
use crate::{
    ErrorKind, RunError, Value,
    journal::{format_1, pending::PendingWrites, snapshots::Snapshots},
    record::{
        self,
        checkpoint::Head,
        pending::{PendingWrite, Work},
        replay::{Changes, Replay, Replayed},
    },
    store::{Key, Record, Store, ThreadId},
};

/// A limit for reading all records. No thread has this many, and every database accepts the number.
pub(crate) const ALL: usize = i32::MAX as usize;

/// A history is read this many checkpoints at a time, so that one page is decoded while the next is read.
const PAGE_LEN: u64 = 512;

/// One checkpoint with its state, and the pending writes that follow it.
pub(crate) struct Loaded {
    pub id: u64,
    /// The effects of this checkpoint have gone into `state`.
    pub head: Head,
    pub state: Arc<Replayed>,
    /// If this process made the checkpoint, the type of that run's state and its plan for snapshots.
    pub snapshots: Option<(TypeId, Snapshots)>,
    pub pending: PendingWrites,
}

#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub store: &'a dyn Store,
    pub thread: &'a ThreadId,
}

impl History<'_> {
    async fn read(self, from: u64, to: Key, limit: usize) -> Result<Vec<Record>, RunError> {
        Ok(self
            .store
            .read(self.thread, Key::new(from, 0)..=to, limit)
            .await?)
    }

    pub async fn newest_id(self) -> Result<Option<u64>, RunError> {
        let newest = self.read(0, Key::MAX, 1).await?;
        Ok(newest.first().map(|record| record.key.checkpoint))
    }

    pub async fn newest(self) -> Result<Option<Loaded>, RunError> {
        retrying(|| async {
            let mut records = self.read(0, Key::MAX, 1).await?;
            if let Some(last) = records.first().filter(|last| last.key.entry > 0) {
                // A run may have added checkpoints since, so read up to the highest key.
                records = self.read(last.key.checkpoint, Key::MAX, ALL).await?;
            }
            self.load(records).await
        })
        .await
    }

    pub async fn at(self, id: u64) -> Result<Loaded, RunError> {
        let id = id.min(Key::MAX.checkpoint);
        let load = || async {
            let records = self.read(id, Key::new(id, Key::MAX.entry), ALL).await?;
            self.load(records).await
        };
        retrying(load).await?.ok_or_else(|| self.missing(id))
    }

    /// A checkpoint's own record, without the state.
    pub async fn head(self, id: u64) -> Result<Head, RunError> {
        let id = id.min(Key::MAX.checkpoint);
        let record = self.read(id, Key::new(id, 0), 1).await?.pop();
        self.whole_head(&record.ok_or_else(|| self.missing(id))?)
            .await
    }

    fn missing(self, id: u64) -> RunError {
        let message = format!("the thread `{}` has no checkpoint {id}", self.thread);
        RunError::new(ErrorKind::NotFound, message)
    }

    /// Loads the newest checkpoint of `records`, which come highest key first.
    async fn load(self, records: Vec<Record>) -> Result<Option<Loaded>, RunError> {
        let Some(id) = records.first().map(|record| record.key.checkpoint) else {
            return Ok(None);
        };
        let (mut head, mut writes) = (None::<Head>, Vec::new());
        for record in records.iter().take_while(|r| r.key.checkpoint == id) {
            if record.key.entry == 0 {
                head = Some(self.whole_head(record).await?);
            } else if !record::part_keys(id).contains(&record.key) {
                writes.push(PendingWrite::decode(record)?);
            }
        }
        let mut head = head.ok_or_else(|| record::corrupt(id, &"it is missing"))?;
        let own = Changes::take(&mut head.checkpoint);
        let (state, snapshots) = match cache::find(self.thread, id, &head) {
            Some(cached) if own.snapshot.is_none() => (cached.state, cached.snapshots),
            _ => (Arc::new(self.replay(id, head.base, own).await?), None),
        };
        let mut pending = PendingWrites::default();
        for mut write in writes {
            write.expand(&state.fields)?;
            pending.insert(write);
        }
        format_1::outdate_after_edit(&mut pending, head.checkpoint.origin);
        Ok(Some(Loaded {
            id,
            head,
            state,
            snapshots,
            pending,
        }))
    }

    /// The state at checkpoint `id`, which made its `own` changes.
    async fn replay(self, id: u64, base: u64, own: Changes) -> Result<Replayed, RunError> {
        let (mut replay, mut page) = (Replay::default(), Vec::new());
        let mut from = if own.snapshot.is_some() {
            id
        } else {
            base.min(id.saturating_sub(1))
        };
        let mut page_len = PAGE_LEN;
        while from < id {
            let until = id.min(from.saturating_add(page_len));
            let reading = self.read(from, Key::new(until - 1, Key::MAX.entry), ALL);
            page = meanwhile(reading, || replay.add_records(&mem::take(&mut page))).await?;
            // A prune may have removed any number of the checkpoints from `base` on, so the rest is one page.
            page_len = if page.is_empty() { id } else { PAGE_LEN };
            from = until;
        }
        replay.add_records(&page);
        replay.take_with(id, own)
    }

    pub async fn whole_head(self, record: &Record) -> Result<Head, RunError> {
        let (id, mut head) = (
            record.key.checkpoint,
            record::decode::<Head>(record.key, &record.bytes)?,
        );
        if head.has_parts {
            let parts = self.store.read(self.thread, record::part_keys(id), ALL);
            head.join_parts(id, &parts.await?)?;
        }
        Ok(head)
    }

    /// Whether this checkpoint or a later one has a subgraph among its pending writes.
    pub async fn has_subgraph_since(self, id: u64) -> Result<bool, RunError> {
        for record in self.read(id, Key::MAX, ALL).await? {
            if record::pending_keys(record.key.checkpoint).contains(&record.key)
                && let Work::Subgraph(_) = PendingWrite::decode(&record)?.work
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The key and result of each effect that was recorded after these checkpoints, oldest first.
    pub async fn effects(self, checkpoints: &[u64]) -> Result<Vec<(String, Value)>, RunError> {
        let mut effects = Vec::new();
        for &id in checkpoints {
            let keys = record::pending_keys(id.min(Key::MAX.checkpoint));
            for record in self.store.read(self.thread, keys, ALL).await?.iter().rev() {
                let write = PendingWrite::decode(record)?;
                if let Work::Effect(effect) = write.work {
                    effects.push((write.address.last().to_owned(), effect.result));
                }
            }
        }
        Ok(effects)
    }

    /// Up to `limit` checkpoints before `before`, newest first.
    pub async fn page(
        self,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<(u64, Head)>, RunError> {
        let newest = self.newest_id().await?.unwrap_or_default();
        let last = before.map_or(newest, |before| newest.min(before.saturating_sub(1)));
        let first = (last + 1).saturating_sub(limit as u64);
        if first > last {
            return Ok(Vec::new());
        }
        let records = self.read(first, Key::new(last, 0), ALL).await?;
        let heads = records.iter().filter(|record| record.key.entry == 0);
        heads
            .map(|record| {
                Ok((
                    record.key.checkpoint,
                    record::decode(record.key, &record.bytes)?,
                ))
            })
            .collect()
    }
}

/// Awaits `call`, and does `work` once the call has begun.
async fn meanwhile<T>(call: impl Future<Output = T>, work: impl FnOnce()) -> T {
    let (mut call, mut work) = (pin!(call), Some(work));
    poll_fn(|cx| {
        let poll = call.as_mut().poll(cx);
        work.take().into_iter().for_each(|work| work());
        poll
    })
    .await
}

/// A prune or a delete between two reads looks like damage, so this tries again. Only real damage
/// fails every time.
async fn retrying<T, Load: Future<Output = Result<T, RunError>>>(
    load: impl Fn() -> Load,
) -> Result<T, RunError> {
    for _ in 0..3 {
        match load().await {
            Err(error) if error.kind() == ErrorKind::Corrupt => {}
            loaded => return loaded,
        }
    }
    load().await
}
