//! Whatever was stored can be pruned and forked, and pruning drops what was overwritten.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use graph_runtime::store::{MemoryStore, Record};

use crate::support::*;

on_every_store! { what_a_merge_overwrote_is_neither_shown_nor_kept }

const LAPS: u8 = 20;

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Desk {
    #[reduce(merge)]
    files: BTreeMap<String, String>,
    #[reduce(merge)]
    tags: BTreeSet<String>,
    #[reduce(append)]
    same: Vec<u8>,
    lap: u8,
}

async fn rewrite(desk: &Desk) -> Result<Update<Desk>> {
    let (lap, text) = (desk.lap + 1, format!("draft {}", desk.lap + 1));
    let update = Desk::update().files([("essay".into(), text)].into());
    Ok(update.tags(["urgent".into()].into()).same(vec![0]).lap(lap))
}

graph! { Rewrite<Desk> { nodes { rewrite } START -> rewrite -> if state.lap < LAPS { rewrite } else { END }; } }
graph! { Outer<Desk> { nodes { inner = Signed } START -> inner -> END; } }

async fn sign(_: &Desk, ctx: &Context) -> Result<()> {
    Ok(ctx.ask("sign", ()).await?)
}

graph! {
    Signed<Desk> {
        nodes { rewrite, sign }
        START -> rewrite -> if state.lap < LAPS { rewrite } else { sign };
        sign -> END;
    }
}

async fn what_a_merge_overwrote_is_neither_shown_nor_kept(store: AnyStore) -> Result<()> {
    let mentions = |text: &str| ["draft", "urgent"].map(|word| text.matches(word).count());
    let paused = Outer.thread(&store, "outer")?.invoke(Desk::update()).await;
    let shown = paused.paused().subgraphs[0].state.to_string();
    assert!(
        mentions(&shown) == [1, 1] && shown.contains("draft 20"),
        "{shown}"
    );

    let thread = Rewrite.thread(&store, "t")?;
    let live = thread.invoke(Desk::update()).await.done();
    thread.prune(1).await?;
    assert_eq!(
        (thread.status().await?.state, live.same.len()),
        (live.clone(), LAPS.into())
    );
    let kept = records(&store, "t").await?.remove(0);
    assert_eq!(mentions(&String::from_utf8_lossy(&kept.bytes)), [1, 1]);
    Ok(())
}

const PIECE: usize = Record::MAX_LEN / 2 + (8 << 20);

async fn scan(_: &Doc) -> Logged {
    log("x".repeat(PIECE))
}

graph! { Scan<Doc> { nodes { scan } START -> scan -> END; } }

#[tokio::test]
async fn a_state_larger_than_a_record_is_pruned_and_forked_up_to_a_limit() -> Result<()> {
    let store: AnyStore = Arc::new(MemoryStore::new());
    let thread = Scan.thread(&store, "t")?.lease(Duration::from_secs(600));
    for _ in 0..2 {
        thread.invoke(nothing()).await.done();
    }
    thread.prune(1).await?;
    let pruned = thread.history(None, 9).await?;
    assert_eq!(pruned.len(), 1);
    thread.edit(titled("edited")).await?;
    thread.edit(titled("forked")).at(pruned[0].id).await?;
    let stored = records(&store, "t").await?;
    assert!(
        stored
            .into_iter()
            .all(|record| record.bytes.len() <= Record::MAX_LEN)
    );

    let too_much = thread.edit(log("x".repeat(2 * PIECE))?.widen()).await;
    refused(too_much, ErrorKind::Unstorable, "the limit is 512 MiB");
    let doc = thread.status().await?.state;
    assert_eq!(doc.title, "forked");
    assert_eq!(Vec::from_iter(doc.log.iter().map(String::len)), [PIECE; 2]);
    Ok(())
}
