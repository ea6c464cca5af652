//! The threads in `fixtures/`. Between them they hold every kind of record, effect and value.

use std::collections::BTreeMap;

use graph_runtime::{CheckpointId, prelude::*, store::Store};

#[derive(State, Clone, Debug, Default, PartialEq)]
pub struct Archive {
    pub extremes: Option<(u128, i128, f64, Option<Option<bool>>)>,
    #[reduce(append)]
    pub log: Vec<String>,
    #[reduce(merge)]
    pub grid: BTreeMap<(u8, u8), String>,
    #[reduce(concat)]
    pub text: String,
    #[reduce(upsert)]
    pub cards: Vec<Card>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card(pub u8, pub String);

impl Keyed for Card {
    type Key = u8;

    fn key(&self) -> Option<&u8> {
        Some(&self.0)
    }
}

type Logged = Result<Update![Archive: log]>;

fn log(line: impl Into<String>) -> Logged {
    Ok(Archive::update().log(vec![line.into()]))
}

async fn fill(_: &Archive) -> Result<(Update<Archive>, u8)> {
    let update = Archive::update()
        .extremes(Some((u128::MAX, i128::MIN, f64::INFINITY, Some(None))))
        .grid([((1, 2), "é\0".into())].into())
        .text("text".into())
        .cards(vec![Card(2, "changed".into()), Card(3, "added".into())])
        .remove_cards(vec![1]);
    Ok((update, 2))
}

async fn item(_: &Archive, ctx: &Context<&'static str>, n: u8) -> Logged {
    log(format!("item {n} {}", ctx.deps()))
}

async fn early(_: &Archive, ctx: &Context<&'static str>) -> Logged {
    log(format!("early {}", ctx.deps()))
}

async fn inquire(_: &Archive, ctx: &Context<&'static str>) -> Logged {
    let when = ctx
        .once("when", async { Ok(ctx.deps().to_string()) })
        .await?;
    let first: String = ctx.ask("first", 1).await?;
    let second: String = ctx.ask("second", 2).await?;
    log(format!("once {when}, {first}, {second}"))
}

async fn last(_: &Archive, ctx: &Context<&'static str>) -> Logged {
    log(format!("last {}", ctx.deps()))
}

async fn rest(_: &Archive) -> Result<()> {
    Ok(())
}

graph! {
    Desk<Archive, &'static str> { nodes { early, inquire } START -> early -> inquire -> END; }
}

graph! {
    /// The deps say when a node ran: `then`, as the fixture was written, or `now`.
    pub Office<Archive, &'static str> -> u8 {
        nodes {
            fill, item, side = early, wait = rest, join = rest,
            desk = Desk.with(*deps),
            #[defer] last,
        }
        START -> fill;
        fill(count) -> for n in 0..count => item(n);
        fill -> [wait, last];
        item -> [side, desk];
        [wait, side, desk] -> join -> last -> END(7);
    }
}

pub async fn write(store: &(impl Store + Clone)) -> Result<()> {
    let thread = |id| Office.with("then").thread(store, id);
    let cards = vec![Card(1, "removed".into()), Card(2, "first".into())];
    let input = || Archive::update().cards(cards.clone());

    for id in ["asking", "finished", "closed"] {
        _ = thread(id)?.invoke(input()).await?;
        _ = thread(id)?.resume().answer("first", "one").await?;
    }
    _ = thread("finished")?.resume().answer("second", "two").await?;
    thread("closed")?.close().await?;

    let forked = thread("forked")?.pause_before(Office::item);
    _ = forked.invoke(input()).await?;
    forked.edit(Archive::update().text("!".into())).await?;
    let fork = forked.edit(Archive::update().text("?".into()));
    fork.at(CheckpointId(2)).await?;

    let failed = thread("failed")?.invoke(input()).step_limit(1).await;
    failed.err().ok_or("the run should fail")?;
    Ok(())
}
