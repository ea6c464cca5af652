//! Threads stored by earlier releases still load and resume. Never rewrite a fixture: when the format
//! changes, add one with `cargo run --bin thread-worker fixture FILE`.

use std::sync::Arc;

use graph_sqlite::SqliteStore;
use graph_thread_tests::fixture::{Archive, Card, Office};

use crate::support::*;

on_every_store! { records_of_format_1_resume, a_later_format_is_refused }

async fn open_fixture() -> Result<(tempfile::TempDir, AnyStore)> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("copy.db");
    std::fs::write(&copy, include_bytes!("../../fixtures/format-1.sqlite"))?;
    Ok((folder, Arc::new(SqliteStore::open(copy).await?)))
}

async fn copy_fixture(store: &AnyStore) -> Result<()> {
    let (_folder, fixture) = open_fixture().await?;
    for id in fixture.list("", None, usize::MAX).await? {
        overwrite(store, id.as_str(), records(&fixture, id.as_str()).await?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_sqlite_file_of_format_1_resumes() -> Result<()> {
    let (_folder, fixture) = open_fixture().await?;
    check(&fixture).await
}

async fn records_of_format_1_resume(store: AnyStore) -> Result<()> {
    copy_fixture(&store).await?;
    check(&store).await
}

async fn check(store: &AnyStore) -> Result<()> {
    let thread = |id| Office.with("now").thread(store, id);
    let finished = |last: &str| {
        let log = ["item 0 then", "item 1 then", "early then", "early then"];
        let log = log.into_iter().chain(["once then, one, two", last]);
        let archive = Archive {
            extremes: Some((u128::MAX, i128::MIN, f64::INFINITY, Some(None))),
            log: log.map(String::from).collect(),
            grid: [((1, 2), "é\0".into())].into(),
            text: "text".into(),
            cards: vec![Card(2, "changed".into()), Card(3, "added".into())],
        };
        (archive, 7)
    };
    assert_eq!(
        thread("finished")?.resume().await.done(),
        finished("last then")
    );

    let asking = thread("asking")?;
    let question = asking.status().await?.questions.remove(0);
    assert_eq!(question.id, "3:desk/2:inquire/second");
    let answered = asking.resume().answer(&question.id, "two").await;
    assert_eq!(answered.done(), finished("last now"));

    let forked = thread("forked")?;
    let history = forked.history(None, 9).await?;
    let origins = Vec::from_iter(history.iter().map(|info| info.origin));
    assert_eq!(
        origins,
        [Origin::Fork, Origin::Edit, Origin::Step, Origin::Input]
    );
    assert_eq!(forked.status_at(history[1].id).await?.state.text, "text!");
    forked.edit(Default::default()).reroute().await?;
    let state = forked.resume().await.paused().state;
    assert_eq!(state.text, "text?");
    assert_eq!(state.log, ["item 0 now", "item 1 now"]);

    assert_eq!(thread("closed")?.status().await?.phase, Phase::Closed);
    let failed = thread("failed")?.status().await?;
    assert!(failed.error.unwrap().contains("limit of 1"));
    Ok(())
}

async fn a_later_format_is_refused(store: AnyStore) -> Result<()> {
    copy_fixture(&store).await?;
    let mut later = records(&store, "asking").await?;
    later[0].bytes[0] = 2;
    overwrite(&store, "asking", later.clone()).await?;
    let thread = Office.with("now").thread(&store, "asking")?;
    refused(thread.resume().await, ErrorKind::Incompatible, "format 2");
    assert_eq!(records(&store, "asking").await?, later);
    Ok(())
}
