//! A long history, read by a process that has never run its thread.

use std::{cell::Cell, collections::BTreeMap, sync::Arc};

use graph_runtime::store::{MemoryStore, Record};
use serde::Serializer;

use crate::{
    support::{tap::Tap, *},
    turns::copy,
};

on_every_store! {
    every_checkpoint_of_a_long_history_has_its_state,
    what_a_prune_removed_is_not_searched_for_page_by_page,
}

fn line(number: usize) -> String {
    format!("{number:400}")
}

async fn write(doc: &Doc) -> Logged {
    log(line(doc.log.len()))
}

graph! {
    /// Its lines are long enough that it never makes a second snapshot.
    Lines<Doc, usize> {
        nodes { write }
        START -> write -> if state.log.len() < *deps { write } else { END };
    }
}

async fn history(store: &AnyStore, lines: usize) -> Result<String> {
    let id = unique();
    let thread = Lines.with(lines).thread(store, &id)?;
    thread.invoke(nothing()).step_limit(u64::MAX).await.done();
    Ok(id)
}

async fn lines_at(store: &AnyStore, id: &str, checkpoint: usize) -> Result<Vec<String>, RunError> {
    let thread = Lines.with(0).thread(store, id)?;
    Ok(thread
        .status_at(CheckpointId(checkpoint as u64))
        .await?
        .state
        .log)
}

async fn every_checkpoint_of_a_long_history_has_its_state(store: AnyStore) -> Result<()> {
    let id = copy(&store, &history(&store, 1100).await?).await?;
    // A page has 512 checkpoints.
    for checkpoint in [1, 2, 512, 513, 514, 1024, 1025, 1026, 1101] {
        let expected = Vec::from_iter((0..checkpoint - 1).map(line));
        assert!(
            lines_at(&store, &id, checkpoint).await? == expected,
            "at {checkpoint}"
        );
    }
    Ok(())
}

async fn what_a_prune_removed_is_not_searched_for_page_by_page(store: AnyStore) -> Result<()> {
    let id = history(&store, 2100).await?;
    Lines.with(0).thread(&store, &id)?.prune(3).await?;
    let (id, tap) = (copy(&store, &id).await?, Tap::new(&store, None));
    let state = Lines.with(0).thread(&tap, &id)?.status().await?.state;
    assert!(state.log == Vec::from_iter((0..2100).map(line)));
    // Two look at the lease. The others read the newest record, an empty page and the rest.
    assert_eq!(tap.calls(), 5);
    Ok(())
}

#[tokio::test]
async fn damage_on_any_page_is_named_unless_a_snapshot_follows_it() -> Result<()> {
    let store: AnyStore = Arc::new(MemoryStore::new());
    let id = history(&store, 1100).await?;
    let whole = records(&store, &id).await?;
    Lines.with(0).thread(&store, &id)?.prune(2).await?;
    let pruned = records(&store, &id).await?;
    for checkpoint in [1, 300, 512, 513, 1025, 1099] {
        let (mut flipped, mut lacking) = (whole.clone(), whole.clone());
        let is_it = |record: &Record| record.key.checkpoint == checkpoint;
        flipped
            .iter_mut()
            .filter(|it| is_it(it))
            .for_each(|it| it.bytes[20] ^= 1);
        lacking.retain(|record| !is_it(record));
        for mut damaged in [flipped, lacking] {
            let (id, cause) = (unique(), format!("checkpoint {checkpoint} is damaged"));
            overwrite(&store, &id, damaged.clone()).await?;
            refused(
                lines_at(&store, &id, 1101).await,
                ErrorKind::Corrupt,
                &cause,
            );

            damaged.retain(|record| record.key.checkpoint < 1100);
            overwrite(&store, &id, [damaged, pruned.clone()].concat()).await?;
            assert_eq!(lines_at(&store, &id, 1101).await?.len(), 1100);
        }
    }
    Ok(())
}

thread_local! {
    static SERIALIZED: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Debug, Deserialize)]
struct Counted(String);

impl Serialize for Counted {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        SERIALIZED.set(SERIALIZED.get() + 1);
        self.0.serialize(out)
    }
}

#[derive(State, Clone, Debug, Default)]
struct Shelf {
    #[reduce(append)]
    items: Vec<Counted>,
    #[reduce(merge)]
    files: BTreeMap<String, String>,
}

async fn rest(_: &Shelf) -> Result<()> {
    Ok(())
}

graph! { Resting<Shelf> { nodes { rest } START -> rest -> END; } }

#[tokio::test]
async fn a_first_turn_does_not_serialize_the_history_again() -> Result<()> {
    let store: AnyStore = Arc::new(MemoryStore::new());
    let items = Shelf::update().items(vec![Counted(line(0)); 100]);
    Resting.thread(&store, "t")?.invoke(items).await.done();
    let thread = Resting.thread(&store, copy(&store, "t").await?)?;
    SERIALIZED.set(0);
    let shelf = thread.invoke(Shelf::update()).await.done();
    assert_eq!((shelf.items.len(), SERIALIZED.get()), (100, 0));
    Ok(())
}

#[tokio::test]
async fn what_a_merge_overwrote_does_not_pile_up_when_each_turn_has_a_new_process() -> Result<()> {
    let (store, mut id): (AnyStore, _) = (Arc::new(MemoryStore::new()), unique());
    for turn in 0..60 {
        let file = Shelf::update().files([("draft".into(), format!("{turn:4000}"))].into());
        let tap = Tap::new(&store, None);
        Resting.thread(&tap, &id)?.invoke(file).await.done();
        assert!(tap.bytes() < 50_000, "{} bytes in turn {turn}", tap.bytes());
        id = copy(&store, &id).await?;
    }
    Ok(())
}
