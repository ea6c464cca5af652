//! The one writer of a thread: it sends changes to the store in order, under the lease.

use std::{
    collections::BTreeMap,
    error::Error,
    fmt, mem,
    ops::RangeInclusive,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use crate::{
    BoxFuture, ErrorKind, RunError, lock,
    store::{Batch, Claim, Key, Lease, Record, Store, StoreError},
};

/// How long tasks may go on finishing while nothing is stored. A crash loses about this much work
/// on each core, beside the tasks that are under way.
const MAX_LAG: Duration = Duration::from_millis(20);

/// Sends a thread's changes to the store. Changes are queued at once and sent by
/// [`flush`](Self::flush), so tasks that finish together share a write. After one write fails, all
/// later writes fail too, so the store always holds a prefix of what happened.
pub(crate) struct Writer {
    store: Arc<dyn Store>,
    lease: Lease,
    queue: Mutex<Queue>,
    in_flight: tokio::sync::Mutex<InFlight>,
    last_flush: Mutex<Instant>,
}

#[derive(Default)]
struct Queue {
    delete: Vec<RangeInclusive<Key>>,
    put: BTreeMap<Key, Vec<u8>>,
    /// How many batches have left the queue.
    sent: u64,
}

#[derive(Default)]
struct InFlight {
    /// The store call that is under way. If its caller is dropped, the next caller finishes it.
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

impl InFlight {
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
    /// Makes a writer that acquires `lease`. The first [`flush`](Self::flush) reports whether it
    /// did.
    pub(super) fn acquiring(store: Arc<dyn Store>, lease: Lease, claim: Claim) -> Self {
        let call = {
            let (store, lease) = (store.clone(), lease.clone());
            Box::pin(async move { store.acquire(&lease, claim).await })
        };
        let in_flight = InFlight {
            call: Some(call),
            failure: None,
        };
        Self {
            store,
            lease,
            queue: Mutex::default(),
            in_flight: in_flight.into(),
            last_flush: Instant::now().into(),
        }
    }

    pub(super) fn lease(&self) -> &Lease {
        &self.lease
    }

    pub fn is_behind(&self) -> bool {
        lock(&self.last_flush).elapsed() > MAX_LAG
    }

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
        let mut in_flight = self.in_flight.lock().await;
        in_flight.settle().await?;
        if let Some(batch) = self.take_batch(ours) {
            let (store, lease) = (self.store.clone(), self.lease.clone());
            in_flight.call = Some(Box::pin(async move { store.write(&lease, batch).await }));
            in_flight.settle().await?;
            *lock(&self.last_flush) = Instant::now();
        }
        Ok(())
    }

    /// Gives batch `number`, unless it is empty or another caller has sent it.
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

    pub(super) async fn release(&self) {
        let mut in_flight = self.in_flight.lock().await;
        let _ = in_flight.settle().await;
        in_flight.failure = Some(Failure(Arc::new(StoreError::LeaseLost)));
        if let Err(error) = self.store.release(&self.lease).await {
            tracing::warn!(%error, "the thread stays busy until its lease expires");
        }
    }
}
