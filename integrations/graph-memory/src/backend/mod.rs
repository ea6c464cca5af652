//! The contract with a database. Words, ranking and limits are dealt with above it, once for all.

pub mod local;
#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(feature = "sqlite")]
pub mod sqlite;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use graph_runtime::{async_trait, store::StoreError};

use crate::{
    embedder::Vector,
    filter::Filter,
    namespace::{Address, Namespace},
};

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// Microseconds, since the epoch if it is a time.
pub(crate) type Micros = i64;

/// When a document that has no expiry expires.
pub(crate) const NEVER: Micros = Micros::MAX;

/// Cuts a time to some thousands of years, so that the sum of two cannot overflow.
pub(crate) fn micros(duration: Duration) -> Micros {
    duration.as_micros().min(1 << 57) as Micros
}

pub(crate) fn now() -> Micros {
    micros(UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn system_time(time: Micros) -> SystemTime {
    UNIX_EPOCH + Duration::from_micros(time.clamp(0, 1 << 58).unsigned_abs())
}

/// What is read of a document.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub address: Address,
    pub json: String,
    pub created: Micros,
    pub updated: Micros,
    pub expires: Micros,
}

/// What is written of a document.
pub(crate) struct Entry {
    pub address: Address,
    pub json: String,
    pub ttl: Option<Micros>,
    /// What a search looks at. It is empty if the document cannot be found by a query.
    pub text: String,
    /// The terms of the namespace and of the text, with spaces between them. It is empty if the text is.
    pub terms: String,
    pub vector: Option<Vector>,
}

impl Entry {
    pub fn expires(&self, now: Micros) -> Micros {
        self.ttl.map_or(NEVER, |ttl| now + ttl)
    }
}

/// The documents that a call may see: those in `start..end` that pass the filter and outlive `now`.
#[derive(Clone)]
pub(crate) struct Scope {
    pub start: Vec<u8>,
    pub end: Vec<u8>,
    /// A term that all of them have. It only makes a search faster, and the range decides.
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub term: Option<String>,
    pub filter: Filter,
    pub now: Micros,
}

impl Scope {
    pub fn under(namespace: &Namespace) -> crate::error::Result<Self> {
        namespace.check()?;
        Ok(Self {
            start: namespace.prefix(),
            end: namespace.end(),
            term: namespace.terms().last(),
            filter: Filter::default(),
            now: now(),
        })
    }
}

/// The terms that a document must have. There is at least one.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Any(&'a [&'a str]),
    All(&'a [&'a str]),
}

/// A document that has the wanted terms.
pub(crate) struct Match {
    pub address: Address,
    pub updated: Micros,
    pub terms: String,
}

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    /// Stores all or none. The entries are in the order of their addresses, which differ.
    async fn put(&self, entries: Vec<Entry>, now: Micros) -> Result<()>;

    async fn delete(&self, address: Address) -> Result<()>;

    /// Starts a live document's time again, and says whether there was one.
    async fn refresh(&self, address: Address, now: Micros) -> Result<bool>;

    /// Deletes up to `limit` expired documents, and counts them.
    async fn sweep(&self, now: Micros, limit: usize) -> Result<usize>;

    /// The documents that exist, even if they have expired, in any order.
    async fn load(&self, addresses: Vec<Address>) -> Result<Vec<Stored>>;

    /// A page of the scope, in order.
    async fn list(&self, scope: &Scope, offset: usize, limit: usize) -> Result<Vec<Address>>;

    /// Any `limit` of the documents that have the terms, found through an index.
    async fn matches(&self, scope: &Scope, wanted: Wanted<'_>, limit: usize) -> Result<Vec<Match>>;

    /// At least the `limit` nearest documents with their cosines, in any order. It is `None` if a
    /// document has text, and no vector in the query's space.
    async fn nearest(
        &self,
        scope: &Scope,
        query: Vector,
        limit: usize,
    ) -> Result<Option<Vec<(Address, f32)>>>;

    /// The first documents that have text and no vector in the space, in order, with that text.
    async fn stale(
        &self,
        scope: &Scope,
        space: &str,
        limit: usize,
    ) -> Result<Vec<(Address, String)>>;

    /// Gives each document its vector, unless its text has changed meanwhile.
    async fn set_vectors(&self, vectors: Vec<((Address, String), Vector)>) -> Result<()>;
}

/// What the databases have in common.
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql {
    use graph_runtime::store::StoreError;

    /// The number of the tables' format, which covers addresses and terms too.
    const FORMAT: i64 = 1;

    pub fn check_format(format: i64) -> super::Result<()> {
        if format == FORMAT {
            return Ok(());
        }
        let why = format!(
            "the memory's tables have format {format}, and this graph-memory knows only {FORMAT}; \
             upgrade it"
        );
        Err(StoreError::Incompatible(why.into()))
    }

    pub fn int(number: usize) -> i64 {
        number.try_into().unwrap_or(i64::MAX)
    }
}
