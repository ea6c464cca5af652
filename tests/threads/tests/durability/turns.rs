//! One more turn of a long conversation: what it costs, and that the store stays the truth.

use std::{
    collections::{BTreeSet, HashMap},
    process::Command,
    sync::Arc,
};

use graph_runtime::store::MemoryStore;
use graph_thread_tests::{
    desk::{Desk, Office, furnish},
    open,
    talk::{Counting, say},
};

use crate::support::{tap::Tap, *};

on_every_store! {
    a_turn_reads_one_record_however_long_the_history,
    a_subgraph_does_not_store_the_history_again,
    a_paused_subgraph_has_its_whole_state_in_a_new_process,
}

/// Reads the thread as a process does that has never run it.
pub async fn copy(store: &AnyStore, id: &str) -> Result<String> {
    let copy = unique();
    overwrite(store, &copy, records(store, id).await?).await?;
    Ok(copy)
}

async fn a_turn_reads_one_record_however_long_the_history(store: AnyStore) -> Result<()> {
    let id = unique();
    for turn in 0..40 {
        let tap = Tap::new(&store, None);
        let talk = Counting.thread(&tap, &id)?.invoke(say("hi")).await.done();
        assert_eq!(talk.lines.last(), Some(&format!("{} lines", 2 * turn + 1)));
        // They take the lease, read, write the input and the step, and release the lease.
        assert_eq!(tap.calls(), 5);
        assert!(tap.bytes() < 21_000, "{} bytes in turn {turn}", tap.bytes());
    }
    Ok(())
}

#[tokio::test]
async fn sqlite_shows_what_another_process_did_between_turns() -> Result<()> {
    let folder = tempfile::tempdir()?;
    see_another_process(folder.path().join("talk.db").to_str().unwrap()).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_shows_what_another_process_did_between_turns() -> Result<()> {
    see_another_process(&var("GRAPH_POSTGRES_URL")).await
}

async fn see_another_process(place: &str) -> Result<()> {
    let store = open(place).await?;
    for (how, expected) in [
        ("turn", "one two other last"),
        ("edit", "one two other last"),
        ("fork", "one other last"),
        ("prune", "one two last"),
        ("delete", "last"),
        ("rewind", "one other last"),
        ("recreate", "new other last"),
    ] {
        let id = unique();
        let thread = Counting.thread(&store, &id)?;
        thread.invoke(say("one")).await.done();
        thread.invoke(say("two")).await.done();
        let mut worker = Command::new(env!("CARGO_BIN_EXE_thread-worker"));
        assert!(worker.args(["meddle", place, &id, how]).status()?.success());

        let talk = thread.invoke(say("last")).await.done();
        let said = talk.lines.iter().filter(|line| !line.ends_with("lines"));
        assert_eq!(
            Vec::from_iter(said.map(|line| line.trim())).join(" "),
            expected,
            "{how}"
        );
        let afresh = Counting.thread(&store, copy(&store, &id).await?)?;
        assert_eq!(afresh.status().await?.state, talk, "{how}");
    }
    Ok(())
}

#[tokio::test]
async fn a_step_that_the_store_refused_is_not_remembered() -> Result<()> {
    let (store, id): (AnyStore, _) = (Arc::new(MemoryStore::new()), unique());
    let thread = Counting.thread(&store, &id)?;
    thread.invoke(say("one")).await.done();
    let refuses_input = Tap::new(&store, Some((2, tap::Fault::Refused)));
    let lost = Counting.thread(&refuses_input, &id)?.invoke(say("lost"));
    assert_eq!(lost.await.unwrap_err().kind(), ErrorKind::Store);
    assert_eq!(thread.invoke(say("two")).await.done().lines[3], "3 lines");
    Ok(())
}

#[tokio::test]
async fn two_stores_may_have_threads_of_one_id() -> Result<()> {
    let (id, stores) = (
        unique(),
        [("a", MemoryStore::new()), ("b", MemoryStore::new())],
    );
    for (word, store) in stores.iter().cycle().take(6) {
        let talk = Counting.thread(store, &id)?.invoke(say(word)).await.done();
        assert!(
            talk.lines
                .iter()
                .step_by(2)
                .all(|line| line.trim() == *word)
        );
    }
    Ok(())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Page {
    text: String,
    #[serde(skip)]
    is_fresh: bool,
}

#[derive(State, Clone, Debug, Default)]
struct Book {
    #[reduce(append)]
    pages: Vec<Page>,
}

async fn write_page(_: &Book) -> Result<Update<Book>> {
    let (text, is_fresh) = ("x".repeat(20_000), true);
    Ok(Book::update().pages(vec![Page { text, is_fresh }]))
}

graph! { Writing<Book> { nodes { write_page } START -> write_page -> END; } }

#[tokio::test]
async fn what_is_not_stored_does_not_last_to_the_next_turn() -> Result<()> {
    let thread = Writing.thread(&MemoryStore::new(), unique())?;
    thread.invoke(Book::update()).await.done();
    let pages = thread.invoke(Book::update()).await.done().pages;
    assert_eq!(
        Vec::from_iter(pages.iter().map(|page| page.is_fresh)),
        [false, true]
    );
    Ok(())
}

#[tokio::test]
async fn a_later_state_type_in_the_same_process_stores_its_new_fields() -> Result<()> {
    let (store, id): (AnyStore, _) = (Arc::new(MemoryStore::new()), unique());
    Counting
        .thread(&store, &id)?
        .invoke(say("one"))
        .await
        .done();
    let file = Desk::update().files([("a".into(), "b".into())].into());
    let desk = Office
        .with(false)
        .thread(&store, &id)?
        .invoke(file)
        .await
        .done();
    let afresh = Office
        .with(false)
        .thread(&store, copy(&store, &id).await?)?;
    assert_eq!(afresh.status().await?.state, desk);
    Ok(())
}

async fn a_subgraph_does_not_store_the_history_again(store: AnyStore) -> Result<()> {
    let (id, tap) = (unique(), Tap::new(&store, None));
    furnish(&store, &id, 400).await?;
    let desk = Office
        .with(false)
        .thread(&tap, &id)?
        .invoke(Desk::update())
        .await
        .done();
    assert_eq!(desk.lines.last().unwrap(), "true 100 100");
    assert!(tap.bytes() < 8000, "{} bytes", tap.bytes());
    Ok(())
}

async fn a_paused_subgraph_has_its_whole_state_in_a_new_process(store: AnyStore) -> Result<()> {
    for upkeep in ["none", "prune", "edit", "fork"] {
        let id = unique();
        let mut desk = furnish(&store, &id, 400).await?;
        let thread = Office.with(true).thread(&store, &id)?;
        let paused = thread.invoke(Desk::update()).await.paused();
        match upkeep {
            "prune" => thread.prune(1).await?,
            "edit" => _ = thread.edit(Desk::update()).await?,
            "fork" => {
                thread
                    .restart(Desk::update().replace_lines(Vec::new()))
                    .await
                    .paused();
                thread.edit(Desk::update()).at(paused.checkpoint.id).await?;
            }
            _ => {}
        }
        let afresh = Office.with(true).thread(&store, copy(&store, &id).await?)?;
        let states =
            |status: Status<Desk>| Vec::from_iter(status.subgraphs.into_iter().map(|it| it.state));
        assert_eq!(paused.subgraphs.len(), 2);
        assert_eq!(states(afresh.status().await?), states(paused), "{upkeep}");
        desk.lines.extend(["noted".into(), "true 100 100".into()]);
        assert_eq!(
            afresh.resume().answer("go", ()).await.done(),
            desk,
            "{upkeep}"
        );
    }
    Ok(())
}

/// `Desk`, after its list has become a set.
#[derive(State, Clone, Debug, Default)]
struct TidyDesk {
    #[reduce(merge)]
    lines: BTreeSet<String>,
    files: HashMap<String, String>,
    tags: BTreeSet<String>,
    brief: String,
}

async fn rest<S>(_: &S) -> Result<()> {
    Ok(())
}

graph! { Tidy<TidyDesk> { nodes { inner = rest::<TidyDesk> } START -> inner -> END; } }

#[tokio::test]
async fn a_prune_keeps_the_repeats_in_a_list_that_a_subgraph_refers_to() -> Result<()> {
    let (store, id): (AnyStore, _) = (Arc::new(MemoryStore::new()), unique());
    let thread = Office.with(true).thread(&store, &id)?;
    let repeats = Desk::update().lines(vec!["again".into(); 100]);
    Office
        .with(false)
        .thread(&store, &id)?
        .invoke(repeats)
        .await
        .done();
    let before = thread.invoke(Desk::update()).await.paused().subgraphs;
    Tidy.thread(&store, &id)?.prune(1).await?;
    assert_eq!(thread.status().await?.subgraphs[1].state, before[1].state);
    Ok(())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Unreadable {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
}

/// `Talk`, with a new field whose default does not read back.
#[derive(State, Clone, Debug, Default)]
struct LaterTalk {
    lines: Vec<String>,
    extra: Unreadable,
}

graph! { Later<LaterTalk> { nodes { count = rest::<LaterTalk> } START -> count -> END; } }

#[tokio::test]
async fn a_state_that_could_not_be_stored_again_is_refused_before_any_step() -> Result<()> {
    let (store, id) = (MemoryStore::new(), unique());
    Counting
        .thread(&store, &id)?
        .invoke(say("one"))
        .await
        .done();
    let resumed = Later.thread(&store, &id)?.resume().await;
    refused(resumed, ErrorKind::Unstorable, "would not read back");
    Ok(())
}
