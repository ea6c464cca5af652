//! A newer program meets a thread that an older one left paused.

use std::collections::BTreeSet;

use crate::support::*;

on_every_store! {
    a_field_is_added,
    a_field_is_renamed_with_an_alias,
    a_field_is_retyped_with_a_migration,
    a_field_takes_a_type_that_reads_the_old_one,
    a_field_that_does_not_fit_is_named,
    a_changed_reducer_does_not_rewrite_the_past,
    nodes_are_added_and_reordered,
    a_node_is_renamed_with_an_alias,
    a_missing_node_is_named,
    a_misfit_in_a_subgraph_is_not_retried_away,
}

/// A state, and a graph of the same name in a module, whose node `second` gives `$update`.
macro_rules! release {
    ($module:ident, $(#[$attr:meta])* { $($fields:tt)* }, $update:expr) => {
        mod $module {
            use super::*;

            #[derive(State, Clone, Debug, Default, PartialEq)]
            $(#[$attr])*
            pub struct Order { $($fields)* }

            async fn second(_: &Order) -> Result<Update<Order>> {
                Ok($update)
            }

            graph! {
                pub Flow<Order> {
                    nodes { first = second, second }
                    START -> first -> second -> END;
                }
            }
        }
    };
}

release!(v1, { pub item: String, #[reduce(add)] pub size: u32 }, Order::update().size(2));

async fn paused_by_v1(store: &AnyStore) -> Result<()> {
    let thread = v1::Flow.thread(store, "t")?.pause_before(v1::Flow::second);
    let input = v1::Order::update().item("tea".into()).size(1);
    assert_eq!(thread.invoke(input).await.paused().state.size, 3);
    Ok(())
}

/// Resumes v1's thread, and gives the final state once it has been seen to read back.
async fn upgrade<G>(graph: G, store: &AnyStore) -> Result<G::State>
where
    G: Graph<Output = <G as Workflow>::State> + graph_runtime::Durable,
    G::State: PartialEq + std::fmt::Debug,
{
    paused_by_v1(store).await?;
    let thread = graph.thread(store, "t")?;
    let state = thread.resume().await.done();
    assert_eq!(thread.status().await?.state, state);
    thread.status_at(CheckpointId(1)).await?;
    Ok(state)
}

release!(
    added,
    { #[reduce(append)] pub notes: Vec<u8>, #[reduce(add)] pub size: u32, pub item: String },
    Order::update().notes(vec![7])
);

async fn a_field_is_added(store: AnyStore) -> Result<()> {
    let order = upgrade(added::Flow, &store).await?;
    assert_eq!((&*order.item, order.size, order.notes), ("tea", 3, vec![7]));
    Ok(())
}

release!(
    aliased,
    { #[serde(alias = "item")] #[reduce(concat)] pub drink: String, pub size: u32 },
    Order::update().drink("pot".into())
);

async fn a_field_is_renamed_with_an_alias(store: AnyStore) -> Result<()> {
    assert_eq!(upgrade(aliased::Flow, &store).await?.drink, "teapot");
    Ok(())
}

release!(
    migrated,
    #[state(version = 2, from = v1::Order)] { #[reduce(append)] pub item: Vec<String> },
    Order::update().item(vec!["milk".into()])
);

impl From<v1::Order> for migrated::Order {
    fn from(old: v1::Order) -> Self {
        let item = vec![old.item; old.size as usize];
        Self { item }
    }
}

async fn a_field_is_retyped_with_a_migration(store: AnyStore) -> Result<()> {
    let order = upgrade(migrated::Flow, &store).await?;
    assert_eq!(order.item, ["tea", "tea", "tea", "milk"]);
    let rolled_back = v1::Flow.thread(&store, "t")?.resume().await;
    refused(rolled_back, ErrorKind::Incompatible, "version 2");
    Ok(())
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(input: D) -> Result<BTreeSet<String>, D::Error> {
    let value = graph_runtime::Value::deserialize(input)?;
    let items = value
        .parse()
        .or_else(|_| value.parse().map(|one| [one].into()));
    items.map_err(serde::de::Error::custom)
}

release!(
    lenient,
    {
        #[serde(deserialize_with = "one_or_many")] #[reduce(merge)] pub item: BTreeSet<String>,
        pub size: Option<u64>,
    },
    Order::update().item(["toast".into()].into())
);

async fn a_field_takes_a_type_that_reads_the_old_one(store: AnyStore) -> Result<()> {
    let order = upgrade(lenient::Flow, &store).await?;
    assert_eq!((order.item.len(), order.size), (2, Some(3)));
    Ok(())
}

release!(renamed, { pub drink: String, pub size: u32 }, Order::update());
release!(retyped, { pub item: String, pub size: String }, Order::update());

async fn a_field_that_does_not_fit_is_named(store: AnyStore) -> Result<()> {
    paused_by_v1(&store).await?;
    let before = records(&store, "t").await?;
    let misfit = ErrorKind::Incompatible;

    let error = refused(
        renamed::Flow.thread(&store, "t")?.resume().await,
        misfit,
        "",
    );
    assert_eq!(error.field(), Some("item"));
    let thread = retyped::Flow.thread(&store, "t")?;
    refused(thread.resume().await, misfit, "`size`");
    refused(thread.edit(Default::default()).await, misfit, "`size`");
    assert_eq!(thread.history(None, 9).await?.len(), 2);

    assert_eq!(records(&store, "t").await?, before);
    assert_eq!(v1::Flow.thread(&store, "t")?.resume().await.done().size, 5);
    Ok(())
}

release!(capped, { pub item: String, #[reduce(max)] pub size: u32 }, Order::update().size(2));

async fn a_changed_reducer_does_not_rewrite_the_past(store: AnyStore) -> Result<()> {
    assert_eq!(upgrade(capped::Flow, &store).await?.size, 3);
    Ok(())
}

graph! {
    Old<Doc, Calls> {
        nodes { early = mark, side = mark, saved = mark, inquire, meet = mark }
        START -> [early, side];
        side -> [saved, inquire];
        [early, saved, inquire] -> meet -> END;
    }
}

/// Leaves a join half full, a task saved and a question open.
async fn paused_by_old(store: &AnyStore) -> Result<String> {
    let thread = Old.with(Calls::default()).thread(store, "t")?;
    Ok(thread
        .invoke(nothing())
        .await
        .paused()
        .questions
        .remove(0)
        .id)
}

graph! {
    Reordered<Doc, Calls> {
        nodes { extra = mark, meet = mark, inquire, saved = mark, side = mark, early = mark }
        START -> [early, side];
        side -> [saved, inquire];
        [inquire, saved, early] -> meet -> extra -> END;
    }
}

async fn nodes_are_added_and_reordered(store: AnyStore) -> Result<()> {
    let (calls, question) = (Calls::default(), paused_by_old(&store).await?);
    let thread = Reordered.with(calls.clone()).thread(&store, "t")?;
    let doc = thread.resume().answer(&question, "hi").await.done();
    assert_eq!(doc.log, ["early", "side", "hi", "saved", "meet", "extra"]);
    assert_eq!(calls.all(), ["meet", "extra"]);
    Ok(())
}

graph! {
    Aliased<Doc, Calls> {
        nodes {
            #[alias(early)] prompt = mark,
            side = mark,
            #[alias(saved)] kept = mark,
            #[alias(inquire)] ask = inquire,
            meet = mark,
        }
        START -> [prompt, side];
        side -> [kept, ask];
        [prompt, kept, ask] -> meet -> END;
    }
}

async fn a_node_is_renamed_with_an_alias(store: AnyStore) -> Result<()> {
    let (calls, question) = (Calls::default(), paused_by_old(&store).await?);
    let thread = Aliased.with(calls.clone()).thread(&store, "t")?;
    thread.edit(nothing()).as_node(Aliased::prompt).await?;
    let status = thread.status().await?;
    assert_eq!(status.next, ["ask"]);
    assert_eq!(status.questions[0].node, "ask");

    let doc = thread.resume().answer(&question, "hi").await.done();
    assert_eq!(doc.log, ["early", "side", "saved", "hi", "meet"]);
    assert_eq!(calls.all(), ["meet"]);
    Ok(())
}

graph! {
    Reduced<Doc, Calls> {
        nodes { early = mark, side = mark, saved = mark, meet = mark }
        START -> [early, side];
        side -> saved;
        [early, saved] -> meet -> END;
    }
}

async fn a_missing_node_is_named(store: AnyStore) -> Result<()> {
    paused_by_old(&store).await?;
    let (calls, before) = (Calls::default(), records(&store, "t").await?);
    let thread = Reduced.with(calls.clone()).thread(&store, "t")?;
    refused(thread.resume().await, ErrorKind::Incompatible, "`inquire`");
    assert_eq!(records(&store, "t").await?, before);
    assert!(calls.all().is_empty());
    thread.restart(nothing()).await.done();
    Ok(())
}

async fn give_up(_: &Doc, _: &Context<Calls>, _: RunError) -> Logged {
    log("fallback")
}

graph! {
    Host<Doc, Calls> { nodes { guest = Old.with(deps.clone()) } START -> guest -> END; }
}

graph! {
    NewHost<Doc, Calls> {
        nodes { #[on_error(give_up)] guest = Reduced.with(deps.clone()) }
        START -> guest -> END;
    }
}

async fn a_misfit_in_a_subgraph_is_not_retried_away(store: AnyStore) -> Result<()> {
    let old = Host.with(Calls::default()).thread(&store, "t")?;
    old.invoke(nothing()).await.paused();
    let before = records(&store, "t").await?;

    let new = NewHost.with(Calls::default()).thread(&store, "t")?;
    refused(new.resume().await, ErrorKind::Incompatible, "`inquire`");
    assert_eq!(records(&store, "t").await?, before);
    assert_eq!(old.resume().answer("word", "hi").await.done().log.len(), 5);
    Ok(())
}
