//! A person's changes to a paused thread.

use crate::support::*;

on_every_store! {
    an_edit_keeps_the_chosen_target_unless_it_reroutes,
    a_supplied_result_is_routed_on,
    an_edit_as_one_branch_leaves_the_join_waiting,
    an_edit_as_a_finished_branch_leaves_the_join_waiting,
    an_edit_keeps_saved_tasks,
    an_edit_reaches_a_subgraph_that_shares_the_state,
    a_subgraph_with_its_own_state_can_be_edited,
    a_refused_edit_changes_nothing,
}

graph! {
    Routed<Doc, Calls> {
        nodes { sort = mark, short = mark, long = mark }
        START -> sort -> if state.title.len() < 5 { short } else { long };
        short | long -> END;
    }
}

async fn an_edit_keeps_the_chosen_target_unless_it_reroutes(store: AnyStore) -> Result<()> {
    for (id, reroute, target) in [("kept", false, "short"), ("again", true, "long")] {
        let thread = Routed.with(Calls::default()).thread(&store, id)?;
        let thread = thread.pause_after(Routed::sort);
        thread.invoke(titled("hi")).await.paused();

        let edit = thread.edit(titled("a long title"));
        let edited = if reroute { edit.reroute() } else { edit }.await?;
        let status = thread.status().await?;
        assert_eq!(
            (status.checkpoint.id, status.phase),
            (edited, Phase::Paused)
        );
        assert_eq!(status.next, [target]);
        let doc = thread.resume().await.done();
        assert_eq!(doc.title, "a long title");
        assert_eq!(doc.log, ["sort", target]);
    }
    Ok(())
}

async fn judge(_: &Doc, ctx: &Context<Calls>) -> Result<((), bool)> {
    Ok(((), ctx.ask("fine", ()).await?))
}

graph! {
    Judged<Doc, Calls> {
        nodes { judge, accept = mark, reject = mark }
        START -> judge;
        judge(fine) -> if fine { accept } else { reject };
        accept | reject -> END;
    }
}

async fn a_supplied_result_is_routed_on(store: AnyStore) -> Result<()> {
    let thread = Judged.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    let verdict = thread.edit(titled("by hand")).as_node(Judged::judge);
    verdict.returning(false).await?;

    assert!(thread.status().await?.questions.is_empty());
    let doc = thread.resume().await.done();
    assert_eq!((&*doc.title, doc.log), ("by hand", vec!["reject".into()]));
    Ok(())
}

graph! {
    Joined<Doc, Calls> {
        nodes { left = mark, right = mark, further = mark, meet = mark }
        START -> [left, right];
        right -> further;
        [left, further] -> meet -> END;
    }
}

async fn an_edit_as_one_branch_leaves_the_join_waiting(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Joined.with(calls.clone()).thread(&store, "t")?;
    let thread = thread.pause_before(Joined::left);
    thread.invoke(nothing()).await.paused();
    let by_hand = thread.edit(log("by hand")?.widen());
    by_hand.as_node(Joined::left).await?;

    assert_eq!(thread.status().await?.next, ["right"]);
    let doc = thread.resume().await.done();
    assert_eq!(doc.log, ["by hand", "right", "further", "meet"]);
    assert_eq!(calls.count("left"), 0);
    Ok(())
}

async fn an_edit_as_a_finished_branch_leaves_the_join_waiting(store: AnyStore) -> Result<()> {
    let thread = Joined.with(Calls::default()).thread(&store, "t")?;
    let thread = thread.pause_before(Joined::further);
    thread.invoke(nothing()).await.paused();
    let by_hand = thread.edit(log("by hand")?.widen());
    by_hand.as_node(Joined::left).await?;

    assert_eq!(thread.status().await?.next, ["further"]);
    let doc = thread.resume().await.done();
    assert_eq!(doc.log, ["left", "right", "by hand", "further", "meet"]);
    Ok(())
}

graph! { Pair<Doc, Calls> { nodes { quick = mark, inquire } START -> [quick, inquire] -> END; } }

async fn an_edit_keeps_saved_tasks(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Pair.with(calls.clone()).thread(&store, "t")?;
    thread.invoke(titled("old ")).await.paused();
    thread.edit(titled("new ")).await?;
    let doc = thread.resume().answer("word", "word").await.done();
    assert_eq!(doc.log, ["quick", "new word"]);
    assert_eq!(calls.count("quick"), 1);
    Ok(())
}

async fn entitle(_: &Doc) -> Result<Update<Doc>> {
    Ok(titled("inner ").count(1))
}

graph! { Inner<Doc, Calls> { nodes { entitle, inquire } START -> entitle -> inquire -> END; } }

graph! {
    Sharing<Doc, Calls> { nodes { inner = Inner.with(deps.clone()) } START -> inner -> END; }
}

async fn an_edit_reaches_a_subgraph_that_shares_the_state(store: AnyStore) -> Result<()> {
    for (id, from_within) in [("outside", false), ("within", true)] {
        let thread = Sharing.with(Calls::default()).thread(&store, id)?;
        let path = thread
            .invoke(nothing())
            .await
            .paused()
            .subgraphs
            .remove(0)
            .path;
        let update = titled("edited ").count(10);
        match from_within {
            true => thread.edit_subgraph(&path, Inner, update).await?,
            false => thread.edit(update).await?,
        };
        let doc = thread.resume().answer("word", "word").await.done();
        assert_eq!((&*doc.title, doc.count), ("edited ", 11));
        assert_eq!(doc.log, ["edited word"]);
    }
    Ok(())
}

graph! {
    Separate<Doc, Calls> {
        nodes {
            inner = Inner.with(deps.clone()).map(
                |_: &Doc| Doc::default(),
                |inner: Doc| nothing().log(inner.log),
            ),
        }
        START -> inner -> END;
    }
}

async fn a_subgraph_with_its_own_state_can_be_edited(store: AnyStore) -> Result<()> {
    let thread = Separate.with(Calls::default()).thread(&store, "t")?;
    let path = thread
        .invoke(nothing())
        .await
        .paused()
        .subgraphs
        .remove(0)
        .path;
    thread.edit_subgraph(&path, Inner, titled("own ")).await?;
    thread.edit(titled("outer")).await?;
    let doc = thread.resume().answer("word", "word").await.done();
    assert_eq!((&*doc.title, doc.log), ("outer", vec!["own word".into()]));
    Ok(())
}

async fn a_refused_edit_changes_nothing(store: AnyStore) -> Result<()> {
    let thread = Judged.with(Calls::default()).thread(&store, "t")?;
    let edit = || thread.edit(titled("edited"));
    refused(edit().await, ErrorKind::NotFound, "`t`");
    thread.invoke(nothing().count(200)).await.paused();
    let before = records(&store, "t").await?;

    let invalid = ErrorKind::InvalidEdit;
    refused(edit().as_node(Judged::judge).await, invalid, "returning");
    let mistyped = edit().as_node(Judged::judge).returning("yes");
    refused(mistyped.await, invalid, "`judge`");
    refused(edit().as_node(Joined::left).await, invalid, "`Judged`");
    let stray = thread
        .edit_subgraph(&Default::default(), Inner, nothing())
        .await;
    refused(stray, invalid, "`Inner`");
    refused(edit().returning(true).await, invalid, "as_node");
    for missing in [0, 9, u64::MAX].map(CheckpointId) {
        refused(edit().at(missing).await, ErrorKind::NotFound, "checkpoint");
    }
    let overflow = thread.edit(titled("edited").count(200)).await;
    refused(overflow, ErrorKind::Reducer, "count");
    assert_eq!(records(&store, "t").await?, before);
    Ok(())
}
