//! A store in front of another, which hands each call to a hook.
//!
//! ```
//! use graph_runtime::{async_trait, store::{MemoryStore, Store, StoreError}};
//! use graph_testing::hook::{Call, Hook, Hooked, Reply};
//!
//! struct FullDisk;
//!
//! #[async_trait]
//! impl Hook for FullDisk {
//!     async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
//!         match call {
//!             Call::Write(..) => Err(StoreError::Full("no room".into())),
//!             _ => call.send(store).await,
//!         }
//!     }
//! }
//!
//! let store = std::sync::Arc::new(Hooked::new(MemoryStore::new(), FullDisk));
//! ```

use std::ops::{Deref, RangeInclusive};

use graph_runtime::{
    async_trait,
    store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId},
};

/// Decides what becomes of each call to a [`Hooked`] store.
#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Answers `call`. To let it through, return `call.send(store).await`.
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError>;
}

/// A call of one method of [`Store`], with that method's arguments.
#[derive(Debug)]
#[non_exhaustive]
pub enum Call<'a> {
    /// [`Store::acquire`].
    Acquire(&'a Lease, Claim),
    /// [`Store::renew`].
    Renew(&'a Lease),
    /// [`Store::release`].
    Release(&'a Lease),
    /// [`Store::is_leased`].
    IsLeased(&'a ThreadId),
    /// [`Store::write`].
    Write(&'a Lease, Batch),
    /// [`Store::read`].
    Read(&'a ThreadId, RangeInclusive<Key>, usize),
    /// [`Store::list`].
    List(&'a str, Option<&'a ThreadId>, usize),
}

/// What a [`Call`] gives back.
#[derive(Debug)]
#[non_exhaustive]
pub enum Reply {
    /// The reply to a call that changes the store.
    Done,
    /// The reply to [`Call::IsLeased`].
    Leased(bool),
    /// The reply to [`Call::Read`].
    Records(Vec<Record>),
    /// The reply to [`Call::List`].
    Threads(Vec<ThreadId>),
}

impl Call<'_> {
    /// Makes the call on `store`.
    pub async fn send(self, store: &dyn Store) -> Result<Reply, StoreError> {
        let done = |()| Reply::Done;
        match self {
            Self::Acquire(lease, claim) => store.acquire(lease, claim).await.map(done),
            Self::Renew(lease) => store.renew(lease).await.map(done),
            Self::Release(lease) => store.release(lease).await.map(done),
            Self::IsLeased(thread) => store.is_leased(thread).await.map(Reply::Leased),
            Self::Write(lease, batch) => store.write(lease, batch).await.map(done),
            Self::Read(thread, keys, limit) => {
                store.read(thread, keys, limit).await.map(Reply::Records)
            }
            Self::List(prefix, after, limit) => {
                store.list(prefix, after, limit).await.map(Reply::Threads)
            }
        }
    }
}

/// A [`Store`] whose calls all go to a [`Hook`]. It dereferences to the hook, so that a test can
/// read what the hook has counted.
pub struct Hooked<H> {
    store: Box<dyn Store>,
    hook: H,
}

impl<H: Hook> Hooked<H> {
    /// Puts `hook` in front of `store`.
    pub fn new(store: impl Store, hook: H) -> Self {
        let store = Box::new(store);
        Self { store, hook }
    }

    async fn call(&self, call: Call<'_>) -> Result<Reply, StoreError> {
        self.hook.intercept(call, &*self.store).await
    }
}

impl<H> Deref for Hooked<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.hook
    }
}

fn unfit(method: &str, reply: &Reply) -> StoreError {
    StoreError::Other(format!("a hook replied to `{method}` with {reply:?}").into())
}

#[async_trait]
impl<H: Hook> Store for Hooked<H> {
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError> {
        self.call(Call::Acquire(lease, claim)).await.map(drop)
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        self.call(Call::Renew(lease)).await.map(drop)
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        self.call(Call::Release(lease)).await.map(drop)
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        match self.call(Call::IsLeased(thread)).await? {
            Reply::Leased(is_leased) => Ok(is_leased),
            other => Err(unfit("is_leased", &other)),
        }
    }

    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError> {
        self.call(Call::Write(lease, batch)).await.map(drop)
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        match self.call(Call::Read(thread, keys, limit)).await? {
            Reply::Records(records) => Ok(records),
            other => Err(unfit("read", &other)),
        }
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        match self.call(Call::List(prefix, after, limit)).await? {
            Reply::Threads(threads) => Ok(threads),
            other => Err(unfit("list", &other)),
        }
    }
}
