//! Threads stored by earlier releases still load and resume. Never rewrite a fixture: when the format
//! changes, add one with `cargo run --bin thread-worker fixture FILE`.

use std::sync::Arc;

use graph_runtime::Stored;
use graph_sqlite::SqliteStore;
use graph_thread_tests::{
    approvals::{InTurn, Interrupted, Repeated, SideBySide},
    desk,
    fixture::{Archive, Card, Office},
};

use crate::support::*;

on_every_store! { records_of_format_1_resume, records_of_format_2_resume, a_later_format_is_refused }

const FORMAT_1: &[u8] = include_bytes!("../../fixtures/format-1.sqlite");
const FORMAT_2: &[u8] = include_bytes!("../../fixtures/format-2.sqlite");

async fn open(file: &[u8]) -> Result<(tempfile::TempDir, AnyStore)> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("copy.db");
    std::fs::write(&copy, file)?;
    Ok((folder, Arc::new(SqliteStore::open(copy).await?)))
}

async fn copy_fixture(file: &[u8], store: &AnyStore) -> Result<()> {
    let (_folder, fixture) = open(file).await?;
    for id in fixture.list("", None, usize::MAX).await? {
        overwrite(store, id.as_str(), records(&fixture, id.as_str()).await?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_sqlite_file_of_format_1_resumes() -> Result<()> {
    let (_folder, fixture) = open(FORMAT_1).await?;
    check(&fixture).await
}

async fn records_of_format_1_resume(store: AnyStore) -> Result<()> {
    copy_fixture(FORMAT_1, &store).await?;
    check(&store).await
}

async fn records_of_format_2_resume(store: AnyStore) -> Result<()> {
    copy_fixture(FORMAT_2, &store).await?;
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
    copy_fixture(FORMAT_1, &store).await?;
    let mut later = records(&store, "asking").await?;
    later[0].bytes[0] = 3;
    overwrite(&store, "asking", later.clone()).await?;
    let thread = Office.with("now").thread(&store, "asking")?;
    refused(thread.resume().await, ErrorKind::Incompatible, "format 3");
    assert_eq!(records(&store, "asking").await?, later);

    // A later format may have another header, or none at all.
    for bytes in [vec![3], vec![3; 40]] {
        later[0].bytes = bytes;
        overwrite(&store, "asking", later.clone()).await?;
        refused(thread.status().await, ErrorKind::Incompatible, "format 3");
    }
    later[0].bytes.fill(0);
    overwrite(&store, "asking", later).await?;
    refused(thread.status().await, ErrorKind::Corrupt, "checksum");
    Ok(())
}

#[tokio::test]
async fn subgraphs_of_format_2_that_refer_to_the_outermost_state_resume() -> Result<()> {
    let (_folder, store) = open(include_bytes!("../../fixtures/desk-2.sqlite")).await?;
    let thread = desk::Office.with(true).thread(&store, "desk")?;
    let Status {
        mut state,
        subgraphs,
        ..
    } = thread.status().await?;
    state.lines.push("noted".into());
    let mut inner = desk::Desk::default();
    inner.apply(desk::Desk::replacement_from_value(&subgraphs[0].state)?)?;
    assert_eq!(inner, state);
    state.lines.push("true 100 100".into());
    assert_eq!(thread.resume().answer("go", ()).await.done(), state);
    Ok(())
}

async fn open_approvals() -> Result<(tempfile::TempDir, AnyStore)> {
    open(include_bytes!("../../fixtures/approvals-1.sqlite")).await
}

#[tokio::test]
async fn a_repeated_key_of_format_1_gets_its_own_answer() -> Result<()> {
    for asks_again_first in [false, true] {
        let (_folder, store) = open_approvals().await?;
        let thread = InTurn.with("now").thread(&store, "in turn")?;
        let open = match asks_again_first {
            true => thread.resume().await.paused().questions,
            false => thread.status().await?.questions,
        };
        assert_eq!((open.len(), &*open[0].id), (1, "1:in_turn/approve#2"));
        let next = thread.resume().answer(&open[0].id, false).await.paused();
        assert_eq!(next.questions[0].value.parse::<String>()?, "Pay 20?");
        let last = thread.resume().answer(&next.questions[0].id, true);
        assert_eq!(
            last.await.done().paid,
            ["10 true then", "900 false now", "20 true now"]
        );
    }
    Ok(())
}

#[tokio::test]
async fn an_answer_of_format_1_within_a_skipped_once_is_used_up() -> Result<()> {
    let (_folder, store) = open_approvals().await?;
    let thread = Interrupted.with("now").thread(&store, "interrupted")?;
    let next = thread.resume().answer("more", ()).await.paused();
    let last = thread.resume().answer(&next.questions[0].id, false);
    assert_eq!(last.await.done().paid, ["10 true then", "900 false now"]);
    Ok(())
}

#[tokio::test]
async fn other_answers_of_format_1_still_hold() -> Result<()> {
    let (_folder, store) = open_approvals().await?;
    let thread = SideBySide.with("now").thread(&store, "side by side")?;
    let checked = thread.resume().answer("b.check", ());
    assert_eq!(checked.await.done().paid, ["10 false then", "900 true now"]);

    let thread = Repeated.with("now").thread(&store, "repeated")?;
    thread.resume().answer("next#2", "Bo").await.paused();
    let last = thread.resume().answer("next#3", "Cy");
    assert_eq!(last.await.done().paid, ["Ann", "Bo", "Cy"]);
    Ok(())
}

#[tokio::test]
async fn a_question_that_was_edited_in_format_1_is_outdated() -> Result<()> {
    let (_folder, store) = open_approvals().await?;
    let thread = InTurn.with("now").thread(&store, "edited")?;
    assert!(thread.status().await?.questions.is_empty());
    let answered = thread.resume().answer("approve", true);
    assert_eq!(answered.await.done().paid, ["900 true now"]);
    Ok(())
}

#[tokio::test]
async fn a_thread_of_format_1_tells_what_it_has() -> Result<()> {
    let (_folder, store) = open(FORMAT_1).await?;
    let thread = |id| Office.with("now").thread(&store, id);
    let mut told = String::new();
    for id in ["finished", "asking", "forked", "failed", "closed"] {
        told += &format!("== {id}\n{}", thread(id)?.transcript().await?);
    }
    thread("asking")?
        .resume()
        .answer("second", "two")
        .await
        .done();
    told += &format!(
        "== asking, resumed\n{}",
        thread("asking")?.transcript().await?
    );
    insta::assert_snapshot!(told);
    Ok(())
}
