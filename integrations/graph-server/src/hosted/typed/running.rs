//! Runs a job on a graph whose types are known, and tells a translator what happens.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use graph_agents::__private::Live;
use graph_runtime::{
    CheckpointId, EventKind, Outcome, Path, Run, Stored, Thread, Workflow, store::Store,
};
use tokio::sync::mpsc;

use super::{TypedGraph, errors::ending};
use crate::{
    RunConfig,
    catalog::{Job, ThreadKey},
    dialect::new_message_id,
    hosted::{Hosted, Watched, gate::Gated, updates::update},
    json::{Plain, to_json},
    plan::{Ending, START, Start},
    problem::Result,
    snapshot::Snapshot,
    translator::Translator,
};

impl<S: Stored, Output: graph_runtime::Ending<S>> TypedGraph<S, Output> {
    pub(super) async fn run_job(&self, job: &Job, watched: Watched<'_>) -> Result<Ending> {
        let Watched {
            translator,
            stop,
            before_commit,
        } = watched;
        let (requests, mut writes) = mpsc::unbounded_channel();
        let store = self.hosting.store.clone();
        let store: Arc<dyn Store> = if before_commit.is_some() {
            Arc::new(Gated { store, requests })
        } else {
            store
        };
        let thread = &job.run.thread;
        let mut newest = match translator.wants_checkpoints() {
            true => Some(
                self.last(thread, None)
                    .await?
                    .map_or(START, |newest| newest.id.0),
            ),
            false => None,
        };
        let mut events = match self.prepare(&store, job, translator) {
            Ok(run) => run.cancel_on(stop).topics(translator.topics()).stream(),
            Err(problem) => return Ok(problem.into()),
        };
        let mut count = 0_u64;
        loop {
            let event = tokio::select! {
                biased;
                event = events.next() => event,
                Some(_leave) = writes.recv(), if before_commit.is_some() => {
                    OptionFuture::from(before_commit.map(|wait| wait())).await;
                    continue;
                }
            };
            let Some(event) = event else { break };
            let is_commit = event.path.is_empty() && matches!(event.kind, EventKind::State { .. });
            translator.translate(event);
            if let Some(newest) = newest.as_mut().filter(|_| is_commit) {
                *newest += 1;
                self.report(thread, *newest, translator).await?;
            }
            count += 1;
            // A burst must not fill the log before clients that keep up have had a turn to read.
            if count.is_multiple_of(64) {
                tokio::task::yield_now().await;
            }
        }
        drop(writes);
        events
            .finish()
            .await
            .map_or_else(ending, |_| Ok(Ending::Success))
    }

    pub(super) async fn replay_steps(
        &self,
        key: &ThreadKey,
        base: u64,
        covered: Option<u64>,
        translator: &mut Translator,
    ) -> Result<()> {
        let (thread, Some(newest)) = (self.thread(key)?, self.last(key, None).await?) else {
            return Ok(());
        };
        let missed = covered.map_or(u64::MAX, |step| newest.step.saturating_sub(step));
        for id in (base + 1).max(newest.id.0.saturating_sub(missed) + 1)..=newest.id.0 {
            let at = Snapshot::new(&thread.status_at(CheckpointId(id)).await?)?;
            for (node, written) in thread.writes_at(CheckpointId(id)).await? {
                if let Some(node) = self.topology().node(&node) {
                    translator.wrote_earlier(node, at.step, to_json(written));
                }
            }
            translator.state(&Path::default(), at.values());
            if translator.wants_checkpoints() {
                self.report(key, id, translator).await?;
            }
            translator.step_ended(at.step);
        }
        Ok(())
    }

    fn prepare(
        &self,
        store: &Arc<dyn Store>,
        job: &Job,
        translator: &Translator,
    ) -> Result<Run<Outcome<S, Output>>> {
        let (plan, graph) = (&job.plan, self.graph.topology());
        let mut thread = self.thread_in(store, &job.run.thread)?;
        thread = plan
            .pause_before
            .nodes(graph)?
            .into_iter()
            .fold(thread, Thread::pause_before);
        thread = plan
            .pause_after
            .nodes(graph)?
            .into_iter()
            .fold(thread, Thread::pause_after);
        let mut run = match &plan.start {
            Start::Input(fields) => thread.restart(update::<S>(fields)?),
            Start::Resume(answers) => {
                let resumed = if plan.holds {
                    thread.wake()
                } else {
                    thread.resume()
                };
                answers.iter().fold(resumed, |run, (id, answer)| {
                    run.answer(plan.answer_key.as_ref().unwrap_or(id), Plain(answer))
                })
            }
        };
        if let Some(steps) = plan.step_limit {
            run = run.step_limit(steps.get().into());
        }
        if let Some(own) = &self.context {
            run = (own.give)(run, &plan.settings.context)?;
        }
        if self.wire.dialect.is_live() {
            let ids = translator.ids.clone();
            run = run
                .context(Live {
                    new_id: new_message_id,
                })
                .amend(move |task, written| ids.name(task, written));
        }
        if let Some(memory) = &self.hosting.memory {
            run = run.context(job.identity.part_of(memory));
        }
        let settings = plan.settings.clone();
        let config = RunConfig {
            thread_id: job.run.thread.name.to_string(),
            run_id: job.run.id.to_string(),
            assistant_id: self
                .wire
                .dialect
                .assistant_id(&job.run.graph, job.run.assistant),
            context: settings.context,
            tags: settings.tags,
            metadata: settings.metadata,
        };
        Ok(run.context(config).context(job.identity.clone()))
    }

    /// Tells the translator of the checkpoint with this number, which the run has just made.
    async fn report(
        &self,
        thread: &ThreadKey,
        number: u64,
        translator: &mut Translator,
    ) -> Result<()> {
        if let Some(checkpoint) = self.last(thread, Some(number + 1)).await? {
            if number == START + 1 && self.wire.dialect.start().is_some() {
                translator.checkpoint(Snapshot::start::<S>(&checkpoint)?);
            }
            translator.checkpoint(Snapshot::outline(&checkpoint));
        }
        Ok(())
    }
}
