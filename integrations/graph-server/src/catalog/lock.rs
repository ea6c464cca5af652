//! The lock on a thread, which is a lease of the store.

use std::{sync::Arc, time::Duration};

use graph_runtime::store::{Claim, Lease, Store, StoreError, ThreadId};
use tokio::time::sleep;

use super::{Catalog, CronEntry, QueueName, Signals, ThreadKey, Topic};
use crate::problem::{Problem, Result};

pub(super) const LOCKS: &str = "graph-server/jobs/";
pub(super) const TTL: Duration = Duration::from_secs(10);

/// The right to run, edit or delete one thread, or to do some other work that only one process may do.
pub(crate) struct Lock {
    store: Arc<dyn Store>,
    lease: Lease,
    /// Who is told when it is released, and of which thread.
    waiters: Option<(Arc<Signals>, String)>,
}

fn lock_id(thread: &str) -> Result<ThreadId> {
    Ok(ThreadId::new([LOCKS, thread].concat())?)
}

impl Catalog {
    /// Whether a live process is working on the thread. A node that blocks its OS thread may let the lock
    /// lapse, but the runtime renews the thread's own lease even then.
    pub async fn is_queue_held(&self, QueueName(thread): &QueueName) -> Result<bool> {
        Ok(self.store.is_leased(&lock_id(thread)?).await?
            || self.store.is_leased(&ThreadId::new(thread)?).await?)
    }

    pub async fn is_held(&self, thread: &ThreadKey) -> Result<bool> {
        self.is_queue_held(&QueueName(thread.stored())).await
    }

    /// Locks the thread, unless a live process has it.
    pub async fn lock(&self, thread: &ThreadKey) -> Result<Option<Lock>> {
        let lock = Lock::acquire(&self.store, lock_id(&thread.stored())?).await?;
        Ok(lock.map(|lock| Lock {
            waiters: Some((self.signals.clone(), thread.stored())),
            ..lock
        }))
    }

    /// Does `work` unless another process is firing the cron.
    pub async fn with_cron_lock(
        &self,
        cron: &CronEntry,
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let id = ThreadId::new(format!("graph-server/firing/{}", cron.id))?;
        let Some(lock) = Lock::acquire(&self.store, id).await? else {
            return Ok(());
        };
        let result = lock.keep_during(work).await;
        lock.release().await;
        result
    }

    /// Locks the thread if it has no job.
    pub async fn lock_idle(&self, thread: &ThreadKey) -> Result<Option<Lock>> {
        // The first look keeps this from taking a lock that has lapsed under a run that is still alive.
        if self.has_job(thread).await? {
            return Ok(None);
        }
        let Some(lock) = self.lock(thread).await? else {
            return Ok(None);
        };
        match self.has_job(thread).await {
            Ok(false) => Ok(Some(lock)),
            other => {
                lock.release().await;
                other.map(|_| None)
            }
        }
    }

    /// Does `work` with a thread that has no run, and fails if it has one.
    pub async fn while_idle<T>(
        &self,
        thread: &ThreadKey,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let lock = self.lock_idle(thread).await?.ok_or_else(Problem::busy)?;
        let result = lock.keep_during(work).await;
        lock.release().await;
        result
    }
}

impl Lock {
    pub(super) async fn acquire(store: &Arc<dyn Store>, id: ThreadId) -> Result<Option<Self>> {
        let (store, lease) = (store.clone(), Lease::new(id, TTL));
        match store.acquire(&lease, Claim::IfFree).await {
            Ok(()) => Ok(Some(Self {
                store,
                lease,
                waiters: None,
            })),
            Err(StoreError::Busy) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Renews the lock until `work` is done, and drops the work if another process takes over.
    pub async fn keep_during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let renewing = async {
            loop {
                sleep(TTL / 3).await;
                match self.store.renew(&self.lease).await {
                    Err(lost @ StoreError::LeaseLost) => return lost,
                    Err(error) => tracing::warn!(%error, "could not renew a lease"),
                    Ok(()) => {}
                }
            }
        };
        tokio::select! {
            result = work => result,
            lost = renewing => Err(lost.into()),
        }
    }

    /// Fails if another process may have taken the lock over. If it succeeds, none can until the
    /// lease runs out again.
    pub async fn confirm(&self) -> Result<()> {
        Ok(self.store.renew(&self.lease).await?)
    }

    pub async fn release(self) {
        release(&*self.store, &self.lease).await;
        if let Some((signals, thread)) = self.waiters {
            signals.send(Topic::Queue(&thread));
        }
    }
}

pub(super) async fn release(store: &dyn Store, lease: &Lease) {
    if let Err(error) = store.release(lease).await {
        tracing::warn!(%error, "could not release a lease, which will expire instead");
    }
}
