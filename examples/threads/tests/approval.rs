//! The `approval` example: its graph, and its commands as separate processes.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use graph_runtime::{prelude::*, store::MemoryStore};
use graph_thread_examples::approval::{Approval, Decision, Message};

#[tokio::test]
async fn transcripts_take_every_edge() -> Result<()> {
    let thread = Approval.thread(&MemoryStore::new(), "ann")?;
    let start = |text: &str| thread.invoke(Message::update().text(text.into()));
    let decide = |decision| thread.resume().answer("decision", decision);
    let mut transcripts = Vec::new();
    for run in [
        start("See you at 5"),
        decide(Decision::Edit("See you at 6".into())),
        decide(Decision::Approve),
        start("Bring cake"),
        decide(Decision::Deny),
    ] {
        transcripts.push(run.transcript().await);
    }
    assert!(Approval.topology().untaken(&transcripts).is_empty());
    let texts = Vec::from_iter(transcripts.iter().map(ToString::to_string));
    insta::assert_snapshot!(texts.join("\n"));
    Ok(())
}

/// Cargo builds examples for `cargo test`, beside the folder of test programs.
fn program() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let name = format!("../examples/approval{}", std::env::consts::EXE_SUFFIX);
    let program = test.parent().unwrap().join(name);
    assert!(program.exists(), "run `cargo build --example approval`");
    program
}

fn command(db: &Path, thread: &str, args: &[&str]) -> Command {
    let mut command = Command::new(program());
    command.arg("--db").arg(db);
    command.args(["--thread", thread]).args(args);
    command
}

#[test]
fn each_command_is_a_process() {
    let folder = tempfile::tempdir().unwrap();
    let db = folder.path().join("mail.db");
    let session: [(&str, &[&str]); 13] = [
        ("ann", &["status"]),
        ("ann", &["start", "See you at 5"]),
        ("bob", &["start", "It's \"late\"\nsent: not yet"]),
        ("ann", &["start", "Too soon"]),
        ("ann", &["edit", "See you at 6"]),
        ("ann", &["status"]),
        ("ann", &["approve"]),
        ("ann", &["approve"]),
        ("ann", &["resume"]),
        ("ann", &["history"]),
        ("bob", &["deny"]),
        ("bob", &["approve"]),
        ("bob", &["history"]),
    ];
    let mut shown = String::new();
    for (thread, args) in session {
        let output = command(&db, thread, args).output().unwrap();
        assert_eq!(output.status.success(), output.stderr.is_empty());
        shown += &format!("$ {thread} {args:?}\n");
        shown += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    }
    let sent = shown.lines().filter(|line| line.starts_with("sent:"));
    assert_eq!(sent.collect::<Vec<_>>(), ["sent: See you at 6"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn many_approvals_at_once_send_once() {
    let folder = tempfile::tempdir().unwrap();
    let db = folder.path().join("mail.db");
    command(&db, "ann", &["start", "Hi"]).output().unwrap();
    let approvers = [(); 6].map(|()| {
        let mut approve = command(&db, "ann", &["approve"]);
        let approve = approve.stdout(Stdio::piped()).stderr(Stdio::null());
        approve.spawn().unwrap()
    });
    let printed = approvers.map(|approver| approver.wait_with_output().unwrap().stdout);
    let printed = String::from_utf8(printed.concat()).unwrap();
    assert_eq!(printed.matches("sent: Hi").count(), 1);
}

#[test]
fn a_file_of_another_kind_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes.txt");
    std::fs::write(&notes, "my notes").unwrap();
    let output = command(&notes, "ann", &["start", "Hi"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("not a graph-sqlite database"));
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "my notes");
}
