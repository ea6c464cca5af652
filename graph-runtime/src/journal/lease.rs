//! Holds a thread's lease for as long as a run or an edit needs it.

use std::{
    panic::catch_unwind,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::{
    runtime::Handle,
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{standby, writer::Writer};
use crate::{
    ErrorKind, RunError, lock,
    store::{Claim, Lease, Store, StoreError, ThreadId},
};

/// Renews a writer's lease in the background, and releases it even when it is dropped.
pub(crate) struct LeaseGuard {
    pub writer: Arc<Writer>,
    /// The set aborts its one task when it is dropped.
    renewal: JoinSet<()>,
    needs_release: bool,
}

impl LeaseGuard {
    pub async fn acquire(
        store: Arc<dyn Store>,
        lease: Lease,
        claim: Claim,
    ) -> Result<Self, RunError> {
        // Without timers the lease would expire during the run, and another run could repeat its
        // work.
        catch_unwind(|| drop(sleep(Duration::ZERO))).map_err(|_| {
            let message =
                "a thread needs a tokio runtime with timers; call `enable_time` on its builder";
            RunError::new(ErrorKind::NeedsRuntime, message)
        })?;
        let any_dropped = await_dropped_runs(&*store, lease.thread(), lease.ttl()).await;
        match Self::try_acquire(&store, &lease, claim).await {
            // A run that was dropped while it was still acquiring the lease may have got it since.
            Err(error) if any_dropped && error.kind() == ErrorKind::Busy => {
                await_dropped_runs(&*store, lease.thread(), lease.ttl()).await;
                Self::try_acquire(&store, &lease, claim).await
            }
            acquired => acquired,
        }
    }

    async fn try_acquire(
        store: &Arc<dyn Store>,
        lease: &Lease,
        claim: Claim,
    ) -> Result<Self, RunError> {
        let mut guard = Self {
            writer: Arc::new(Writer::acquiring(store.clone(), lease.clone(), claim)),
            renewal: JoinSet::new(),
            needs_release: true,
        };
        let acquired = guard.writer.flush().await;
        // After any failure but `Busy`, the store may still have granted the lease.
        guard.needs_release = !matches!(&acquired, Err(error) if error.kind() == ErrorKind::Busy);
        acquired?;
        let renewal = keep_alive(store.clone(), lease.clone());
        guard.renewal.spawn(renewal);
        Ok(guard)
    }

    pub async fn release(mut self) {
        self.writer.release().await;
        self.needs_release = false;
    }
}

impl Drop for LeaseGuard {
    fn drop(&mut self) {
        if self.needs_release
            && let Ok(runtime) = Handle::try_current()
        {
            let (done, waiting) = watch::channel(());
            let writer = self.writer.clone();
            lock(&DROPPED).push((writer.lease().clone(), waiting));
            runtime.spawn(async move {
                // Tasks may have finished, and be waiting for their turn to be written.
                _ = writer.flush().await;
                writer.release().await;
                drop(done);
            });
        }
    }
}

/// The leases of runs that were dropped in this process. Each stays here until it is released, so
/// that a resume right after a drop waits for the release instead of finding the thread busy.
static DROPPED: Mutex<Vec<(Lease, watch::Receiver<()>)>> = Mutex::new(Vec::new());

/// If a dropped run of this process is about to release the thread's lease in `store`, waits for
/// that. Returns whether any dropped run with this thread id, in any store, was still releasing.
pub(crate) async fn await_dropped_runs(
    store: &dyn Store,
    thread: &ThreadId,
    patience: Duration,
) -> bool {
    let same_id: Vec<_> = {
        let mut dropped = lock(&DROPPED);
        dropped.retain(|(_, done)| done.has_changed().is_ok());
        let same_id = dropped.iter().filter(|(lease, _)| lease.thread() == thread);
        same_id.cloned().collect()
    };
    let were_any = !same_id.is_empty();
    for (lease, mut done) in same_id {
        // The lease may belong to another store. Stores cannot be compared, but only the store that
        // granted a lease can renew it.
        if store.renew(&lease).await.is_ok() {
            _ = timeout(patience, done.changed()).await;
        }
    }
    were_any
}

/// Renews the lease three times in its time to live. The standby is set before the returned future
/// is first polled, since a node may already be blocking by then.
fn keep_alive(store: Arc<dyn Store>, lease: Lease) -> impl Future<Output = ()> {
    let period = (lease.ttl() / 3).max(Duration::from_millis(1));
    let was_renewed = Arc::new(AtomicBool::new(false));
    let standby = standby::run_after(period + period / 4, {
        let (store, lease, was_renewed) = (store.clone(), lease.clone(), was_renewed.clone());
        async move {
            while was_renewed.swap(false, Ordering::Relaxed) || renew(&*store, &lease).await {
                sleep(period).await;
            }
        }
    });
    async move {
        let _standby = standby;
        loop {
            sleep(period).await;
            if !renew(&*store, &lease).await {
                return;
            }
            was_renewed.store(true, Ordering::Relaxed);
        }
    }
}

/// Renews the lease, and returns `false` if it is lost for good.
async fn renew(store: &dyn Store, lease: &Lease) -> bool {
    match store.renew(lease).await {
        Ok(()) => {}
        Err(StoreError::LeaseLost) => return false,
        Err(error) => tracing::warn!(%error, "could not renew the thread's lease"),
    }
    true
}
