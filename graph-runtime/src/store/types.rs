use std::{fmt, ops::RangeInclusive, sync::Arc, time::Duration};

use super::StoreError;

/// The name of a thread: any text of 1 to [`MAX_LEN`](Self::MAX_LEN) bytes without a NUL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(Arc<str>);

impl ThreadId {
    /// The longest id, in bytes.
    pub const MAX_LEN: usize = super::MAX_ID_LEN;

    /// Makes an id, or fails with [`StoreError::InvalidThreadId`] if the text is not a valid one.
    pub fn new(id: impl AsRef<str>) -> Result<Self, StoreError> {
        let id = id.as_ref();
        if id.is_empty() || id.len() > Self::MAX_LEN || id.contains('\0') {
            return Err(StoreError::InvalidThreadId);
        }
        Ok(Self(id.into()))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for ThreadId {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A record's place in its thread. Keys order by `checkpoint`, then `entry`.
///
/// Both parts are at most `i64::MAX`, so they fit a database's signed integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The checkpoint that the record belongs to.
    pub checkpoint: u64,
    /// 0 for the checkpoint itself, and higher for work done since.
    pub entry: u64,
}

impl Key {
    /// The lowest key.
    pub const MIN: Self = Self::new(0, 0);
    /// The highest key.
    pub const MAX: Self = Self::new(i64::MAX as u64, i64::MAX as u64);

    /// A key from its parts.
    pub const fn new(checkpoint: u64, entry: u64) -> Self {
        Self { checkpoint, entry }
    }
}

/// Opaque bytes under a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its place in the thread.
    pub key: Key,
    /// Its content, at most [`MAX_LEN`](Self::MAX_LEN) bytes.
    pub bytes: Vec<u8>,
}

impl Record {
    /// The most bytes that the runtime puts in one record: 256 MiB.
    pub const MAX_LEN: usize = 256 << 20;
}

/// One atomic change to a thread: first the deletions, then the puts.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Ranges of records to remove.
    pub delete: Vec<RangeInclusive<Key>>,
    /// Records to add or replace. No two have the same key.
    pub put: Vec<Record>,
}

/// One owner's right to write to one thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    thread: ThreadId,
    owner: i64,
    ttl: Duration,
}

impl Lease {
    /// The longest time to live: a day.
    pub const MAX_TTL: Duration = Duration::from_secs(24 * 60 * 60);

    /// A lease for a new owner, not yet acquired. A longer `ttl` is cut to [`Self::MAX_TTL`].
    pub fn new(thread: ThreadId, ttl: Duration) -> Self {
        Self {
            thread,
            owner: crate::random().cast_signed(),
            ttl: ttl.min(Self::MAX_TTL),
        }
    }

    /// The thread that it is for.
    pub fn thread(&self) -> &ThreadId {
        &self.thread
    }

    /// A random number that tells this owner from every other.
    pub fn owner(&self) -> i64 {
        self.owner
    }

    /// How long it keeps other owners out without being renewed.
    pub fn ttl(&self) -> Duration {
        self.ttl
    }
}

/// What [`Store::acquire`](super::Store::acquire) does about another owner's live lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Fail with [`StoreError::Busy`].
    IfFree,
    /// Replace it, so that the other owner can write no more.
    TakeOver,
}

/// What a write to a database survives, once it has returned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Durability {
    /// A write survives any crash and a loss of power, because it waits for the disk.
    #[default]
    Full,
    /// A write survives a crash of your process. If the machine or the database server crashes,
    /// threads go back to an earlier checkpoint, and the steps since then run again.
    Relaxed,
}
