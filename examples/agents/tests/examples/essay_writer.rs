use graph_examples::essay_writer::{Desk, Essay, EssayWriter, stand_in};
use graph_runtime::{Thread, prelude::*, store::MemoryStore};

fn thread() -> Thread<Essay> {
    let writer = EssayWriter.with(Desk::new(stand_in()));
    writer.thread(&MemoryStore::new(), "essay").unwrap()
}

fn on(topic: &str) -> Update<Essay> {
    Essay::update().topic(topic.into())
}

#[tokio::test]
async fn transcript() {
    let transcript = thread().invoke(on("tides")).transcript().await;
    assert!(EssayWriter.topology().untaken([&transcript]).is_empty());
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn an_edited_draft_is_the_one_that_is_criticised() {
    let thread = thread().pause_after(EssayWriter::generate);
    let status = thread.invoke(on("bees")).await.unwrap().paused().unwrap();
    assert_eq!(status.checkpoint.last, ["generate"]);
    assert_eq!(status.next, ["reflect"]);

    let edit = Essay::update().draft("Bees have their limits.".into());
    thread.edit(edit).await.unwrap();
    let essay = thread.resume().await.unwrap().done().unwrap();
    assert_eq!(essay.critique, "Add one more example.");
}

#[tokio::test]
async fn a_branch_follows_its_own_plan_and_leaves_the_first_essay_alone() {
    let thread = thread();
    let first = thread.invoke(on("bread")).await.unwrap().done().unwrap();
    let history = thread.history(None, 100).await.unwrap();
    let planned = history.iter().find(|at| at.last == ["plan"]).unwrap();

    let edit = Essay::update().plan("Rye".into());
    thread.edit(edit).at(planned.id).await.unwrap();
    let branch = thread.resume().await.unwrap().done().unwrap();
    assert!(branch.draft.contains("Rye: Rye forms little gluten"));
    assert!(!branch.draft.contains("yeast") && first.draft.contains("yeast"));
    let kept = thread.status_at(history[0].id).await.unwrap();
    assert_eq!(kept.state.draft, first.draft);
}

#[tokio::test]
async fn a_second_topic_starts_afresh_and_borrows_no_notes_on_other_things() {
    let thread = thread();
    thread.invoke(on("tides")).await.unwrap().done().unwrap();
    let essay = thread.invoke(on("chess")).await.unwrap().done().unwrap();
    assert_eq!((essay.notes.len(), essay.drafts), (0, 2));
}
