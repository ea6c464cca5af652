//! Threads of an old program, checked against new ones.

use graph_runtime::{
    Durable,
    prelude::*,
    store::{Batch, Claim, Key, Lease, MemoryStore, Record, Store, ThreadId},
};
use graph_testing::{DeployCheck, DeployReport, Remedy};

macro_rules! state {
    ($name:ident { $($field:tt)* }) => {
        #[derive(State, Clone, Default)]
        struct $name { $($field)* }
    };
}

state!(Order { item: String });
state!(Renamed { product: String });
state!(Aliased {
    #[serde(alias = "item")]
    product: String
});
state!(Retyped { item: u32 });

async fn ask<S: State>(_: &S, ctx: &Context) -> Result<()> {
    Ok(ctx.ask("ok", ()).await?)
}

async fn never<S: State>(_: &S) -> Result<()> {
    panic!("a check runs no node")
}

async fn call(order: &Order, ctx: &Context) -> Result<()> {
    Ok(ctx.call("inner", Old, order.clone()).await.map(drop)?)
}

graph! { Old<Order> { nodes { pack = ask } START -> pack -> END; } }
graph! { Same<Order> { nodes { #[alias(pack)] wrap = never } START -> wrap -> END; } }
graph! { NoNode<Order> { nodes { wrap = never } START -> wrap -> END; } }
graph! { NoField<Renamed> { nodes { pack = never } START -> pack -> END; } }
graph! { WithAlias<Aliased> { nodes { pack = never } START -> pack -> END; } }
graph! { OtherType<Retyped> { nodes { pack = never } START -> pack -> END; } }

graph! { OldOuter<Order> { nodes { inner = Old.map(|order| order.clone(), |_| Order::update()) } START -> inner -> END; } }
graph! { NewOuter<Order> { nodes { inner = NoField.map(|_| Renamed::default(), |_| Order::update()) } START -> inner -> END; } }
graph! { Caller<Order> { nodes { call } START -> call -> END; } }

async fn pause(graph: impl Graph<State = Order> + Durable, store: &MemoryStore, id: &str) {
    let run = graph
        .thread(store, id)
        .unwrap()
        .invoke(Order::update().item(format!("tea for {id}")));
    assert!(run.await.unwrap().paused().is_some());
}

async fn records(store: &MemoryStore) -> Vec<Vec<Record>> {
    let mut all = Vec::new();
    for id in store.list("", None, usize::MAX).await.unwrap() {
        all.push(
            store
                .read(&id, Key::MIN..=Key::MAX, usize::MAX)
                .await
                .unwrap(),
        );
    }
    all
}

async fn check(graph: impl Graph + Durable, store: &MemoryStore) -> DeployReport {
    let before = records(store).await;
    let report = DeployCheck::new(graph, store).run().await.unwrap();
    assert_eq!(records(store).await, before);
    report
}

fn remedies(report: DeployReport) -> Vec<(Remedy, usize)> {
    report
        .causes
        .into_iter()
        .map(|cause| (cause.remedy, cause.count))
        .collect()
}

#[tokio::test]
async fn each_cause_comes_with_what_it_needs() -> Result<()> {
    let store = MemoryStore::new();
    for id in ["ann", "bob", "closed", "done"] {
        pause(Old, &store, id).await;
    }
    Old.thread(&store, "closed")?.close().await?;
    Old.thread(&store, "done")?
        .resume()
        .answer("ok", ())
        .await?
        .done()
        .unwrap();
    let live = Lease::new(ThreadId::new("bob")?, Lease::MAX_TTL);
    store.acquire(&live, Claim::IfFree).await?;

    assert_eq!(
        check(Same, &store).await.to_string(),
        "threads checked: 4, would not resume: 0\n"
    );
    assert_eq!(remedies(check(WithAlias, &store).await), []);
    assert_eq!(
        remedies(check(NoNode, &store).await),
        [(Remedy::NodeAlias("pack".into()), 2)]
    );
    assert_eq!(
        remedies(check(OtherType, &store).await),
        [(Remedy::Migration(Some("item".into())), 3)]
    );
    let report = check(NoField, &store).await;
    insta::assert_snapshot!(report);
    assert_eq!(remedies(report), [(Remedy::FieldAlias("item".into()), 3)]);
    store.renew(&live).await?;
    Ok(())
}

#[tokio::test]
async fn subgraphs_are_checked_unless_a_node_calls_them() {
    let store = MemoryStore::new();
    pause(OldOuter, &store, "ann").await;
    let report = check(OldOuter, &store).await;
    assert_eq!((report.stuck, report.partly_checked), (0, 0));
    assert_eq!(
        remedies(check(NewOuter, &store).await),
        [(Remedy::FieldAlias("item".into()), 1)]
    );

    let store = MemoryStore::new();
    pause(Caller, &store, "ann").await;
    let report = check(Caller, &store).await;
    assert_eq!((report.stuck, report.partly_checked), (0, 1));
}

#[tokio::test]
async fn foreign_records_are_reported_or_left_out() -> Result<()> {
    let store = MemoryStore::new();
    pause(Old, &store, "order/1").await;
    let lease = Lease::new(ThreadId::new("other")?, Lease::MAX_TTL);
    let put = vec![Record {
        key: Key::new(1, 0),
        bytes: b"\x01not a thread".into(),
    }];
    store.acquire(&lease, Claim::IfFree).await?;
    store
        .write(
            &lease,
            Batch {
                put,
                ..Batch::default()
            },
        )
        .await?;
    assert_eq!(remedies(check(Old, &store).await), [(Remedy::Restore, 1)]);

    let orders = DeployCheck::new(Old, &store).only(|id| id.as_str().starts_with("order/"));
    let report = orders.run().await?;
    assert_eq!((report.checked, report.stuck), (1, 0));
    Ok(())
}

#[tokio::test]
async fn the_report_stays_small_and_progress_is_told() -> Result<()> {
    let store = MemoryStore::new();
    for number in 0..2_100 {
        pause(Old, &store, &number.to_string()).await;
    }
    let (mut progress, mut told) = (Vec::new(), 0);
    let check =
        DeployCheck::new(OtherType, &store).on_progress(|report| progress.push(report.checked));
    let report = check.on_stuck(|_, _| told += 1).run().await?;
    assert_eq!((progress, told), (vec![1_000, 2_000, 2_100], 2_100));
    let [cause] = &report.causes[..] else {
        panic!("{report}")
    };
    assert_eq!(
        (cause.count, cause.threads.len()),
        (2_100, DeployReport::MAX_LISTED)
    );
    Ok(())
}
