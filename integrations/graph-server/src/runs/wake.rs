//! Starts the runs that go on with threads whose sleeps or deadlines have ended.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use uuid::Uuid;

use super::admit;
use crate::{
    app::App,
    catalog::{Alarm, Job, RunEntry, RunStatus, Timestamp},
    plan::{Order, Strategy},
    problem::Result,
};

/// How long an alarm is put off if its thread cannot run, as until a bad deploy is mended.
const SNOOZE: Duration = Duration::from_secs(60);

/// An alarm is only a hint, since the thread may have been answered or edited. The thread's own timer is
/// checked again under its lock, so it wakes once however many servers try.
pub(crate) async fn wake(app: &Arc<App>, alarm: &Alarm) -> Result<()> {
    let woken = try_to_wake(app, alarm).await;
    if woken.as_ref().is_err_and(|problem| {
        !problem.may_pass() && problem.status != StatusCode::TOO_MANY_REQUESTS
    }) {
        app.catalog
            .reset_alarm(alarm, Some(Timestamp::now().plus(SNOOZE)))
            .await?;
    }
    woken
}

async fn try_to_wake(app: &Arc<App>, alarm: &Alarm) -> Result<()> {
    let (paused, now) = (alarm.job.clone(), Timestamp::now());
    let Some(graph) = app.graphs.get(&paused.run.graph) else {
        return Ok(());
    };
    if app.catalog.has_job(&paused.run.thread).await? {
        return Ok(());
    }
    let due = graph
        .snapshot(&paused.run.thread, None)
        .await?
        .and_then(|head| head.due);
    if due.is_some_and(|due| due <= now) {
        let run = RunEntry {
            id: Uuid::now_v7(),
            strategy: Strategy::Reject,
            status: RunStatus::Pending,
            created_at: now,
            updated_at: now,
            ..paused.run
        };
        let job = Job {
            order: Some(Order {
                if_due: true,
                ..Order::default()
            }),
            view: paused.view,
            feeds: paused.feeds,
            ..Job::new(run, paused.identity, paused.plan)
        };
        admit(app, job, false).await?;
    }
    app.catalog
        .reset_alarm(alarm, due.filter(|&due| due > now))
        .await
}
