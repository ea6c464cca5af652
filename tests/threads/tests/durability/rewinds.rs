//! Going back in a thread, reading what its steps wrote, and amending what they are about to.

use graph_runtime::Thread;

use crate::support::*;

on_every_store! {
    a_rewind_removes_later_checkpoints,
    a_branch_can_begin_before_the_first_input,
    a_steps_writes_can_be_read_back,
    what_a_task_writes_can_be_amended,
}

async fn vote(_: &Doc, _: &Context<Calls>, name: String) -> Logged {
    log(name)
}

async fn idle(_: &Doc, _: &Context<Calls>) -> Result<()> {
    Ok(())
}

graph! {
    Poll<Doc, Calls> {
        nodes { open = mark, vote, idle }
        START -> open -> for name in ["ann", "bob"].map(String::from) => vote(name);
        open -> idle -> END;
        vote -> END;
    }
}

async fn polled(store: &AnyStore) -> Result<Thread<Doc>> {
    let thread = Poll.with(Calls::default()).thread(store, "t")?;
    thread.invoke(titled("first")).await.done();
    Ok(thread)
}

async fn a_rewind_removes_later_checkpoints(store: AnyStore) -> Result<()> {
    let thread = polled(&store).await?;
    refused(
        thread.rewind(CheckpointId(9)).await,
        ErrorKind::NotFound,
        "no checkpoint 9",
    );
    thread.rewind(CheckpointId(2)).await?;
    assert_eq!(thread.history(None, 10).await?.len(), 2);
    assert_eq!(thread.status().await?.state.log, ["open"]);
    assert_eq!(thread.resume().await.done().log, ["open", "ann", "bob"]);
    Ok(())
}

async fn a_branch_can_begin_before_the_first_input(store: AnyStore) -> Result<()> {
    let thread = polled(&store).await?;
    let first = thread.transcript().await?.to_string();
    let root = thread
        .status_at(thread.edit(nothing()).at_start().await?)
        .await?;
    assert_eq!(
        (root.checkpoint.parent, root.state, root.next.len()),
        (None, Doc::default(), 0)
    );
    assert_eq!(
        thread.invoke(titled("other")).await.done().log,
        ["open", "ann", "bob"]
    );
    assert_eq!(
        thread.transcript().await?.to_string(),
        first.replace("first", "other")
    );
    assert_eq!(
        thread.status_at(CheckpointId(3)).await?.state.title,
        "first"
    );
    Ok(())
}

async fn a_steps_writes_can_be_read_back(store: AnyStore) -> Result<()> {
    let thread = polled(&store).await?;
    let mut writes = Vec::new();
    for id in 1..=3 {
        let step = thread.writes_at(CheckpointId(id)).await?;
        writes.push(
            Vec::from_iter(
                step.iter()
                    .map(|(node, written)| format!("{node} {written}")),
            )
            .join(", "),
        );
    }
    let votes = r#"vote {"log": ["ann"]}, vote {"log": ["bob"]}, idle {}"#;
    assert_eq!(writes, ["", r#"open {"log": ["open"]}"#, votes]);
    refused(
        thread.writes_at(CheckpointId(4)).await,
        ErrorKind::NotFound,
        "no checkpoint 4",
    );
    Ok(())
}

async fn what_a_task_writes_can_be_amended(store: AnyStore) -> Result<()> {
    let thread = Poll.with(Calls::default()).thread(&store, "t")?;
    let run = thread.invoke(nothing()).amend(|task, written| {
        let lines = written.downcast_mut::<Vec<String>>().into_iter().flatten();
        lines.for_each(|line| *line += &format!("@{}", task.step()));
    });
    assert_eq!(run.await.done().log, ["open@1", "ann@2", "bob@2"]);
    assert_eq!(
        thread.status().await?.state.log,
        ["open@1", "ann@2", "bob@2"]
    );
    Ok(())
}
