//! Runs one task over a journal of its own.

use std::{collections::HashMap, fmt, future::poll_fn, sync::Arc, task::Poll, time::Duration};

use super::{Breakpoints, guard, step::AnyStep};
use crate::{
    Question, RunError, Value,
    error::Halt,
    run::Options,
    store::{Claim, Key, Lease, Store, ThreadId},
    thread::{
        history::ALL,
        journal::{Journal, Page},
        record,
        writer::{Tenure, Writer},
    },
};

const LEASE: Duration = Duration::from_secs(60);
/// Holds the turn in which the task last paused. The journal's entries come after it.
const PAUSED_IN: Key = Key::MIN;

/// What [`Step::run`](super::Step::run) needs to know of the run.
#[non_exhaustive]
pub struct TaskSetup {
    store: Arc<dyn Store>,
    journal: ThreadId,
    nonce: u64,
    /// Raise it each time a person resumes the run. A task that has paused in this turn only says
    /// so again, so a repeated call cannot slip past a breakpoint.
    pub turn: u64,
    /// The most steps that each of its subgraphs may take.
    pub step_limit: u64,
    /// Where its subgraphs pause.
    pub breakpoints: Breakpoints,
    /// Answers to its open questions, by id.
    pub answers: HashMap<String, Value>,
}

impl TaskSetup {
    /// The task keeps its questions, answers, recorded effects and subgraph checkpoints in the thread
    /// `journal`, which must be the same each time it runs, and no other task's. Running it takes
    /// that thread over. The scheduler removes the thread once the step is behind it.
    ///
    /// `nonce` is a random number, chosen once for the run. It sets the run's idempotency keys apart
    /// from those of other runs.
    pub fn new(store: Arc<dyn Store>, journal: ThreadId, nonce: u64) -> Self {
        Self {
            store,
            journal,
            nonce,
            turn: 0,
            step_limit: Options::default().step_limit,
            breakpoints: Breakpoints::default(),
            answers: HashMap::new(),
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

/// How a task ended, short of an error.
#[derive(Debug)]
pub enum TaskOutcome {
    /// Its result, for [`Step::commit`](super::Step::commit).
    Finished(Vec<u8>),
    /// It waits for a person. Run it again in a later [`turn`](TaskSetup::turn).
    #[non_exhaustive]
    Paused {
        /// None, if it only stands at a breakpoint in a subgraph.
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
    let tenure = Tenure::acquire(setup.store.clone(), lease, Claim::TakeOver).await?;
    let outcome = run_holding(step, task, setup, &tenure.writer).await;
    tenure.release().await;
    outcome
}

async fn run_holding(
    step: &dyn AnyStep,
    task: usize,
    setup: TaskSetup,
    writer: &Arc<Writer>,
) -> Result<TaskOutcome, RunError> {
    let mut page = Page {
        nonce: setup.nonce,
        offered: setup.answers,
        ..Page::default()
    };
    let mut paused_in = None;
    for stored in setup
        .store
        .read(&setup.journal, Key::MIN..=Key::MAX, ALL)
        .await?
    {
        match stored.key {
            PAUSED_IN => paused_in = Some(record::decode::<u64>(&stored)?),
            key => page.entries.load(key.entry, record::decode(&stored)?),
        }
    }
    let journal = Journal::new(writer.clone(), setup.breakpoints, page);

    if paused_in != Some(setup.turn) {
        let mut options = Options::default();
        options.step_limit = setup.step_limit;
        let (shared, _) = options.open(Some(journal.clone()));
        let mut running = guard(|| step.run(task, shared))?;
        let poll = |cx: &mut std::task::Context<'_>| {
            guard(|| Ok(running.as_mut().poll(cx)))
                .unwrap_or_else(|panic| Poll::Ready(Err(panic.into())))
        };
        match poll_fn(poll).await {
            Ok(result) => return Ok(TaskOutcome::Finished(result)),
            Err(Halt::Failed(error)) => {
                return journal.flush().await.and(Err(error.of_context(false)));
            }
            Err(Halt::Paused) => journal.close_unasked(),
        }
        writer.change([], [record::encode(PAUSED_IN, &setup.turn)?]);
        journal.flush().await?;
    }

    let mut page = journal.page();
    let questions = page.entries.open_questions(None);
    let refusal = page.refusal.take().map(|refusal| refusal.of_context(false));
    Ok(TaskOutcome::Paused { questions, refusal })
}
