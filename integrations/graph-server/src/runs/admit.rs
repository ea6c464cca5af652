//! Accepts a run, or refuses it before anything has changed.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;
use uuid::Uuid;

use super::{Handle, View, drive};
use crate::{
    app::App,
    catalog::{Hold, Job, Metadata, RunEntry, RunStatus, ThreadEntry, ThreadName, Timestamp},
    hosted::{Edit, Fields, Phase, Plan, Snapshot, Start},
    problem::{Problem, Result},
};

/// A client's request for a run.
pub(crate) struct Order {
    pub thread: ThreadName,
    pub graph: String,
    pub plan: Plan,
    /// One answer, or a map from questions' ids to answers.
    pub resume: Option<Value>,
    /// An edit to make first.
    pub update: Option<Fields>,
    /// Where to start, if not at the head.
    pub checkpoint: Option<u64>,
    pub view: View,
    pub metadata: Metadata,
    pub may_create: bool,
    pub temporary: bool,
}

pub(crate) async fn admit(app: &Arc<App>, order: Order) -> Result<Handle> {
    app.graph(&order.graph)?.check(&order.thread, &order.plan)?;
    let slot = app.runs.slot()?;
    let hold = app.catalog.seize(&order.thread).await?;
    match hold.keep_during(accept(app, &hold, order)).await {
        Ok(job) => Ok(drive::spawn(app, slot, hold, job)),
        Err(problem) => {
            hold.release().await;
            Err(problem)
        }
    }
}

async fn accept(app: &App, hold: &Hold, mut order: Order) -> Result<Job> {
    let (catalog, thread, graph) = (&app.catalog, &order.thread, app.graph(&order.graph)?);
    catalog.ensure_idle(thread).await?;
    let known = match order.may_create {
        true => catalog.find_thread(thread).await?,
        false => Some(catalog.thread(thread).await?),
    };
    let is_bound = known.as_ref().is_some_and(|entry| entry.graph.is_some());
    let bind = |entry: Option<ThreadEntry>| {
        let mut entry = entry.unwrap_or_else(|| ThreadEntry::new(thread.clone()));
        entry.bind(&order.graph).map(|()| entry)
    };
    bind(known)?;

    let head = graph.snapshot(thread, None).await?;
    let mut base = head.as_ref().map(|head| head.id);
    let fork = order
        .checkpoint
        .filter(|&checkpoint| Some(checkpoint) != base);
    match head.as_ref().map(|head| head.phase) {
        Some(Phase::Running) => return Err(Problem::busy()),
        Some(Phase::Closed) => return Err(Problem::conflict("the thread is closed")),
        None if !matches!(order.plan.start, Start::Input(_)) => {
            return Err(Problem::invalid(
                "the thread has never run, so this run needs `input`",
            ));
        }
        _ => {}
    }
    if let (Some(resume), Some(head)) = (order.resume, &head) {
        if fork.is_some() {
            return Err(Problem::unsupported(
                "`command.resume` at an older checkpoint; run from there first, and it asks again",
            ));
        }
        order.plan.start = Start::Resume(match_answers(head, resume)?);
    }
    if fork.is_some() || order.update.is_some() {
        let edit = Edit {
            values: order.update.unwrap_or_default(),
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
        thread: order.thread,
        graph: order.graph,
        status: RunStatus::Running,
        failure: None,
        metadata: order.metadata,
        created_at: now,
        updated_at: now,
    };
    let job = Job {
        run,
        plan: order.plan,
        view: order.view,
        base,
        temporary: order.temporary,
        crashes: 0,
    };
    hold.put_job(&job).await?;
    Ok(job)
}

fn match_answers(head: &Snapshot, resume: Value) -> Result<BTreeMap<String, Value>> {
    let open: Vec<_> = head
        .questions()
        .map(|question| question.id.as_str())
        .collect();
    match (resume, &open[..]) {
        (_, []) => Err(Problem::invalid(
            "the thread has no open question; to go on from a breakpoint, start a run with no input",
        )),
        (Value::Object(answers), _) if answers.keys().any(|id| open.contains(&id.as_str())) => {
            match answers.keys().find(|id| !open.contains(&id.as_str())) {
                Some(id) => Err(Problem::invalid(format_args!(
                    "{id:?} is not one of the open questions {open:?}"
                ))),
                None => Ok(answers.into_iter().collect()),
            }
        }
        (answer, &[only]) => Ok([(only.to_owned(), answer)].into()),
        _ => Err(Problem::invalid(format_args!(
            "several questions are open, so `command.resume` must map their ids to answers: {open:?}"
        ))),
    }
}
