//! The journal: a thread that is open for writing. Threads and the driver both record runs in one.

pub(crate) mod answers;
pub(crate) mod breakpoints;
pub(crate) mod checkpointer;
pub(crate) mod format_1;
pub(crate) mod input;
pub(crate) mod lease;
pub(crate) mod notes;
pub(crate) mod pending;
pub(crate) mod questions;
pub(crate) mod recorder;
pub(crate) mod snapshots;
mod standby;
pub(crate) mod writer;

use std::{ops::RangeInclusive, sync::Arc, time::SystemTime};

use crate::{
    RunError,
    record::{
        self,
        checkpoint::{Checkpoint, Head, Origin},
        pending::{PendingWrite, Work},
        replay::Replayed,
    },
    store::{Key, Record},
    topology::address::Address,
    trace::RunSpan,
};
use pending::{Fate, PendingWrites, Region, Revised};
use snapshots::Snapshots;
use writer::Writer;

/// The end of a thread, held in memory: where its newest checkpoint stands, and the pending writes
/// after it. Each change is queued for the store as one atomic unit.
#[derive(Default)]
pub(crate) struct Journal {
    /// A journal without a writer lasts only as long as its run.
    pub writer: Option<Arc<Writer>>,
    pub tip: Tip,
    pub pending: PendingWrites,
    /// The state at the tip, as a reader of the store would rebuild it. Only a run on a thread has it.
    pub state: Option<Arc<Replayed>>,
    /// When that state is next to be stored whole.
    pub snapshots: Snapshots,
    pub keeps: notes::Keeps,
    /// Roughly the bytes that subgraphs have noted for the log of the step under way.
    pub noted: usize,
}

/// What the next checkpoint takes over from those before it. [`Head`] describes the fields.
#[derive(Default)]
pub(crate) struct Tip {
    /// The thread's newest checkpoint, or 0 if it has none.
    pub id: u64,
    /// The checkpoint that the next one follows. It is an older one when a fork is being made.
    pub parent: Option<u64>,
    pub base: u64,
    pub nonce: u64,
    pub reuses_ids: bool,
    pub abandoned: Vec<u64>,
    pub span: Option<RunSpan>,
}

impl Tip {
    pub fn after(id: u64, head: &Head) -> Self {
        Self {
            id,
            parent: Some(id),
            base: head.base,
            nonce: head.nonce,
            reuses_ids: head.reuses_ids || head.checkpoint.origin == Origin::Fork,
            abandoned: head.abandoned.clone(),
            span: head.span,
        }
    }
}

impl Journal {
    /// Queues the thread's next checkpoint. The `carried` pending writes stay valid after that
    /// checkpoint, and so do their idempotency keys.
    pub fn append(
        &mut self,
        checkpoint: Checkpoint,
        carried: Option<PendingWrites>,
    ) -> Result<u64, RunError> {
        let (tip, id) = (&self.tip, self.tip.id + 1);
        // Only a step deletes the pending writes before it. After any other kind of checkpoint, a
        // fork may still need them.
        let is_step = checkpoint.origin == Origin::Step;
        let used_up = (is_step && self.pending.were_any()).then(|| record::pending_keys(tip.id));
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut head = Head {
            parent: tip.parent,
            base: if checkpoint.snapshot.is_some() {
                id
            } else {
                tip.base
            },
            time: u64::try_from(since_1970.as_millis()).unwrap_or(u64::MAX),
            nonce: if carried.is_some() {
                tip.nonce
            } else {
                crate::random()
            },
            reuses_ids: tip.reuses_ids || checkpoint.origin == Origin::Fork,
            abandoned: if checkpoint.position.has_ended() {
                Vec::new()
            } else {
                tip.abandoned.clone()
            },
            has_parts: false,
            span: tip.span,
            checkpoint,
        };
        let (tip, pending) = (Tip::after(id, &head), carried.unwrap_or_default());
        let mut records = head.encode(id)?;
        for write in pending.within(Region::ALL) {
            records.push(write.encode(id, None)?);
        }
        if let Some(mut state) = self.state.take() {
            Arc::make_mut(&mut state).add(&mut head.checkpoint)?;
            self.state = Some(state);
        }
        if let Some(writer) = &self.writer {
            writer.change(used_up, records);
        }
        if !is_step {
            self.forget_answers()?;
        }
        (self.tip, self.pending, self.noted) = (tip, pending, 0);
        Ok(id)
    }

    pub fn put(&mut self, address: Address, work: Work) -> Result<(), RunError> {
        self.supersede(&[], |_| Fate::Keep, address, work)
    }

    /// Decides the fate of each pending write in `region`.
    pub fn revise(
        &mut self,
        region: Region<'_>,
        fate: impl Fn(&PendingWrite) -> Fate,
    ) -> Result<(), RunError> {
        let revised = self.pending.revise(region, fate);
        self.queue([revised], None)
    }

    /// Applies `fate` to the pending writes in `regions` and adds `work`, so that the store gets
    /// both changes or neither.
    pub fn supersede(
        &mut self,
        regions: &[Region<'_>],
        fate: impl Fn(&PendingWrite) -> Fate,
        address: Address,
        work: Work,
    ) -> Result<(), RunError> {
        let write = self.pending.number(address, work);
        let record = self
            .writer
            .as_ref()
            .map(|_| self.encode(&write))
            .transpose()?;
        let revised = regions
            .iter()
            .map(|region| self.pending.revise(*region, &fate));
        let revised = Vec::from_iter(revised);
        self.pending.insert(write);
        self.queue(revised, record)
    }

    fn queue(
        &self,
        revised: impl IntoIterator<Item = Revised>,
        last: Option<Record>,
    ) -> Result<(), RunError> {
        let Some(writer) = &self.writer else {
            return Ok(());
        };
        let (mut removed, mut records) = (Vec::new(), Vec::new());
        for mut revised in revised {
            removed.append(&mut revised.removed);
            for write in &revised.replaced {
                records.push(self.encode(write)?);
            }
        }
        writer.change(
            ranges(self.tip.id, removed),
            records.into_iter().chain(last),
        );
        Ok(())
    }

    fn encode(&self, write: &PendingWrite) -> Result<Record, RunError> {
        write.encode(self.tip.id, self.state.as_ref().map(|state| &state.fields))
    }
}

fn ranges(checkpoint: u64, mut numbers: Vec<u64>) -> Vec<RangeInclusive<Key>> {
    numbers.sort_unstable();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b);
    runs.map(|run| Key::new(checkpoint, run[0])..=Key::new(checkpoint, run[run.len() - 1]))
        .collect()
}
