//! A store in front of another, which counts what passes and can fail or stall a call.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use graph_runtime::{
    async_trait,
    store::{Record, Store, StoreError},
};
use graph_testing::hook::{Call, Hook, Hooked, Reply};
use tokio::sync::Notify;

use super::AnyStore;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The call fails, and never reaches the store.
    Refused,
    /// The call reaches the store, and its reply is lost.
    Unanswered,
    /// Neither this call nor any later one reaches the store, until [`Tap::revive`].
    Crash,
    /// The call waits for [`Tap::revive`].
    Stall,
}

pub struct Tap {
    fault: Option<(usize, Fault)>,
    crashed: AtomicBool,
    revived: Notify,
    calls: AtomicUsize,
    writes: AtomicUsize,
    bytes: AtomicUsize,
}

impl Tap {
    /// The fault strikes the call with that number, counting from 0.
    pub fn new(inner: &AnyStore, fault: Option<(usize, Fault)>) -> Arc<Hooked<Self>> {
        let tap = Self {
            fault,
            crashed: false.into(),
            revived: Notify::new(),
            calls: 0.into(),
            writes: 0.into(),
            bytes: 0.into(),
        };
        Arc::new(Hooked::new(inner.clone(), tap))
    }

    pub fn revive(&self) {
        self.crashed.store(false, SeqCst);
        self.revived.notify_one();
    }

    pub fn calls(&self) -> usize {
        self.calls.load(SeqCst)
    }

    pub fn writes(&self) -> usize {
        self.writes.load(SeqCst)
    }

    /// Read and written.
    pub fn bytes(&self) -> usize {
        self.bytes.load(SeqCst)
    }

    fn weigh(&self, records: &[Record]) {
        let bytes = records.iter().map(|record| record.bytes.len());
        self.bytes.fetch_add(bytes.sum(), SeqCst);
    }

    async fn pass<T>(
        &self,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let number = self.calls.fetch_add(1, SeqCst);
        match self.fault.filter(|(at, _)| *at == number) {
            _ if self.crashed.load(SeqCst) => {}
            None => return call.await,
            Some((_, Fault::Refused)) => {}
            Some((_, Fault::Unanswered)) => _ = call.await,
            Some((_, Fault::Crash)) => self.crashed.store(true, SeqCst),
            Some((_, Fault::Stall)) => {
                self.revived.notified().await;
                return call.await;
            }
        }
        Err(StoreError::Unavailable("injected".into()))
    }
}

#[async_trait]
impl Hook for Tap {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        if let Call::Write(_, batch) = &call {
            self.writes.fetch_add(1, SeqCst);
            self.weigh(&batch.put);
        }
        let reply = self.pass(call.send(store)).await?;
        if let Reply::Records(records) = &reply {
            self.weigh(records);
        }
        Ok(reply)
    }
}
