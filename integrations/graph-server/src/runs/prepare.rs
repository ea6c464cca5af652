//! Carries out a job's order: the fork, the edit and the answers that come before its graph runs.

use std::mem;

use super::answers;
use crate::{
    catalog::Job,
    hosted::Hosted,
    plan::{END_NODE, Edit, Order, Plan, START, Start},
    problem::{Problem, Result},
    snapshot::{Phase, Snapshot},
};

/// Checks an order whose turn has yet to come, against the thread as it is now. Its answers are tied to the
/// questions that are open now, so that they cannot reach one that their sender never saw.
pub(super) async fn check(graph: &dyn Hosted, job: &mut Job) -> Result<()> {
    let Some(order) = &mut job.order else {
        return Ok(());
    };
    let at = graph.snapshot(&job.run.thread, order.checkpoint).await?;
    if let Start::Input(input) = &job.plan.start {
        graph.read(input.clone(), at.as_ref())?;
    }
    graph.read(order.update.clone().unwrap_or_default(), at.as_ref())?;
    if let Some(resume) = order.resume.take() {
        answers::add_to_plan(
            &mut job.plan,
            resume,
            &at.ok_or_else(never_run)?,
            graph.topology(),
        )?;
    }
    Ok(())
}

/// Changes nothing unless all of the order can be honoured. The caller has the thread's lock.
pub(super) async fn prepare(
    graph: &dyn Hosted,
    job: &mut Job,
    head: Option<Snapshot>,
) -> Result<()> {
    let (thread, mut order) = (&job.run.thread, job.order.clone().unwrap_or_default());
    let newest = head.as_ref().map_or(START, |head| head.id);
    match head.as_ref().map(|head| head.phase) {
        Some(Phase::Running) => return Err(Problem::busy()),
        Some(Phase::Closed) => return Err(Problem::conflict("the thread is closed")),
        _ if order
            .if_checkpoint
            .is_some_and(|expected| expected != newest) =>
        {
            return Err(Problem::stale());
        }
        _ if (order.if_version.as_ref())
            .is_some_and(|it| *it != Snapshot::version(head.as_ref())) =>
        {
            return Err(Problem::outdated());
        }
        _ => {}
    }
    if order.if_due
        && !head
            .as_ref()
            .and_then(|head| head.due)
            .is_some_and(|due| due.remaining().is_zero())
    {
        return Err(Problem::conflict("the thread is not due"));
    }
    let has_input = matches!(job.plan.start, Start::Input(_));
    // Nothing can run before the first input, so a replay from the start begins just after it.
    let replays_all = !has_input && order.checkpoint == graph.wire().dialect.start();
    let fork = order
        .checkpoint
        .map(|id| id + u64::from(replays_all))
        .filter(|&id| id != newest);
    let mut at = match fork {
        Some(id) => Some(existing(graph.snapshot(thread, fork).await?, id)?),
        None => head,
    };
    check_goto(&order.goto, at.as_ref())?;
    match (&mut job.plan.start, &at) {
        (Start::Input(input), _) => *input = graph.read(mem::take(input), at.as_ref())?,
        (Start::Resume(_), None) => return Err(never_run()),
        (Start::Resume(_), Some(at)) => {
            answer(graph, &mut job.plan, &mut order, at, fork.is_some())?
        }
    }
    if fork.is_some() || order.update.is_some() {
        let values = graph.read(order.update.unwrap_or_default(), at.as_ref())?;
        graph
            .edit(
                thread,
                Edit {
                    values,
                    at: fork,
                    as_node: None,
                    reroute: false,
                },
            )
            .await?;
        at = graph.snapshot(thread, None).await?;
    }
    (job.base, job.progress) = at.map(|at| (at.id, at.progress())).unzip();
    (job.origin, job.order) = (Some(newest), None);
    Ok(())
}

fn existing(snapshot: Option<Snapshot>, id: u64) -> Result<Snapshot> {
    snapshot.ok_or_else(|| Problem::not_found(format_args!("checkpoint {id}")))
}

fn never_run() -> Problem {
    Problem::invalid("the thread has never run, so this run needs `input`")
}

/// A `goto` is honoured only if it asks for what happens anyway. As in LangGraph, the end adds no task.
fn check_goto(goto: &[String], at: Option<&Snapshot>) -> Result<()> {
    let next = at.map(Snapshot::next).unwrap_or_default();
    match goto
        .iter()
        .find(|node| *node != END_NODE && !next.contains(&node.as_str()))
    {
        Some(node) => Err(Problem::unsupported(format_args!(
            "`command.goto` = {node:?}; a compiled graph follows only its own edges, which lead to {next:?}"
        ))),
        None => Ok(()),
    }
}

fn answer(
    graph: &dyn Hosted,
    plan: &mut Plan,
    order: &mut Order,
    at: &Snapshot,
    is_fork: bool,
) -> Result<()> {
    let asks = at.answerable().next().is_some();
    match (order.resume.take(), &plan.start) {
        (Some(_), _) if is_fork && !asks => Err(Problem::unsupported(
            "`command.resume` at an older checkpoint; run from there first, and it asks again",
        )),
        (Some(resume), _)
            if asks || order.is_strict || answers::names_ids(&resume, graph.topology()) =>
        {
            answers::add_to_plan(plan, resume, at, graph.topology())
        }
        (None, Start::Resume(answers)) if !at.has_open(answers.keys()) => Err(Problem::conflict(
            "the question that this run answers was closed while the run waited",
        )),
        _ => Ok(()),
    }
}
