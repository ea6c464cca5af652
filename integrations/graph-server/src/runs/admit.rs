//! Accepts a run, or refuses it before anything has changed.

use std::sync::Arc;

use serde_json::Value;
use uuid::Uuid;

use super::{answers, execute};
use crate::{
    app::App,
    catalog::{Job, Metadata, RunEntry, RunStatus, ThreadEntry, ThreadLock, ThreadName, Timestamp},
    event_log::EventFilter,
    hosted::Phase,
    json::Fields,
    plan::{Edit, Plan, Start},
    problem::{Problem, Result},
    registry::RunHandle,
};

/// A client's request for a run.
pub(crate) struct NewRun {
    pub thread: ThreadName,
    pub graph: String,
    pub plan: Plan,
    /// One answer, or a map from questions' ids to answers.
    pub resume: Option<Value>,
    /// An edit to make first.
    pub update: Option<Fields>,
    /// The checkpoint to start from, if it is not the newest.
    pub checkpoint: Option<u64>,
    pub view: EventFilter,
    pub metadata: Metadata,
    /// Whether the thread is created if it does not exist.
    pub may_create: bool,
    /// Whether the thread is deleted when the run ends.
    pub temporary: bool,
}

pub(crate) async fn admit(app: &Arc<App>, new_run: NewRun) -> Result<RunHandle> {
    app.graph(&new_run.graph)?
        .check(&new_run.thread, &new_run.plan)?;
    let slot = app.runs.slot()?;
    let lock = app.catalog.lock(&new_run.thread).await?;
    match lock.keep_during(accept(app, &lock, new_run)).await {
        Ok(job) => Ok(execute::spawn(app, slot, lock, job)),
        Err(problem) => {
            lock.release().await;
            Err(problem)
        }
    }
}

async fn accept(app: &App, lock: &ThreadLock, mut new_run: NewRun) -> Result<Job> {
    let (catalog, thread, graph) = (&app.catalog, &new_run.thread, app.graph(&new_run.graph)?);
    catalog.ensure_idle(thread).await?;
    let known = match new_run.may_create {
        true => catalog.find_thread(thread).await?,
        false => Some(catalog.thread(thread).await?),
    };
    let is_bound = known.as_ref().is_some_and(|entry| entry.graph.is_some());
    let bind = |entry: Option<ThreadEntry>| {
        let mut entry = entry.unwrap_or_else(|| ThreadEntry::new(thread.clone()));
        entry.bind(&new_run.graph).map(|()| entry)
    };
    bind(known)?;

    let head = graph.snapshot(thread, None).await?;
    let mut base = head.as_ref().map(|head| head.id);
    let fork = new_run
        .checkpoint
        .filter(|&checkpoint| Some(checkpoint) != base);
    match head.as_ref().map(|head| head.phase) {
        Some(Phase::Running) => return Err(Problem::busy()),
        Some(Phase::Closed) => return Err(Problem::conflict("the thread is closed")),
        None if !matches!(new_run.plan.start, Start::Input(_)) => {
            return Err(Problem::invalid(
                "the thread has never run, so this run needs `input`",
            ));
        }
        _ => {}
    }
    if let (Some(resume), Some(head)) = (new_run.resume, &head) {
        if fork.is_some() {
            return Err(Problem::unsupported(
                "`command.resume` at an older checkpoint; run from there first, and it asks again",
            ));
        }
        answers::add_to_plan(&mut new_run.plan, resume, head, graph.topology())?;
    }
    if fork.is_some() || new_run.update.is_some() {
        let edit = Edit {
            values: new_run.update.unwrap_or_default(),
            at: fork,
            as_node: None,
        };
        base = Some(graph.edit(thread, edit).await?);
    }
    if !is_bound {
        catalog.put_thread(thread, bind).await?;
    }

    let now = Timestamp::now();
    let run = RunEntry {
        id: Uuid::now_v7(),
        thread: new_run.thread,
        graph: new_run.graph,
        status: RunStatus::Running,
        failure: None,
        metadata: new_run.metadata,
        created_at: now,
        updated_at: now,
    };
    let job = Job {
        run,
        plan: new_run.plan,
        view: new_run.view,
        base,
        temporary: new_run.temporary,
        crashes: 0,
    };
    lock.put_job(&job).await?;
    Ok(job)
}
