//! A file that memories and stores share.

use std::{env, path::Path, process::Command};

use graph_memory::{Memory, Search};
use graph_runtime::store::contract;
use graph_sqlite::{__private::rusqlite::Connection, SqliteStore};

use crate::{ANN, ask, assert_fails, keys, tell};

async fn fill(path: &Path, name: &str) {
    let (memory, store) = tokio::join!(Memory::sqlite(path), SqliteStore::open(path));
    let memory = memory.unwrap();
    let writes = async {
        for n in 0..30 {
            // These fill the log several times.
            let text = format!("{name} {}", "x".repeat(20_000));
            memory.put(ANN, format!("{name}{n}"), text).await.unwrap();
        }
    };
    match (name, store.unwrap()) {
        ("parent", store) => _ = tokio::join!(writes, contract::check(store)),
        _ => writes.await,
    }
}

#[tokio::test]
async fn processes_share_a_new_file_with_a_store() {
    if let Some(path) = env::var_os("GRAPH_TEST_FILE") {
        return fill(path.as_ref(), "child").await;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shared.db");
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", "sqlite::processes_share_a_new_file_with_a_store"]);
    child.env("GRAPH_TEST_FILE", &path);
    let child = tokio::task::spawn_blocking(move || child.output().unwrap());
    fill(&path, "parent").await;
    let child = child.await.unwrap();
    assert!(child.status.success(), "{child:?}");

    let memory = Memory::sqlite(&path).await.unwrap();
    let both = Search::under(ANN).query("parent child").limit(100);
    assert_eq!(keys(&memory, both).await.len(), 60);
    memory.delete(ANN, "child0").await.unwrap();
    tell(&memory, &[("child1", "changed")]).await;
    let check = "INSERT INTO memory_terms (memory_terms, rank) VALUES ('integrity-check', 1)";
    Connection::open(path).unwrap().execute(check, []).unwrap();
}

#[tokio::test]
async fn a_backup_of_the_store_holds_the_memory() {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy] = ["first.db", "copy.db"].map(|name| folder.path().join(name));
    tell(&Memory::sqlite(&path).await.unwrap(), &[("drink", "tea")]).await;
    let store = SqliteStore::open(path).await.unwrap();
    store.backup(&copy).await.unwrap();
    assert_eq!(
        ask(&Memory::sqlite(copy).await.unwrap(), "tea").await,
        ["drink"]
    );
}

#[tokio::test]
async fn other_formats_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [newer, foreign] = ["newer.db", "foreign.db"].map(|name| folder.path().join(name));
    let run = |path, sql| Connection::open(path).unwrap().execute(sql, []).unwrap();
    Memory::sqlite(&newer).await.unwrap();
    run(&newer, "UPDATE memory_format SET format = 2");
    assert_fails(Memory::sqlite(&newer).await, "format 2");
    run(&foreign, "CREATE TABLE theirs (id)");
    assert_fails(
        Memory::sqlite(&foreign).await,
        "not a graph-sqlite database",
    );
}

/// If this changed, stored documents would no longer be found.
#[tokio::test]
async fn the_first_format_stays_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.db");
    let memory = Memory::sqlite(&path).await.unwrap();
    memory
        .put(["a\0"], "k", "Running Cafés 東京")
        .await
        .unwrap();
    let select = "SELECT hex(address) || ' ' || terms FROM memory_documents";
    let db = Connection::open(path).unwrap();
    let row: String = db.query_row(select, [], |row| row.get(0)).unwrap();
    assert_eq!(row, "61FD01006B §9364214cb5142bca run cafe 東 京 東京");
}
