//! Turns, time travel and the end of a thread's life.

use graph_runtime::Thread;

use crate::support::{
    tap::{Fault, Tap},
    *,
};

on_every_store! {
    a_new_turn_merges_through_the_reducers,
    refused_input_leaves_no_trace,
    an_unfinished_turn_can_be_abandoned,
    a_run_goes_on_from_its_step_limit,
    history_comes_in_pages,
    a_fork_leaves_the_original_branch_untouched,
    pruning_keeps_a_paused_subgraph,
    a_read_that_meets_a_prune_is_not_taken_for_damage,
    a_closed_thread_can_only_be_read_or_deleted,
    threads_are_listed_in_pages,
    invoking_streaming_and_recording_store_the_same,
}

graph! { Line<Doc, Calls> { nodes { a = mark, b = mark, c = mark } START -> a -> b -> c -> END; } }

fn line(store: &AnyStore, id: &str) -> Result<Thread<Doc>, RunError> {
    Line.with(Calls::default()).thread(store, id)
}

/// All that can be read of each checkpoint, oldest first, but for its time.
async fn checkpoints(thread: &Thread<Doc>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for info in thread.history(None, usize::MAX).await?.into_iter().rev() {
        let state = thread.status_at(info.id).await?.state;
        let place = (info.id, info.parent, info.step, info.origin);
        all.push(format!(
            "{place:?} {:?} {:?} {state:?}",
            info.last, info.next
        ));
    }
    Ok(all)
}

async fn a_new_turn_merges_through_the_reducers(store: AnyStore) -> Result<()> {
    let turn = |title: &str| titled(title).count(1).log(vec![title.into()]);
    line(&store, "t")?.invoke(turn("1")).await.done();
    let doc = line(&store, "t")?.invoke(turn("2")).await.done();
    assert_eq!((&*doc.title, doc.count), ("2", 2));
    assert_eq!(doc.log.concat(), "1abc2abc");

    let thread = line(&store, "t")?;
    assert_eq!(thread.status().await?.phase, Phase::Done);
    assert_eq!(thread.resume().await.done(), doc);
    Ok(())
}

async fn refused_input_leaves_no_trace(store: AnyStore) -> Result<()> {
    let thread = line(&store, "t")?;
    let too_much = || thread.invoke(nothing().count(200).count(200));
    refused(too_much().await, ErrorKind::Reducer, "count");
    refused(thread.status().await, ErrorKind::NotFound, "`t`");
    refused(thread.resume().await, ErrorKind::NotFound, "`t`");

    thread.invoke(nothing()).await.done();
    let before = records(&store, "t").await?;
    refused(too_much().await, ErrorKind::Reducer, "count");
    assert_eq!(records(&store, "t").await?, before);
    Ok(())
}

async fn an_unfinished_turn_can_be_abandoned(store: AnyStore) -> Result<()> {
    let stopping = line(&store, "t")?.pause_before(Line::b);
    stopping.invoke(nothing()).await.paused();
    let doc = line(&store, "t")?.restart(nothing()).await.done();
    assert_eq!(doc.log.concat(), "aabc");
    Ok(())
}

async fn a_run_goes_on_from_its_step_limit(store: AnyStore) -> Result<()> {
    let thread = line(&store, "t")?;
    let stopped = thread.invoke(nothing()).step_limit(2).await;
    refused(stopped, ErrorKind::StepLimit, "`c`");
    let doc = thread.resume().step_limit(1).await.done();
    assert_eq!(doc.log.concat(), "abc");
    assert_eq!(thread.status().await?.error, None);
    Ok(())
}

async fn history_comes_in_pages(store: AnyStore) -> Result<()> {
    let thread = line(&store, "t")?;
    assert!(thread.history(None, 3).await?.is_empty());
    thread.invoke(nothing()).await.done();
    thread.invoke(nothing()).await.done();

    let (mut pages, mut before) = (Vec::new(), None);
    while let page @ [.., last] = &thread.history(before, 3).await?[..] {
        pages.push(Vec::from_iter(page.iter().map(|info| info.id.0)));
        before = Some(last.id);
    }
    assert_eq!(pages, [&[8, 7, 6][..], &[5, 4, 3], &[2, 1]]);
    assert!(thread.history(None, 0).await?.is_empty());

    let third = thread.status_at(CheckpointId(3)).await?;
    assert_eq!(third.state.log, ["a", "b"]);
    assert_eq!([third.checkpoint.last, third.next], [["b"], ["c"]]);
    let input = thread.status_at(CheckpointId(5)).await?.checkpoint;
    assert_eq!((input.origin, input.step), (Origin::Input, 3));
    Ok(())
}

async fn a_fork_leaves_the_original_branch_untouched(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Line.with(calls.clone()).thread(&store, "t")?;
    let original = thread.invoke(titled("original")).await.done();
    let (before, after_a) = (records(&store, "t").await?, CheckpointId(2));

    let fork = thread.edit(titled("fork")).at(after_a).await?;
    let info = thread.status_at(fork).await?.checkpoint;
    assert_eq!((info.origin, info.parent), (Origin::Fork, Some(after_a)));
    let forked = thread.resume().await.done();
    assert_eq!((&*forked.title, &forked.log), ("fork", &original.log));

    thread.edit(nothing()).at(CheckpointId(3)).await?;
    assert_eq!(thread.resume().await.done(), original);
    assert_eq!(calls.all().concat(), ["abc", "bc", "c"].concat());
    assert!(records(&store, "t").await?.ends_with(&before));
    Ok(())
}

graph! { Inner<Doc, Calls> { nodes { d = mark, inquire } START -> d -> inquire -> END; } }

graph! {
    Outer<Doc, Calls> {
        nodes { a = mark, b = mark, c = mark, inner = Inner.with(deps.clone()) }
        START -> a -> b -> c -> inner -> END;
    }
}

async fn pruning_keeps_a_paused_subgraph(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Outer.with(calls.clone()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    let before = checkpoints(&thread).await?;

    for (keep, first) in [(usize::MAX, 0), (3, 1), (2, 2), (0, 3)] {
        thread.prune(keep).await?;
        assert_eq!(checkpoints(&thread).await?, before[first..]);
    }
    let pruned = thread.status_at(CheckpointId(1)).await;
    refused(pruned, ErrorKind::NotFound, "checkpoint 1");
    let doc = thread.resume().answer("word", "!").await.done();
    assert_eq!(doc.log.concat(), "abcd!");
    assert_eq!(calls.all().concat(), "abcd");
    assert_eq!(thread.status().await?.state, doc);
    Ok(())
}

async fn a_read_that_meets_a_prune_is_not_taken_for_damage(store: AnyStore) -> Result<()> {
    for call in 0..4 {
        let id = call.to_string();
        let doc = line(&store, &id)?.invoke(nothing()).await.done();
        let tap = Tap::new(&store, Some((call, Fault::Stall)));
        let reader = line(&(tap.clone() as AnyStore), &id)?;
        let status = tokio::spawn(async move { reader.status().await });
        until(async || tap.calls() > call).await;
        line(&store, &id)?.prune(1).await?;
        tap.revive();
        assert_eq!(status.await??.state, doc);
    }
    Ok(())
}

async fn a_closed_thread_can_only_be_read_or_deleted(store: AnyStore) -> Result<()> {
    let thread = Inner.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    thread.close().await?;
    thread.close().await?;

    let status = thread.status().await?;
    assert_eq!((status.phase, status.questions.len()), (Phase::Closed, 0));
    assert_eq!(status.state.log, ["d"]);
    assert_eq!(checkpoints(&thread).await?.len(), 3);
    refused(thread.resume().await, ErrorKind::Closed, "`t`");
    refused(thread.restart(nothing()).await, ErrorKind::Closed, "`t`");
    let fork = thread.edit(nothing()).at(CheckpointId(1)).await;
    refused(fork, ErrorKind::Closed, "`t`");

    thread.delete().await?;
    assert!(records(&store, "t").await?.is_empty());
    assert_eq!(thread.invoke(nothing()).await.paused().state.log, ["d"]);
    Ok(())
}

async fn threads_are_listed_in_pages(store: AnyStore) -> Result<()> {
    for id in ["ann/1", "ann/2", "ann/3", "ann/4", "bob/1"] {
        line(&store, id)?.invoke(nothing()).await.done();
    }
    line(&store, "ann/2")?.delete().await?;
    let mut ids = store.list("ann/", None, 2).await?;
    assert_eq!(ids.len(), 2);
    ids.extend(store.list("ann/", ids.last(), 2).await?);
    assert!(
        ids.iter()
            .map(|id| id.as_str())
            .eq(["ann/1", "ann/3", "ann/4"])
    );
    Ok(())
}

async fn invoking_streaming_and_recording_store_the_same(store: AnyStore) -> Result<()> {
    let [invoked, streamed, recorded] = ["i", "s", "r"].map(|id| line(&store, id).unwrap());
    invoked.invoke(nothing()).await.done();
    streamed.invoke(nothing()).stream().finish().await.done();
    recorded.invoke(nothing()).transcript().await;
    assert_eq!(checkpoints(&streamed).await?, checkpoints(&invoked).await?);
    assert_eq!(checkpoints(&recorded).await?, checkpoints(&invoked).await?);
    Ok(())
}
