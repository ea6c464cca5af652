//! The one writer of a thread: it holds the lease, and sends changes to the store in order.

use std::{
    collections::BTreeMap,
    error::Error,
    fmt, mem,
    ops::RangeInclusive,
    panic::catch_unwind,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{runtime::Handle, sync::watch, task::AbortHandle};

use crate::{
    ErrorKind, RunError, lock,
    run::engine::BoxFuture,
    store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId},
};

/// Changes are queued at once and sent by [`flush`](Self::flush), so tasks that finish together share
/// a write. After one write fails, all later ones do: the store then holds a prefix of what happened.
pub(crate) struct Writer {
    store: Arc<dyn Store>,
    lease: Lease,
    queue: Mutex<Queue>,
    line: tokio::sync::Mutex<Line>,
}

#[derive(Default)]
struct Queue {
    delete: Vec<RangeInclusive<Key>>,
    put: BTreeMap<Key, Vec<u8>>,
    /// How many batches have left the queue.
    sent: u64,
}

#[derive(Default)]
struct Line {
    /// Kept here, so that if its caller is dropped the next one finishes it.
    call: Option<BoxFuture<Result<(), StoreError>>>,
    failure: Option<Failure>,
}

#[derive(Clone, Debug)]
struct Failure(Arc<StoreError>);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}

impl Line {
    async fn settle(&mut self) -> Result<(), RunError> {
        if let Some(call) = &mut self.call {
            self.failure = call.await.err().map(|error| Failure(Arc::new(error)));
            self.call = None;
        }
        self.failure.as_ref().map_or(Ok(()), |failure| {
            let kind = ErrorKind::of_store(&failure.0);
            Err(RunError::new(kind, "").caused_by(failure.clone().into()))
        })
    }
}

impl Writer {
    /// Queues deletions and then puts, which will go in one batch.
    pub fn change(
        &self,
        delete: impl IntoIterator<Item = RangeInclusive<Key>>,
        put: impl IntoIterator<Item = Record>,
    ) {
        let mut queue = lock(&self.queue);
        for keys in delete {
            queue
                .put
                .extract_if(keys.clone(), |_, _| true)
                .for_each(drop);
            queue.delete.push(keys);
        }
        queue
            .put
            .extend(put.into_iter().map(|record| (record.key, record.bytes)));
    }

    /// Returns once all that was queued before the call is durable.
    pub async fn flush(&self) -> Result<(), RunError> {
        let ours = lock(&self.queue).sent;
        let mut line = self.line.lock().await;
        line.settle().await?;
        if let Some(batch) = self.take_batch(ours) {
            let (store, lease) = (self.store.clone(), self.lease.clone());
            line.call = Some(Box::pin(async move { store.write(&lease, batch).await }));
        }
        line.settle().await
    }

    /// Batch `number`, unless it is empty or another caller has sent it.
    fn take_batch(&self, number: u64) -> Option<Batch> {
        let mut queue = lock(&self.queue);
        if queue.sent != number || (queue.put.is_empty() && queue.delete.is_empty()) {
            return None;
        }
        queue.sent += 1;
        let put = mem::take(&mut queue.put).into_iter();
        Some(Batch {
            delete: mem::take(&mut queue.delete),
            put: put.map(|(key, bytes)| Record { key, bytes }).collect(),
        })
    }

    async fn release(&self) {
        let mut line = self.line.lock().await;
        let _ = line.settle().await;
        line.failure = Some(Failure(Arc::new(StoreError::LeaseLost)));
        if let Err(error) = self.store.release(&self.lease).await {
            tracing::warn!(%error, "the thread stays busy until its lease expires");
        }
    }
}

/// Owns a writer's lease: renews it in the background, and releases it even when dropped.
pub(crate) struct Tenure {
    pub writer: Arc<Writer>,
    renewal: Option<AbortHandle>,
    released: bool,
}

/// Threads whose run was dropped in this process, each until its lease has been released. Without
/// this, resuming right after a drop would find the thread busy.
static RELEASING: Mutex<Vec<(ThreadId, watch::Receiver<()>)>> = Mutex::new(Vec::new());

pub(crate) async fn await_dropped_runs(thread: &ThreadId, patience: Duration) {
    let ours: Vec<_> = {
        let mut releasing = lock(&RELEASING);
        releasing.retain(|(_, done)| done.has_changed().is_ok());
        releasing
            .iter()
            .filter(|(id, _)| id == thread)
            .cloned()
            .collect()
    };
    for (_, mut done) in ours {
        let _ = tokio::time::timeout(patience, done.changed()).await;
    }
}

impl Tenure {
    pub async fn acquire(
        store: Arc<dyn Store>,
        lease: Lease,
        claim: Claim,
    ) -> Result<Self, RunError> {
        // Without timers the lease would lapse under a live run, and another could repeat its work.
        catch_unwind(|| drop(tokio::time::sleep(Duration::ZERO))).map_err(|_| {
            let message =
                "a thread needs a tokio runtime with timers; call `enable_time` on its builder";
            RunError::new(ErrorKind::NeedsRuntime, message)
        })?;
        await_dropped_runs(lease.thread(), lease.ttl()).await;
        let call = {
            let (store, lease) = (store.clone(), lease.clone());
            Box::pin(async move { store.acquire(&lease, claim).await })
        };
        let line = Line {
            call: Some(call),
            failure: None,
        };
        let writer = Arc::new(Writer {
            store: store.clone(),
            lease: lease.clone(),
            queue: Mutex::default(),
            line: line.into(),
        });
        let mut tenure = Self {
            writer: writer.clone(),
            renewal: None,
            released: false,
        };
        let acquired = writer.line.lock().await.settle().await;
        // Any other failure may have come after the store granted the lease.
        tenure.released = matches!(&acquired, Err(error) if error.kind() == ErrorKind::Busy);
        acquired?;
        tenure.renewal =
            Some(tokio::spawn::<BoxFuture<()>>(Box::pin(renew(store, lease))).abort_handle());
        Ok(tenure)
    }

    pub async fn release(mut self) {
        self.writer.release().await;
        self.released = true;
    }
}

async fn renew(store: Arc<dyn Store>, lease: Lease) {
    loop {
        tokio::time::sleep((lease.ttl() / 3).max(Duration::from_millis(1))).await;
        match store.renew(&lease).await {
            Ok(()) => {}
            Err(StoreError::LeaseLost) => return,
            Err(error) => tracing::warn!(%error, "could not renew the thread's lease"),
        }
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        if let Some(renewal) = &self.renewal {
            renewal.abort();
        }
        if !self.released
            && let Ok(runtime) = Handle::try_current()
        {
            let (done, waiting) = watch::channel(());
            let writer = self.writer.clone();
            lock(&RELEASING).push((writer.lease.thread().clone(), waiting));
            // Boxed like a step's workers, whose copy of tokio's task code it then shares.
            runtime.spawn::<BoxFuture<()>>(Box::pin(async move {
                // Tasks may have finished, and be waiting for their turn to be written.
                _ = writer.flush().await;
                writer.release().await;
                drop(done);
            }));
        }
    }
}
