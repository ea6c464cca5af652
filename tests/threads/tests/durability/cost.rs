//! What threads cost in writes and bytes. Time is measured by the benchmarks.

use graph_sqlite::SqliteStore;

use crate::support::{tap::Tap, *};

on_every_store! {
    a_step_is_one_write_of_what_changed,
    reopening_reads_the_state_and_not_the_history,
}

const STEPS: usize = 1000;
const PAYLOAD: usize = STEPS * 1024;

async fn say(doc: &Doc) -> Logged {
    log(format!("{:1024}", doc.log.len()))
}

graph! {
    Chat<Doc> { nodes { say } START -> say -> if state.log.len() < STEPS { say } else { END }; }
}

async fn a_step_is_one_write_of_what_changed(store: AnyStore) -> Result<()> {
    let tap = Tap::new(&store, None);
    Chat.thread(&tap, "t")?.invoke(nothing()).await.done();
    assert_eq!(tap.writes(), 1 + STEPS);
    assert!(tap.bytes() < PAYLOAD * 5 / 4, "{} bytes", tap.bytes());
    Ok(())
}

#[tokio::test]
async fn sqlite_files_hold_at_most_twice_the_payload() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = SqliteStore::open(folder.path().join("chat.db")).await?;
    let on_disk = || {
        let files = std::fs::read_dir(&folder).unwrap();
        let sizes = files.map(|file| file.unwrap().metadata().unwrap().len() as usize);
        sizes.sum::<usize>()
    };
    Chat.thread(&store, "t")?.invoke(nothing()).await.done();
    assert!(on_disk() <= PAYLOAD * 2, "{} bytes while open", on_disk());
    store.close().await;
    assert!(on_disk() <= PAYLOAD * 3 / 2, "{} bytes", on_disk());
    Ok(())
}

/// Writes much and keeps little: half in the state, and half in the value that it routes on.
async fn churn(_: &Doc, ctx: &Context) -> Result<(Update<Doc>, String)> {
    let text = format!("{:4000}", ctx.step());
    Ok(match ctx.step() {
        ..=200 => (titled(&text), "go".into()),
        201..400 => (nothing(), text),
        _ => (nothing(), String::new()),
    })
}

graph! {
    Churn<Doc> {
        nodes { churn }
        START -> churn;
        churn(text) -> if text.is_empty() { END } else { churn };
    }
}

async fn reopening_reads_the_state_and_not_the_history(store: AnyStore) -> Result<()> {
    Churn.thread(&store, "t")?.invoke(nothing()).await.done();
    for checkpoint in (1..=401).step_by(20).map(CheckpointId) {
        let tap = Tap::new(&store, None);
        Churn.thread(&tap, "t")?.status_at(checkpoint).await?;
        assert!(tap.bytes() < 40_000, "{} at {checkpoint}", tap.bytes());
    }
    let tap = Tap::new(&store, None);
    Churn.thread(&tap, "t")?.resume().await.done();
    assert!(tap.bytes() < 40_000, "{} bytes", tap.bytes());
    Ok(())
}
