//! A run on a thread: it takes the lease, reads the newest checkpoint, runs, and reports.

use std::{any::TypeId, collections::HashMap, sync::Arc};

use tracing::Span;

use super::{
    cache,
    handle::Handle,
    history::Loaded,
    status::{Outcome, Status},
};
use crate::{
    Ending, ErrorKind, Event, EventKind, Path, Question, RunError, State, Update, Value,
    error::Halt,
    journal::{
        Journal, Tip, answers,
        pending::{PendingWrites, Region, Slot},
        questions::{Offer, Questions},
        recorder::JournalRecorder,
        snapshots::Snapshots,
        writer::Writer,
    },
    record::pending::{Standing, Work},
    run::{
        Options,
        launch::{Begin, Launch},
    },
    task::recorder::Recorder,
    topology::address::Address,
    trace,
};

pub(super) enum Request<S: State> {
    Invoke(Update<S>),
    Restart(Update<S>),
    Resume,
}

impl<S: State> Handle<S> {
    pub async fn run<Output: Ending<S>>(
        self,
        request: Request<S>,
        mut options: Options,
    ) -> Result<Outcome<S, Output>, RunError> {
        let sink = options.scope.sink.clone();
        let answers = std::mem::take(&mut options.answers).into_iter();
        let answers = answers
            .collect::<Result<_, _>>()
            .map_err(RunError::unstorable)?;
        let run = |writer| self.run_with_lease(writer, request, answers, options);
        let outcome = self.with_lease(run).await?;
        if let (Outcome::Paused(status), Some(sink)) = (&outcome, sink) {
            let step = status.checkpoint.step;
            sink.send(Event::new(Path::default(), step, None, EventKind::Paused))
                .await;
        }
        Ok(outcome)
    }

    async fn run_with_lease<Output: Ending<S>>(
        &self,
        writer: Arc<Writer>,
        request: Request<S>,
        answers: Vec<(String, Value)>,
        options: Options,
    ) -> Result<Outcome<S, Output>, RunError> {
        let is_resume = matches!(request, Request::Resume);
        let (recorder, launch) = self.launch(writer, request, answers, options).await?;
        let opened_at = recorder.journal().tip.id;
        // The journal changes its state in place if nobody shares it.
        let was_cached = cache::forget(&self.id);
        let result = self.engine.run(launch).await.typed();
        let has_advanced = recorder.journal().tip.id > opened_at;
        // A check before a deploy resumes every thread without a step, and must not fill the cache.
        if has_advanced || was_cached {
            cache::keep(&self.id, &recorder.journal(), TypeId::of::<S>());
        }
        let has_begun = is_resume || has_advanced;
        match result {
            Ok(finished) => {
                recorder.flush().await?;
                Ok(Outcome::Done(Output::__assemble(
                    finished.state,
                    finished.exit,
                )))
            }
            Err(Halt::Paused) => {
                let refusal = recorder.pause()?;
                recorder.flush().await?;
                refusal.map_or(Ok(()), Err)?;
                let status = Status::new(&self.engine.translator()?, &self.newest().await?, false)?;
                Ok(Outcome::Paused(Box::new(status)))
            }
            // Record no failure if the input was refused, or if the thread cannot be read or
            // written.
            Err(Halt::Failed(error)) if !has_begun || error.ends_thread() => Err(error),
            Err(Halt::Failed(error)) => {
                if error.kind() != ErrorKind::Cancelled {
                    let failure = Work::Failure(error.to_string());
                    recorder.journal().put(Address::default(), failure)?;
                }
                // The run's own failure is the one to report.
                _ = recorder.flush().await;
                Err(error)
            }
        }
    }

    /// Checks the request against the thread. Nothing is written if it is refused.
    async fn launch(
        &self,
        writer: Arc<Writer>,
        request: Request<S>,
        answers: Vec<(String, Value)>,
        mut options: Options,
    ) -> Result<(Arc<JournalRecorder>, Launch<S>), RunError> {
        let is_resume = matches!(request, Request::Resume);
        let newest = match self.newest_if_open().await {
            Err(error) if !is_resume && error.kind() == ErrorKind::NotFound => None,
            newest => Some(newest?),
        };
        self.check(&request, newest.as_ref(), !answers.is_empty())?;

        let translator = self.engine.translator()?;
        let (mut journal, mut questions) = (Journal::default(), Questions::default());
        let (state, snapshots, checkpoint) = match newest {
            Some(newest) => {
                questions.offers = offers(&newest.pending, answers)?;
                let (state, snapshots) = newest.restore(&translator)?;
                (journal.tip, journal.pending) =
                    (Tip::after(newest.id, &newest.head), newest.pending);
                journal.state = Some(newest.state);
                (state, snapshots, Some(newest.head.checkpoint))
            }
            None => {
                journal.state = Some(Arc::default());
                ((self.new_state)(), Snapshots::default(), None)
            }
        };
        journal.snapshots = snapshots;
        if !is_resume {
            abandon_step(&mut journal);
        }
        let abandoned = self.history().effects(&journal.tip.abandoned).await?;
        (journal.writer, journal.keeps) = (Some(writer), self.keeps);

        let mut recorder = JournalRecorder::new(journal, questions, self.breakpoints.clone());
        recorder.abandoned_effects = abandoned;
        let recorder = Arc::new(recorder);
        let mut checkpointer = recorder.checkpointer(translator.layout, None);
        checkpointer.snapshots = snapshots;
        options.scope.recorder = Some(recorder.clone());
        let mut launch = options.launch(state);
        launch.step = checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.step);
        if let Request::Invoke(input) | Request::Restart(input) = request {
            launch.from = Begin::Start(input);
        } else if let Some(checkpoint) = &checkpoint {
            launch.resume(&translator, checkpoint.step, &checkpoint.position.after)?;
            checkpointer.resume(checkpoint)?;
        }
        let span = trace::graph_span(translator.layout.name);
        self.link_spans(&span, &mut recorder.journal(), is_resume)?;
        launch.span = Some(span);
        launch.recorder = Some((translator, Box::new(checkpointer)));
        Ok((recorder, launch))
    }

    /// Links a resumed run's span to that of the run before, and stores it for the run after.
    fn link_spans(
        &self,
        span: &Span,
        journal: &mut Journal,
        is_resume: bool,
    ) -> Result<(), RunError> {
        let earlier = match journal.pending.work(Address::ROOT, Slot::Span) {
            Some(Work::Span(earlier)) => Some(*earlier),
            _ => journal.tip.span,
        };
        journal.tip.span = trace::on_thread(span, self.id.as_str(), earlier.filter(|_| is_resume));
        // A resumed run may pause again before it writes a checkpoint.
        match journal.tip.span.filter(|_| is_resume) {
            Some(own) => journal.put(Address::default(), Work::Span(own)),
            None => Ok(()),
        }
    }

    fn check(
        &self,
        request: &Request<S>,
        newest: Option<&Loaded>,
        has_answers: bool,
    ) -> Result<(), RunError> {
        let is_unfinished = newest.is_some_and(|at| !at.head.checkpoint.position.has_ended());
        let (kind, what) = match request {
            Request::Invoke(_) | Request::Restart(_) if has_answers => (
                ErrorKind::WrongAnswer,
                "was given both new input and answers; answers go with `resume`",
            ),
            Request::Resume if has_answers && !is_unfinished => (
                ErrorKind::WrongAnswer,
                "has finished its turn, so it has no question to answer",
            ),
            Request::Invoke(_) if is_unfinished => (
                ErrorKind::Unfinished,
                "has an unfinished turn; `resume` it, or abandon it with `restart`",
            ),
            _ => return Ok(()),
        };
        Err(self.refuse(kind, what))
    }
}

/// Gives each answer to the question that it names.
fn offers(
    pending: &PendingWrites,
    answers: Vec<(String, Value)>,
) -> Result<HashMap<Address, Offer>, RunError> {
    let waiting = pending
        .questions(Region::ALL)
        .filter(|(_, asked)| asked.awaits_answer());
    let waiting = Vec::from_iter(waiting);
    let questions = Vec::from_iter(
        waiting
            .iter()
            .map(|(address, asked)| Question::new(address, asked)),
    );
    let offers = answers::address(&questions, answers)?
        .into_iter()
        .map(|addressed| {
            let (address, asked) = waiting[addressed.question];
            let follows_edit = asked.standing == Standing::Outdated && !addressed.is_by_id;
            let shown = (!follows_edit).then(|| asked.question.clone());
            (
                address.clone(),
                Offer {
                    answer: addressed.answer,
                    shown,
                },
            )
        });
    Ok(offers.collect())
}

/// Prepares the journal for a new turn, which reuses the step number of any step that it abandons.
/// If that step asked questions, later question ids get a suffix. If it recorded effects, they are
/// kept for `abandoned_effects`.
fn abandon_step(Journal { tip, pending, .. }: &mut Journal) {
    tip.reuses_ids |= pending.exchanges(Region::ALL).next().is_some();
    if (pending.within(Region::ALL)).any(|write| matches!(write.work, Work::Effect(_))) {
        tip.abandoned.push(tip.id);
    }
}
