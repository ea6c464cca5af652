//! Subgraphs that start with copies of each kind of field. `Office.with(true)` pauses in the innermost.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use graph_runtime::{prelude::*, store::Store};

use crate::talk::Talk;

#[derive(State, Clone, Debug, Default, PartialEq)]
pub struct Desk {
    #[reduce(append)]
    pub lines: Vec<String>,
    #[reduce(merge)]
    pub files: HashMap<String, String>,
    #[reduce(merge)]
    pub tags: BTreeSet<String>,
    pub brief: String,
}

async fn note(_: &Desk) -> Result<Update![Desk: lines]> {
    Ok(Desk::update().lines(vec!["noted".into()]))
}

async fn confirm(_: &Talk, ctx: &Context<bool>) -> Result<()> {
    if *ctx.deps() {
        ctx.ask::<()>("go", ()).await?;
    }
    Ok(())
}

/// The called graph gets a list that has grown since the outermost checkpoint.
async fn consult(desk: &Desk, ctx: &Context<bool>) -> Result<Update![Desk: lines]> {
    let lines = desk.lines.clone();
    let talk = ctx
        .call("talk", Confirming.with(*ctx.deps()), Talk { lines })
        .await?;
    let seen = format!(
        "{} {} {}",
        talk.lines == desk.lines,
        desk.files.len(),
        desk.tags.len()
    );
    Ok(Desk::update().lines(vec![seen]))
}

graph! { Confirming<Talk, bool> { nodes { confirm } START -> confirm -> END; } }
graph! { Inner<Desk, bool> { nodes { note, consult } START -> note -> consult -> END; } }
graph! { pub Office<Desk, bool> { nodes { inner = Inner.with(*deps) } START -> inner -> END; } }

/// Fills every field with texts of this width, in an order in which history differs from a snapshot.
pub async fn furnish(store: &(impl Store + Clone), id: &str, width: usize) -> Result<Desk> {
    let thread = Office.with(false).thread(store, id)?;
    let input = |keys: Range<usize>, text: &str| {
        let files = keys
            .clone()
            .map(|key| (key.to_string(), format!("{text:width$}")));
        let tags = keys.map(|key| format!("{key:width$}"));
        Desk::update().files(files.collect()).tags(tags.collect())
    };
    let lines = (0..100).map(|line| format!("{line:width$}")).collect();
    let first = input(50..100, "old")
        .lines(lines)
        .brief("x".repeat(100 * width));
    _ = thread.invoke(first).await?;
    Ok(thread
        .invoke(input(0..60, "new"))
        .await?
        .done()
        .ok_or("it paused")?)
}

/// Writes the fixture: the thread `desk`, paused.
pub async fn write(store: &(impl Store + Clone)) -> Result<()> {
    furnish(store, "desk", 8).await?;
    _ = Office
        .with(true)
        .thread(store, "desk")?
        .invoke(Desk::update())
        .await?;
    Ok(())
}
