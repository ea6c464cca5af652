//! A run's status, which is read from its workflow and from the store.

use futures::{StreamExt, TryStreamExt, stream};
use graph_runtime::{ErrorKind, Phase, Question, Stored, driver};
use temporalio_client::{WorkflowExecutionStatus, errors::WorkflowQueryError};

use super::Handle;
use crate::{
    Error,
    blobs::STORE_CALLS,
    messages::VERSION,
    workflow::{
        GraphRun,
        progress::{self, Progress},
    },
};

/// How a turn ended, if it did not fail.
#[derive(Debug)]
#[must_use = "the run may only have paused"]
pub enum Outcome<S, Output = S> {
    /// The graph ran to its end.
    Done(Output),
    /// It waits at a breakpoint, or for answers.
    Paused(Box<Status<S>>),
}

impl<S, Output> Outcome<S, Output> {
    /// The graph's result, if it ran to its end.
    pub fn done(self) -> Option<Output> {
        let Self::Done(output) = self else {
            return None;
        };
        Some(output)
    }

    /// The run's status, if it paused.
    pub fn paused(self) -> Option<Status<S>> {
        let Self::Paused(status) = self else {
            return None;
        };
        Some(*status)
    }
}

/// A run at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status<S> {
    /// What it is doing. A cancelled or terminated run is [`Phase::Stopped`].
    pub phase: Phase,
    /// The last step that it committed.
    pub step: u64,
    /// The state after that step, or the default state until a worker has taken the input.
    pub state: S,
    /// The node of each task that the next step has still to finish.
    pub next: Vec<String>,
    /// The questions that wait for an answer, at any depth.
    pub questions: Vec<Question>,
    /// Why it failed, if it did.
    pub error: Option<String>,
}

impl Handle {
    pub(super) async fn progress(&self) -> Result<Progress, Error> {
        // This is asked first, so that a run that ends meanwhile is not taken for a terminated one.
        let is_open = self.is_open().await?;
        let queried = self
            .workflow()
            .query(GraphRun::status, (), Default::default())
            .await;
        let mut progress = queried.map_err(|error| match error {
            WorkflowQueryError::NotFound(_) => self.not_found(),
            WorkflowQueryError::Rejected {
                status: Some(WorkflowExecutionStatus::Paused),
            } => self.paused_in_temporal(),
            other => Error::temporal(other),
        })?;
        if progress.header.version != VERSION {
            let version = progress.header.version;
            let what = format!("has version {version}, and this graph-temporal reads {VERSION}");
            return Err(self.refuse(ErrorKind::Incompatible, &what));
        }
        if progress.header.graph != self.graph.name() {
            let what = format!(
                "is of `{}`, not `{}`",
                progress.header.graph,
                self.graph.name()
            );
            return Err(self.refuse(ErrorKind::Incompatible, &what));
        }
        if !is_open
            && matches!(
                progress.phase,
                progress::Phase::Running | progress::Phase::Paused
            )
        {
            progress.phase = progress::Phase::Cancelled;
        }
        Ok(progress)
    }

    pub(super) async fn status<S: Stored>(&self) -> Result<Status<S>, Error> {
        let mut progress = self.progress().await?;
        loop {
            let error = match self.describe(&progress).await {
                Ok(status) => return Ok(status),
                Err(error) => error,
            };
            // The run may have moved on, and swept away what we were about to read.
            let seen = progress.last_step();
            progress = self.progress().await?;
            if progress.last_step() == seen {
                return Err(error);
            }
        }
    }

    pub(super) async fn describe<S: Stored>(
        &self,
        progress: &Progress,
    ) -> Result<Status<S>, Error> {
        let blobs = self.blobs().of_run(progress.header.nonce);
        let state = match progress.position() {
            Some(position) => driver::state(self.graph, &blobs.get(&position.checkpoint).await?)?,
            None => S::default(),
        };
        let (phase, error) = match &progress.phase {
            progress::Phase::Running => (Phase::Running, None),
            progress::Phase::Paused => (Phase::Paused, None),
            progress::Phase::Done => (Phase::Done, None),
            progress::Phase::Cancelled => (Phase::Stopped, None),
            progress::Phase::Failed(failure) => (Phase::Failed, Some(failure.message.clone())),
        };
        let next = progress.step().into_iter().flat_map(|step| step.next());
        let next = next.map(str::to_owned).collect();
        Ok(Status {
            phase,
            step: progress.last_step(),
            state,
            next,
            questions: self.questions(progress).await?,
            error,
        })
    }

    pub(super) async fn questions(&self, progress: &Progress) -> Result<Vec<Question>, Error> {
        let blobs = &self.blobs().of_run(progress.header.nonce);
        let encoded: Vec<_> = progress
            .pauses()
            .map(|pause| pause.questions.clone())
            .collect();
        let read =
            |blob| async move { Ok(driver::decode::<Vec<Question>>(&blobs.get(&blob).await?)?) };
        stream::iter(encoded)
            .map(read)
            .buffered(STORE_CALLS)
            .try_concat()
            .await
    }
}
