//! Sleeps, and questions with deadlines.

use std::time::{Duration, SystemTime};

use graph_runtime::store::Store;

use crate::support::*;

on_every_store! {
    a_sleep_keeps_its_first_moment_and_holds_no_lease,
    a_deadline_gives_the_default_only_once_it_has_passed,
    an_answer_to_one_task_also_wakes_those_that_are_due,
}

/// The title is how many milliseconds to wait.
fn later(doc: &Doc) -> Result<SystemTime> {
    Ok(SystemTime::now() + Duration::from_millis(doc.title.parse()?))
}

async fn rest(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    ctx.sleep_until("rest", later(doc)?).await?;
    log("rested")
}

async fn confirm(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    log(ctx
        .ask_until("word", "Well?", later(doc)?, "silence".to_owned())
        .await?)
}

graph! { Rest<Doc, Calls> { nodes { rest } START -> rest -> END; } }
graph! { Confirm<Doc, Calls> { nodes { confirm } START -> confirm -> END; } }
graph! { Both<Doc, Calls> { nodes { nap = Rest.with(deps.clone()), inquire } START -> [nap, inquire]; [nap, inquire] -> END; } }

const HOUR: &str = "3600000";
/// Long enough that the first run pauses, even on a slow machine.
const MOMENT: &str = "1500";

async fn a_sleep_keeps_its_first_moment_and_holds_no_lease(store: AnyStore) -> Result<()> {
    let thread = Rest.with(Calls::default()).thread(&store, "t")?;
    let status = thread.invoke(titled(HOUR)).await.paused();
    assert!(status.questions[0].is_sleep && status.due() > Some(SystemTime::now()));
    assert!(!store.is_leased(thread.id()).await?);
    assert_eq!(thread.resume().await.paused().due(), status.due());
    thread.edit(titled("0")).await?;
    assert_eq!(thread.status().await?.due(), status.due());

    let due = thread.restart(titled(MOMENT)).await.paused().due();
    assert!(thread.until_due().await? && due <= Some(SystemTime::now()));
    assert_eq!(thread.resume().await.done().log, ["rested"]);
    assert!(!thread.until_due().await?);
    Ok(())
}

async fn a_deadline_gives_the_default_only_once_it_has_passed(store: AnyStore) -> Result<()> {
    let thread = Confirm.with(Calls::default()).thread(&store, "t")?;
    assert!(!thread.invoke(titled(HOUR)).await.paused().questions[0].is_sleep);
    thread.resume().await.paused();
    refused(
        thread.resume().answer("word", 7).await,
        ErrorKind::WrongAnswer,
        "refused",
    );
    thread.resume().answer("word", "early").await.done();
    thread.invoke(titled("0")).await.done();
    thread.invoke(titled(MOMENT)).await.paused();
    thread.until_due().await?;
    assert_eq!(
        thread.resume().await.done().log,
        ["early", "silence", "silence"]
    );
    Ok(())
}

async fn an_answer_to_one_task_also_wakes_those_that_are_due(store: AnyStore) -> Result<()> {
    let thread = Both.with(Calls::default()).thread(&store, "t")?;
    assert_eq!(
        thread.invoke(titled(MOMENT)).await.paused().questions.len(),
        2
    );
    thread.until_due().await?;
    assert_eq!(
        thread.resume().answer("word", "!").await.done().log,
        ["rested", "1500!"]
    );
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_run_with_no_thread_sleeps_in_place() -> Result<()> {
    let (start, doc) = (
        tokio::time::Instant::now(),
        Doc {
            title: HOUR.into(),
            ..Doc::default()
        },
    );
    assert_eq!(
        Rest.with(Calls::default()).invoke(doc).await?.log,
        ["rested"]
    );
    assert_eq!(start.elapsed().as_secs_f64().round(), 3600.0);
    Ok(())
}
