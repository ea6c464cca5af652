//! A turn, which lasts from an invoke or a resume to the next pause or the end.

use std::{fmt, marker::PhantomData, pin::Pin, time::Duration};

use graph_runtime::{Ending, ErrorKind, State, Stored, Update, Value, ValueError, driver};
use serde::{Serialize, de::DeserializeOwned};
use temporalio_client::{
    WorkflowExecuteUpdateOptions,
    WorkflowIdReusePolicy::{self, AllowDuplicate, AllowDuplicateFailedOnly, RejectDuplicate},
    WorkflowStartOptions,
    errors::{WorkflowGetResultError, WorkflowStartError, WorkflowUpdateError},
    tonic::Code,
};
use tokio::time::sleep;
use uuid::Uuid;

use super::{Handle, RemoteRun, status::Outcome};
use crate::{
    Error,
    error::Failure,
    messages::{Answer, AnswerValue, Header, VERSION},
    workflow::{
        GraphRun, Settled,
        progress::{Phase, Progress, Stage},
    },
};

/// How often a waiting client looks whether an operator has unpaused the workflow.
const UNPAUSE_POLL: Duration = Duration::from_secs(1);

type Answers = Vec<(String, Value)>;

/// An invoke or a resume that has not been sent yet. Await it to wait for the run's next pause or
/// its end, or [`start`](Self::start) it and leave.
///
/// Dropping the future only stops the waiting. The run goes on.
#[must_use = "a turn does nothing until it is awaited or started"]
pub struct Turn<S: State, Output = S> {
    handle: Handle,
    input: Option<Update<S>>,
    answers: Vec<Result<(String, Value), ValueError>>,
    output: PhantomData<fn() -> Output>,
}

impl<S: Stored, Output: Ending<S>> Turn<S, Output> {
    pub(super) fn new(handle: Handle, input: Option<Update<S>>) -> Self {
        Self {
            handle,
            input,
            answers: Vec::new(),
            output: PhantomData,
        }
    }

    /// Answers an open question, named by its id, or by its key if no other has the same.
    ///
    /// If the asking node cannot read the answer as its type, awaiting the turn gives
    /// [`ErrorKind::WrongAnswer`], and the question stays open.
    pub fn answer(mut self, question: &str, answer: impl Serialize) -> Self {
        let answer = Value::of(&answer).map(|answer| (question.to_owned(), answer));
        self.answers.push(answer);
        self
    }

    /// Returns as soon as Temporal has recorded it. [`RemoteRun::outcome`] waits for it later.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unfinished`] for an invoke while the last run is not over. For a resume,
    /// [`ErrorKind::Busy`] while the run is running, and any error of [`RemoteRun::status`].
    pub async fn start(self) -> Result<(), Error> {
        self.send().await.map(drop)
    }

    /// Sends the invoke or the resume, and returns the turn's number.
    async fn send(self) -> Result<u64, Error> {
        let answers: Result<Answers, _> = self.answers.into_iter().collect();
        let answers = answers.map_err(|cause| {
            Error::new(
                ErrorKind::Unstorable,
                format!("an answer cannot be stored: {cause}"),
            )
        })?;
        match self.input {
            Some(input) => {
                driver::address_answers(&[], answers)?;
                let input = driver::input::<S>(&input)?;
                self.handle.invoke(input).await
            }
            None => self.handle.resume(answers).await,
        }
    }
}

impl<S: Stored, Output: Ending<S, Exit: DeserializeOwned>> IntoFuture for Turn<S, Output> {
    type Output = Result<Outcome<S, Output>, Error>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        let handle = self.handle.clone();
        Box::pin(async move {
            let turn = self.send().await?;
            let Some(paused) = handle.settle(turn).await? else {
                return handle.result().await;
            };
            if let Some(refusal) = paused.pauses().find_map(|pause| pause.refusal.clone()) {
                return Err(refusal.into());
            }
            Ok(Outcome::Paused(Box::new(handle.describe(&paused).await?)))
        })
    }
}

impl<S: Stored, Output: Ending<S, Exit: DeserializeOwned>> RemoteRun<S, Output> {
    /// Waits until the run is paused or over, whoever started it. If an operator has paused its
    /// workflow in Temporal, the wait goes on through that.
    ///
    /// # Errors
    ///
    /// The run's own failure, [`ErrorKind::Cancelled`] if it was cancelled, and any error of
    /// [`status`](Self::status).
    pub async fn outcome(&self) -> Result<Outcome<S, Output>, Error> {
        let handle = &self.handle;
        if handle.is_open().await?
            && let Some(paused) = handle.settle(handle.current_turn().await?).await?
        {
            return Ok(Outcome::Paused(Box::new(handle.describe(&paused).await?)));
        }
        handle.result().await
    }
}

impl Handle {
    async fn invoke(&self, input: Vec<u8>) -> Result<u64, Error> {
        let (high, low) = Uuid::new_v4().as_u64_pair();
        let header = Header {
            version: VERSION,
            graph: self.graph.name().to_owned(),
            nonce: high ^ low,
            step_limit: self.step_limit,
            breakpoints: self.breakpoints.clone(),
            follows_another_run: false,
        };
        let blobs = self.blobs().of_run(header.nonce);
        let mut progress = Progress {
            phase: Phase::Running,
            header,
            queues: self.queues()?,
            heartbeat_timeout: self.heartbeat_timeout,
            turn: 0,
            turn_began: 0,
            stage: Stage::Input(blobs.put(0, input, 1).await?),
        };
        let is_taken = |started: &Result<u64, Error>| {
            (started.as_ref()).is_err_and(|error| error.kind() == ErrorKind::Unfinished)
        };
        // Trying as the id's first run tells whether it is one, with no gap for another to start in.
        let mut started = self.execute(progress.clone(), RejectDuplicate).await;
        if is_taken(&started) {
            progress.header.follows_another_run = true;
            started = self.execute(progress, AllowDuplicate).await;
        }
        if is_taken(&started) {
            blobs.clear().await?;
        }
        started
    }

    async fn resume(&self, answers: Answers) -> Result<u64, Error> {
        let mut progress = self.progress().await?;
        if progress.phase == Phase::Running {
            return Err(self.refuse(ErrorKind::Busy, "is running; wait for its `outcome`"));
        }
        let answers = self.address(&progress, answers).await?;
        match progress.phase {
            Phase::Done => Ok(progress.turn),
            Phase::Paused => {
                let resumed = self
                    .workflow()
                    .execute_update(GraphRun::resume, answers, Default::default())
                    .await;
                resumed.map_err(|error| match error {
                    WorkflowUpdateError::Failed(_) | WorkflowUpdateError::NotFound(_) => self
                        .refuse(
                            ErrorKind::Busy,
                            "was just resumed or cancelled by someone else",
                        ),
                    error if is_paused_in_temporal(&error) => self.paused_in_temporal(),
                    other => Error::temporal(other),
                })
            }
            // The workflow has closed, so a new one starts from where it stood.
            _ => {
                progress.resume(answers);
                self.execute(progress, AllowDuplicateFailedOnly).await
            }
        }
    }

    async fn address(&self, progress: &Progress, answers: Answers) -> Result<Vec<Answer>, Error> {
        if answers.is_empty() {
            return Ok(Vec::new());
        }
        let answers = driver::address_answers(&self.questions(progress).await?, answers)?;
        let (blobs, among) = (self.blobs().of_run(progress.header.nonce), answers.len());
        let mut addressed = Vec::new();
        for (id, value) in answers {
            let blob = blobs
                .put(progress.last_step(), driver::encode(&value)?, among)
                .await?;
            addressed.push(Answer {
                id,
                given: AnswerValue::Encoded(blob),
            });
        }
        Ok(addressed)
    }

    async fn execute(
        &self,
        progress: Progress,
        reuse: WorkflowIdReusePolicy,
    ) -> Result<u64, Error> {
        let options = WorkflowStartOptions::new(self.fleet.queue.clone(), self.id.clone())
            .id_reuse_policy(reuse)
            .static_summary(self.graph.name());
        let turn = progress.turn;
        match self
            .fleet
            .client
            .start_workflow(GraphRun::run, progress, options.build())
            .await
        {
            Ok(_) => Ok(turn),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Err(self.unfinished()),
            Err(other) => Err(Error::temporal(other)),
        }
    }

    /// Waits while the workflow is paused in Temporal, since it then answers no query.
    async fn current_turn(&self) -> Result<u64, Error> {
        loop {
            match self.progress().await {
                Err(error) if error.kind() == ErrorKind::Busy => sleep(UNPAUSE_POLL).await,
                progress => return Ok(progress?.turn),
            }
        }
    }

    /// Waits until the run pauses, or else until it is over.
    async fn settle(&self, turn: u64) -> Result<Option<Box<Progress>>, Error> {
        loop {
            // Temporal allows ten updates in flight, so all who wait for a turn share one.
            let options =
                WorkflowExecuteUpdateOptions::builder().update_id(format!("settle-{turn}"));
            match self
                .workflow()
                .execute_update(GraphRun::settle, turn, options.build())
                .await
            {
                Ok(Settled::Paused(progress)) => return Ok(Some(progress)),
                Ok(Settled::Closed) => return Ok(None),
                Ok(Settled::ContinuedAsNew) => {}
                Err(WorkflowUpdateError::Rpc(status))
                    if matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled) => {}
                Err(error) if is_paused_in_temporal(&error) => sleep(UNPAUSE_POLL).await,
                Err(_) if !self.is_open().await? => return Ok(None),
                Err(other) => return Err(Error::temporal(other)),
            }
        }
    }

    async fn result<S: Stored, Output: Ending<S, Exit: DeserializeOwned>>(
        &self,
    ) -> Result<Outcome<S, Output>, Error> {
        use WorkflowGetResultError::{Cancelled, Failed, NotFound, Terminated};
        let finish = self.workflow().get_result(Default::default()).await;
        let finish = finish.map_err(|error| match error {
            Failed(cause) => Failure::from_temporal(&cause).into(),
            Cancelled { .. } | Terminated { .. } => {
                self.refuse(ErrorKind::Cancelled, "was cancelled")
            }
            NotFound(_) => self.not_found(),
            other => Error::temporal(other),
        })?;
        let checkpoint = self
            .blobs()
            .of_run(finish.nonce)
            .get(&finish.position.checkpoint)
            .await?;
        Ok(Outcome::Done(driver::output(self.graph, &checkpoint)?))
    }
}

/// Whether the server refused an update because an operator has paused the workflow.
fn is_paused_in_temporal(error: &WorkflowUpdateError) -> bool {
    matches!(error, WorkflowUpdateError::Rpc(status)
        if status.code() == Code::FailedPrecondition && status.message().contains("paused"))
}

impl<S: State, Output> fmt::Debug for Turn<S, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Turn").field(&self.handle.id).finish()
    }
}
