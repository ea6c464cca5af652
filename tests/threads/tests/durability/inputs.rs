//! An edit reaches a subgraph that `call_resuming` runs, and not one that `call` runs.

use crate::support::*;

on_every_store! { an_edit_is_carried_once_into_a_call_and_the_subgraphs_that_share_its_state, }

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
