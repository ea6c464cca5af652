//! How a subgraph that `call_resuming` runs differs from one that `call` runs.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::support::*;

on_every_store! {
    an_edit_is_carried_once_into_a_call_and_the_subgraphs_that_share_its_state,
    a_subgraph_that_call_stored_goes_on_after_a_retry_of_call_resuming,
}

#[derive(State, Clone, Debug, Default)]
struct Sum {
    #[reduce(add)]
    total: u32,
}

async fn double(sum: &Sum) -> Result<Update<Sum>> {
    Ok(Sum::update().replace_total(sum.total * 2))
}

async fn confirm(sum: &Sum, ctx: &Context) -> Result<()> {
    Ok(ctx.ask("confirm", sum.total).await?)
}

graph! { Inner<Sum> { nodes { double, confirm } START -> double -> confirm -> END; } }
graph! { Called<Sum> { nodes { inner = Inner } START -> inner -> END; } }

async fn caller(sum: &Sum, ctx: &Context<bool>) -> Result<Update<Sum>> {
    let on_edit = |old: &Sum, new: &Sum, sum: &mut Sum| sum.total += new.total - old.total;
    let end = match ctx.deps() {
        true => {
            ctx.call_resuming("sum", Called, sum.clone(), on_edit)
                .await?
        }
        false => ctx.call("sum", Called, sum.clone()).await?,
    };
    Ok(Sum::update().replace_total(end.total))
}

graph! { Caller<Sum, bool> { nodes { caller } START -> caller -> END; } }

async fn an_edit_is_carried_once_into_a_call_and_the_subgraphs_that_share_its_state(
    store: AnyStore,
) -> Result<()> {
    for (resumes, totals) in [(true, [102, 102, 1102]), (false, [2, 2, 2])] {
        let thread = Caller.with(resumes).thread(&store, unique())?;
        thread
            .invoke(Sum::update().total(1))
            .await?
            .paused()
            .unwrap();
        for (more, total) in [100, 0, 1000].into_iter().zip(totals) {
            thread.edit(Sum::update().total(more)).await?;
            let paused = thread.resume().await?.paused().unwrap();
            assert_eq!(paused.questions[0].value.parse::<u32>()?, total);
        }
        assert_eq!(
            thread.resume().answer("confirm", ()).await.done().total,
            totals[2]
        );
    }
    Ok(())
}

/// Fails on its first attempt after the answer.
async fn flaky(_: &Sum, ctx: &Context<AtomicBool>) -> Result<()> {
    ctx.ask::<()>("go", ()).await?;
    match ctx.deps().swap(true, SeqCst) {
        true => Ok(()),
        false => Err("not yet".into()),
    }
}

graph! { Flaky<Sum, AtomicBool> { nodes { flaky } START -> flaky -> END; } }

async fn upgraded(sum: &Sum, ctx: &Context<bool>) -> Result<()> {
    let graph = Flaky.with(AtomicBool::new(ctx.attempt() > 1));
    match ctx.deps() {
        true => {
            ctx.call_resuming("sum", graph, sum.clone(), |_, _, _| {})
                .await?
        }
        false => ctx.call("sum", graph, sum.clone()).await?,
    };
    Ok(())
}

graph! { Upgraded<Sum, bool> { nodes { #[retry(2, backoff = 1ms)] upgraded } START -> upgraded -> END; } }

/// A subgraph that started afresh would ask its question again.
async fn a_subgraph_that_call_stored_goes_on_after_a_retry_of_call_resuming(
    store: AnyStore,
) -> Result<()> {
    let id = unique();
    Upgraded
        .with(false)
        .thread(&store, id.clone())?
        .invoke(Sum::update())
        .await?
        .paused()
        .unwrap();
    Upgraded
        .with(true)
        .thread(&store, id)?
        .resume()
        .answer("go", ())
        .await
        .done();
    Ok(())
}
