//! What is done to a thread while holding its lease.

use std::{collections::HashSet, sync::Arc, time::Duration};

use super::{
    Origin, Outcome, Question, Status,
    address::Address,
    breakpoints::Breakpoints,
    history::{History, Loaded},
    journal::{Journal, Page},
    log::Log,
    record::{self, Checkpoint, Position, Work},
    translate::Translator,
    writer::{Tenure, Writer, await_dropped_runs},
};
use crate::{
    ErrorKind, Event, EventKind, Path, RunError, State, Update, Value,
    error::Halt,
    machine::Ending,
    run::{
        Options,
        engine::{Begin, Engine, Launch},
        scope::Scope,
    },
    store::{Claim, Key, Lease, Store, ThreadId},
};

#[derive(Clone)]
pub(super) struct Handle<S: State> {
    pub engine: Arc<dyn Engine<S>>,
    pub store: Arc<dyn Store>,
    pub id: ThreadId,
    pub breakpoints: Breakpoints,
    pub lease: Duration,
    pub claim: Claim,
    pub new_state: fn() -> S,
}

pub(super) enum Request<S: State> {
    Invoke(Update<S>),
    Restart(Update<S>),
    Resume,
}

impl<S: State> Handle<S> {
    pub fn history(&self) -> History<'_> {
        History {
            store: &*self.store,
            thread: &self.id,
        }
    }

    pub fn translator(&self) -> Result<Translator<S>, RunError> {
        Translator::new(self.engine.layout(), self.engine.codecs())
    }

    /// Runs `work` with the lease, and releases it however that ends.
    pub async fn holding<T, Work: Future<Output = Result<T, RunError>>>(
        &self,
        work: impl FnOnce(Arc<Writer>) -> Work,
    ) -> Result<T, RunError> {
        let lease = Lease::new(self.id.clone(), self.lease);
        let tenure = Tenure::acquire(self.store.clone(), lease, self.claim).await?;
        let result = work(tenure.writer.clone()).await;
        tenure.release().await;
        result
    }

    /// A journal that goes on from `from`, in a thread whose newest checkpoint is `newest`.
    pub fn journal(
        &self,
        writer: Arc<Writer>,
        newest: u64,
        from: Option<&mut Loaded>,
    ) -> Arc<Journal> {
        let page = from.map_or_else(Page::default, |from| Page {
            id: newest,
            parent: Some(from.id),
            base: from.head.base,
            nonce: from.head.nonce,
            entries: std::mem::take(&mut from.entries),
            ..Page::default()
        });
        Journal::new(writer, self.breakpoints.clone(), page)
    }

    fn refuse(&self, kind: ErrorKind, what: &str) -> RunError {
        RunError::new(kind, format!("the thread `{}` {what}", self.id))
    }

    async fn newest(&self) -> Result<Loaded, RunError> {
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
        await_dropped_runs(&self.id, self.lease).await;
        // Asked on both sides, so that a run that starts or ends meanwhile is not taken for a crash.
        let was_leased = self.store.is_leased(&self.id).await?;
        let newest = self.newest().await?;
        let is_leased = was_leased || self.store.is_leased(&self.id).await?;
        Status::new(&self.translator()?, &newest, is_leased)
    }

    pub async fn run<Output: Ending<S>>(
        self,
        request: Request<S>,
        mut options: Options,
    ) -> Result<Outcome<S, Output>, RunError> {
        let sink = options.sink.clone();
        let answers = std::mem::take(&mut options.answers).into_iter();
        let answers = answers
            .collect::<Result<_, _>>()
            .map_err(RunError::unstorable)?;
        let is_resume = matches!(request, Request::Resume);
        let run = |writer| async {
            let (journal, launch) = self.launch(writer, request, answers, options).await?;
            let opened_at = journal.page().id;
            let ending = self.engine.run(launch).await.typed();
            let began = is_resume || journal.page().id > opened_at;
            let finish = match ending {
                Ok(finish) => Some(finish),
                Err(Halt::Paused) => {
                    journal.close_unasked();
                    None
                }
                // Input that was refused, or a thread that cannot be read, leaves no trace.
                Err(Halt::Failed(error)) if !began || error.ends_thread() => return Err(error),
                Err(Halt::Failed(error)) => {
                    if error.kind() != ErrorKind::Cancelled {
                        journal.put(&Address::default(), Work::Failure(error.to_string()))?;
                    }
                    // The run's own failure is the one to report.
                    _ = journal.flush().await;
                    return Err(error);
                }
            };
            journal.flush().await?;
            let refusal = journal.page().refusal.take();
            match (finish, refusal) {
                (Some(finish), _) => {
                    Ok(Outcome::Done(Output::__assemble(finish.state, finish.exit)))
                }
                (None, Some(refusal)) => Err(refusal.of_context(false)),
                (None, None) => {
                    let status = Status::new(&self.translator()?, &self.newest().await?, false)?;
                    Ok(Outcome::Paused(Box::new(status)))
                }
            }
        };
        let outcome = self.holding(run).await?;
        if let (Outcome::Paused(status), Some(sink)) = (&outcome, sink) {
            let step = status.checkpoint.step;
            sink.send(Event::new(Path::default(), step, None, EventKind::Paused))
                .await;
        }
        Ok(outcome)
    }

    /// Checks the request against the thread. Nothing is written if it is refused.
    async fn launch(
        &self,
        writer: Arc<Writer>,
        request: Request<S>,
        answers: Vec<(String, Value)>,
        options: Options,
    ) -> Result<(Arc<Journal>, Launch<S>), RunError> {
        let mut newest = match (self.newest_if_open().await, &request) {
            (Err(error), Request::Invoke(_) | Request::Restart(_))
                if error.kind() == ErrorKind::NotFound =>
            {
                None
            }
            (newest, _) => Some(newest?),
        };
        if !answers.is_empty() {
            let is_finished = |at: &Loaded| at.head.checkpoint.position.after.next.is_empty();
            if !matches!(request, Request::Resume) {
                let what = "was given both new input and answers; answers go with `resume`";
                return Err(self.refuse(ErrorKind::WrongAnswer, what));
            } else if newest.as_ref().is_some_and(is_finished) {
                let what = "has finished its turn, so it has no question to answer";
                return Err(self.refuse(ErrorKind::WrongAnswer, what));
            }
        }
        let id = newest.as_ref().map_or(0, |newest| newest.id);
        let journal = self.journal(writer, id, newest.as_mut());
        let offered = address_answers(&journal.page().entries.open_questions(None), answers)?;
        journal.page().offered = offered.into_iter().collect();

        let mut log = Log::new(journal.clone(), self.translator()?);
        let state = match &newest {
            Some(newest) => log.load_state(&newest.state)?,
            None => (self.new_state)(),
        };
        let (shared, stop) = options.open(Some(journal.clone()));
        let mut launch = Launch::new(Scope::root(shared), state);
        let checkpoint = newest.map(|newest| newest.head.checkpoint);
        launch.step = checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.step);
        match (request, &checkpoint) {
            (Request::Invoke(_), Some(at)) if !at.position.after.next.is_empty() => {
                let what = "has an unfinished turn; `resume` it, or abandon it with `restart`";
                return Err(self.refuse(ErrorKind::Unfinished, what));
            }
            (Request::Invoke(input) | Request::Restart(input), _) => {
                launch.from = Begin::Start(input)
            }
            (Request::Resume, Some(checkpoint)) => log.resume(checkpoint, &mut launch)?,
            (Request::Resume, None) => {
                return Err(self.refuse(ErrorKind::NotFound, "does not exist"));
            }
        }
        launch.log = Some(log);
        launch.stop = stop;
        Ok((journal, launch))
    }

    pub async fn prune(&self, keep: u64) -> Result<(), RunError> {
        self.holding(|writer| async move {
            let newest = self.history().newest_id().await?.unwrap_or_default();
            let first = newest.saturating_sub(keep.saturating_sub(1));
            if self.history().page(Some(first), 1).await?.is_empty() {
                return Ok(());
            }
            let Loaded {
                mut head, state, ..
            } = self.history().at(first).await?;
            head.base = first;
            head.checkpoint.snapshot = Some(state.version);
            head.checkpoint.effects = state.fields.into_effects();
            let key = Key::new(first, 0);
            writer.change([Key::MIN..=key], [record::encode(key, &head)?]);
            writer.flush().await
        })
        .await
    }

    pub async fn close(&self) -> Result<(), RunError> {
        self.holding(|writer| async {
            let mut newest = self.newest().await?;
            if newest.head.checkpoint.origin == Origin::Close {
                return Ok(());
            }
            let checkpoint = Checkpoint {
                step: newest.head.checkpoint.step,
                origin: Origin::Close,
                snapshot: None,
                effects: Vec::new(),
                position: Position::default(),
            };
            let journal = self.journal(writer, newest.id, Some(&mut newest));
            journal.checkpoint(checkpoint, None)?;
            journal.flush().await
        })
        .await
    }

    pub async fn delete(&self) -> Result<(), RunError> {
        self.holding(|writer| async move {
            writer.change([Key::MIN..=Key::MAX], []);
            writer.flush().await
        })
        .await
    }
}

/// Gives each answer the id of the `open` question that it names, as
/// [`Run::answer`](crate::Run::answer) does.
pub fn address_answers(
    open: &[Question],
    answers: impl IntoIterator<Item = (String, Value)>,
) -> Result<Vec<(String, Value)>, RunError> {
    let ids = || open.iter().map(|asked| &*asked.id);
    let known: HashSet<_> = ids().collect();
    let address = |(name, answer): (String, Value)| {
        if known.contains(&*name) {
            return Ok((name, answer));
        }
        let keyed: Vec<_> = open.iter().filter(|asked| asked.key == name).collect();
        let problem = match keyed[..] {
            [asked] => return Ok((asked.id.clone(), answer)),
            [] => "is not an open question",
            _ => "is the key of several questions, so answer by id",
        };
        let ids = Vec::from_iter(ids());
        let message = match ids[..] {
            [] => format!("`{name}` {problem}; the thread has none"),
            _ => format!("`{name}` {problem}; the open ones are {ids:?}"),
        };
        Err(RunError::new(ErrorKind::WrongAnswer, message))
    };
    let answers: Vec<_> = answers.into_iter().map(address).collect::<Result<_, _>>()?;
    let mut answered = HashSet::new();
    if let Some((id, _)) = answers.iter().find(|(id, _)| !answered.insert(id.as_str())) {
        let message = format!("`{id}` was given two answers");
        return Err(RunError::new(ErrorKind::WrongAnswer, message));
    }
    Ok(answers)
}
