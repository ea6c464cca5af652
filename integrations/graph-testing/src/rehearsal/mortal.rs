//! The store as it is seen by a process that will die.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use graph_runtime::{
    async_trait,
    store::{Store, StoreError},
};
use tokio::sync::watch;

use crate::hook::{Call, Hook, Reply};

/// When a process dies. Only writes matter, because between two of them the store stays the same.
#[derive(Clone, Copy)]
pub struct Death {
    /// The number of the write, from 1.
    pub write: usize,
    /// Whether that write reaches the store first.
    pub is_stored: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Alive,
    /// Calls hang, so that the run cannot react to its own death.
    Dying,
    /// The run has been dropped. Calls fail, so that its clean-up ends without reaching the store.
    Buried,
}

pub struct Mortal {
    death: Option<Death>,
    writes: AtomicUsize,
    life: watch::Sender<Life>,
}

impl Mortal {
    pub fn new(death: Option<Death>) -> Self {
        Self {
            death,
            writes: AtomicUsize::new(0),
            life: watch::Sender::new(Life::Alive),
        }
    }

    pub fn writes(&self) -> usize {
        self.writes.load(SeqCst)
    }

    pub async fn dying(&self) {
        self.until(Life::Dying).await;
    }

    pub fn bury(&self) {
        self.life.send_replace(Life::Buried);
    }

    async fn until(&self, stage: Life) {
        // This cannot fail while `self` holds the sender.
        _ = self.life.subscribe().wait_for(|life| *life == stage).await;
    }
}

#[async_trait]
impl Hook for Mortal {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        if *self.life.borrow() == Life::Alive {
            let write =
                matches!(call, Call::Write(..)).then(|| self.writes.fetch_add(1, SeqCst) + 1);
            let Some(death) = self.death.filter(|death| Some(death.write) == write) else {
                return call.send(store).await;
            };
            if death.is_stored {
                call.send(store).await?;
            }
            self.life.send_replace(Life::Dying);
        }
        self.until(Life::Buried).await;
        Err(StoreError::LeaseLost)
    }
}
