//! Runs one task, and records its pending writes in a journal of its own.

use std::{collections::HashMap, fmt, future::poll_fn, sync::Arc, task::Poll, time::Duration};

use super::{Breakpoints, guard, step::AnyStep};
use crate::{
    Question, RunError, Value,
    error::Halt,
    journal::{
        Journal, Tip,
        lease::LeaseGuard,
        pending::Region,
        questions::{Offer, Questions},
        recorder::JournalRecorder,
        writer::Writer,
    },
    record::{self, pending::PendingWrite},
    store::{Claim, Key, Lease, Store, ThreadId},
    task::{recorder::Recorder, scope::RunScope},
    thread::history::ALL,
};

const LEASE: Duration = Duration::from_secs(60);
/// This record holds the turn in which the task last paused. The pending writes come after it.
const PAUSED_IN: Key = Key::MIN;

/// What [`Step::run`](super::Step::run) needs to know of the run.
#[non_exhaustive]
pub struct TaskSetup {
    store: Arc<dyn Store>,
    journal: ThreadId,
    nonce: u64,
    /// A counter to raise each time a person resumes the run. A task that has already paused in
    /// this turn reports the same pause without running, so a repeated call cannot pass a
    /// breakpoint.
    pub turn: u64,
    /// The most steps that each of the task's subgraphs may take.
    pub step_limit: u64,
    /// Where the task's subgraphs pause.
    pub breakpoints: Breakpoints,
    /// Answers to the task's open questions, by id.
    pub answers: HashMap<String, Value>,
    /// Set this if an earlier run had the same name. This run's question ids then get a suffix, so
    /// that a late answer to the earlier run cannot count for this one.
    pub follows_another_run: bool,
}

impl TaskSetup {
    /// The task keeps its questions, answers, recorded effects and subgraph checkpoints in the
    /// thread `journal`. Use the same id each time the task runs, and a different id for every
    /// other task. Running the task takes over that thread's lease. The scheduler removes the
    /// thread once the run has moved past the step.
    ///
    /// `nonce` is a random number, chosen once for the run. It sets the run's idempotency keys apart
    /// from those of other runs.
    pub fn new(store: Arc<dyn Store>, journal: ThreadId, nonce: u64) -> Self {
        Self {
            store,
            journal,
            nonce,
            turn: 0,
            step_limit: RunScope::default().step_limit,
            breakpoints: Breakpoints::default(),
            answers: HashMap::new(),
            follows_another_run: false,
        }
    }
}

impl fmt::Debug for TaskSetup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskSetup")
            .field("journal", &self.journal)
            .finish_non_exhaustive()
    }
}

/// How a task ended, if it did not fail.
#[derive(Debug)]
pub enum TaskOutcome {
    /// Its result, for [`Step::commit`](super::Step::commit).
    Finished(Vec<u8>),
    /// It waits for a person. Run it again in a later [`turn`](TaskSetup::turn).
    #[non_exhaustive]
    Paused {
        /// The open questions. The list is empty if the task only stopped at a subgraph's
        /// breakpoint.
        questions: Vec<Question>,
        /// Why one of the answers was not taken.
        refusal: Option<RunError>,
    },
}

pub(super) async fn run(
    step: &dyn AnyStep,
    task: usize,
    setup: TaskSetup,
) -> Result<TaskOutcome, RunError> {
    let lease = Lease::new(setup.journal.clone(), LEASE);
    let lease = LeaseGuard::acquire(setup.store.clone(), lease, Claim::TakeOver).await?;
    let outcome = run_with_lease(step, task, setup, &lease.writer).await;
    lease.release().await;
    outcome
}

async fn run_with_lease(
    step: &dyn AnyStep,
    task: usize,
    mut setup: TaskSetup,
    writer: &Arc<Writer>,
) -> Result<TaskOutcome, RunError> {
    let mut journal = Journal {
        writer: Some(writer.clone()),
        tip: Tip {
            nonce: setup.nonce,
            reuses_ids: setup.follows_another_run,
            ..Tip::default()
        },
        ..Journal::default()
    };
    let mut paused_in = None;
    for stored in (setup.store.read(&setup.journal, Key::MIN..=Key::MAX, ALL)).await? {
        match stored.key {
            PAUSED_IN => paused_in = Some(record::decode::<u64>(stored.key, &stored.bytes)?),
            _ => journal.pending.insert(PendingWrite::decode(&stored)?),
        }
    }
    // A repeated call may bring an answer whose question has been answered or replaced since.
    let mut questions = Questions::default();
    for (address, asked) in journal.pending.questions(Region::ALL) {
        if let Some(answer) = setup.answers.remove(&asked.id(address)) {
            let shown = Some(asked.question.clone());
            questions
                .offers
                .insert(address.clone(), Offer { answer, shown });
        }
    }
    let recorder = Arc::new(JournalRecorder::new(journal, questions, setup.breakpoints));

    let mut refusal = None;
    if paused_in != Some(setup.turn) {
        let mut run = RunScope::default();
        run.step_limit = setup.step_limit;
        run.recorder = Some(recorder.clone());
        let mut running = guard(|| step.run(task, run))?;
        let poll = |cx: &mut std::task::Context<'_>| {
            guard(|| Ok(running.as_mut().poll(cx)))
                .unwrap_or_else(|panic| Poll::Ready(Err(panic.into())))
        };
        match poll_fn(poll).await {
            Ok(result) => return Ok(TaskOutcome::Finished(result)),
            Err(Halt::Failed(error)) => {
                return recorder.flush().await.and(Err(error.of_context(false)));
            }
            Err(Halt::Paused) => refusal = recorder.pause()?,
        }
        writer.change([], [record::encode(PAUSED_IN, &setup.turn)?]);
        recorder.flush().await?;
    }

    let pending = &recorder.journal().pending;
    let open = pending
        .questions(Region::ALL)
        .filter(|(_, asked)| asked.awaits_answer());
    let questions = open
        .map(|(address, asked)| Question::new(address, asked))
        .collect();
    Ok(TaskOutcome::Paused { questions, refusal })
}
