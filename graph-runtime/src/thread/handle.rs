//! What a [`Thread`](super::Thread) knows, and what all its operations have in common.

use std::{any::TypeId, sync::Arc, time::Duration};

use super::{
    history::{History, Loaded},
    status::Status,
};
use crate::{
    ErrorKind, Origin, RunError, State,
    journal::{
        breakpoints::Breakpoints,
        lease::{LeaseGuard, await_dropped_runs},
        notes::Keeps,
        snapshots::Snapshots,
        writer::Writer,
    },
    record::replay::Replayed,
    run::engine::Engine,
    step::translate::Translator,
    store::{Claim, Lease, Store, ThreadId},
};

#[derive(Clone)]
pub(super) struct Handle<S: State> {
    pub engine: Arc<dyn Engine<S>>,
    pub store: Arc<dyn Store>,
    pub id: ThreadId,
    pub breakpoints: Breakpoints,
    pub lease: Duration,
    pub claim: Claim,
    pub keeps: Keeps,
    pub new_state: fn() -> S,
}

impl<S: State> Handle<S> {
    pub fn history(&self) -> History<'_> {
        History {
            store: &*self.store,
            thread: &self.id,
        }
    }

    /// Runs `work` with the lease, and releases the lease however that ends.
    pub async fn with_lease<T, Work: Future<Output = Result<T, RunError>>>(
        &self,
        work: impl FnOnce(Arc<Writer>) -> Work,
    ) -> Result<T, RunError> {
        let lease = Lease::new(self.id.clone(), self.lease);
        let guard = LeaseGuard::acquire(self.store.clone(), lease, self.claim).await?;
        let result = work(guard.writer.clone()).await;
        guard.release().await;
        result
    }

    pub fn refuse(&self, kind: ErrorKind, what: &str) -> RunError {
        RunError::new(kind, format!("the thread `{}` {what}", self.id))
    }

    pub async fn newest(&self) -> Result<Loaded, RunError> {
        let newest = self.history().newest().await?;
        newest.ok_or_else(|| self.refuse(ErrorKind::NotFound, "does not exist"))
    }

    pub async fn newest_if_open(&self) -> Result<Loaded, RunError> {
        let newest = self.newest().await?;
        match newest.head.checkpoint.origin {
            Origin::Close => Err(self.refuse(ErrorKind::Closed, "is closed")),
            _ => Ok(newest),
        }
    }

    pub async fn status(&self) -> Result<Status<S>, RunError> {
        let (newest, is_leased) = self.newest_and_lease().await?;
        Status::new(&self.engine.translator()?, &newest, is_leased)
    }

    /// The newest checkpoint, and whether a run holds the thread.
    pub async fn newest_and_lease(&self) -> Result<(Loaded, bool), RunError> {
        await_dropped_runs(&*self.store, &self.id, self.lease).await;
        // The lease is checked on both sides of the read, so that a run that starts or ends meanwhile
        // is not taken for a crash.
        let was_leased = self.store.is_leased(&self.id).await?;
        let newest = self.newest().await?;
        let is_leased = was_leased || self.store.is_leased(&self.id).await?;
        Ok((newest, is_leased))
    }
}

impl Loaded {
    /// Gives the state its type, for later checkpoints to build on.
    pub fn restore<S: State>(
        &self,
        translator: &Translator<S>,
    ) -> Result<(S, Snapshots), RunError> {
        let Replayed {
            version,
            fields,
            cost,
            ..
        } = &*self.state;
        match self.snapshots {
            Some((state_type, snapshots)) if state_type == TypeId::of::<S>() => {
                Ok((translator.load_state(*version, fields)?, snapshots))
            }
            _ => {
                let (state, fit) = translator.restore(*version, fields)?;
                Ok((state, Snapshots::after(fit, *cost)))
            }
        }
    }
}
