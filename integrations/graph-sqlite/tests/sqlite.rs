//! The SQLite store on real files.

use std::{fs, path::PathBuf, time::Duration};

use graph_runtime::store::{
    Batch, Claim, Durability, Key, Lease, Record, Store, StoreError, ThreadId, contract,
};
use graph_sqlite::SqliteStore;
use rusqlite::Connection;
use tempfile::TempDir;
use tokio::task::JoinSet;

fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("threads.db");
    (folder, path)
}

async fn hold(store: &SqliteStore, name: &str) -> Lease {
    let lease = Lease::new(ThreadId::new(name).unwrap(), Duration::from_secs(600));
    store.acquire(&lease, Claim::IfFree).await.unwrap();
    lease
}

fn step(checkpoint: u64, bytes: &[u8]) -> Batch {
    let (key, bytes) = (Key::new(checkpoint, 0), bytes.to_vec());
    Batch {
        put: vec![Record { key, bytes }],
        ..Batch::default()
    }
}

async fn count(store: &SqliteStore, lease: &Lease) -> Result<usize, StoreError> {
    let records = store.read(lease.thread(), Key::MIN..=Key::MAX, usize::MAX);
    Ok(records.await?.len())
}

#[tokio::test(flavor = "multi_thread")]
async fn passes_the_contract_at_each_durability() {
    for durability in [Durability::Full, Durability::Relaxed] {
        let (_folder, path) = scratch();
        let store = SqliteStore::builder(path).durability(durability).open();
        contract::check(store.await.unwrap()).await;
    }
}

#[tokio::test]
async fn many_can_create_one_file_at_once() {
    for _ in 0..5 {
        let (_folder, path) = scratch();
        let openers = (0..12).map(|n| {
            let path = path.clone();
            async move {
                let store = SqliteStore::open(path).await.unwrap();
                let lease = hold(&store, &n.to_string()).await;
                store.write(&lease, step(1, b"hello")).await.unwrap();
                store
            }
        });
        let stores = JoinSet::from_iter(openers).join_all().await;
        assert_eq!(stores[0].list("", None, 99).await.unwrap().len(), 12);
    }
}

#[tokio::test]
async fn a_foreign_or_newer_file_is_refused_untouched() {
    let (folder, newer) = scratch();
    SqliteStore::open(&newer).await.unwrap().close().await;
    let file = |name: &str| folder.path().join(name);
    let sql = |path, sql| Connection::open(path).unwrap().execute_batch(sql).unwrap();
    sql(newer.clone(), "PRAGMA user_version = 2");
    sql(file("tables"), "CREATE TABLE threads (name)");
    sql(file("wal"), "PRAGMA journal_mode = WAL; CREATE TABLE t (x)");
    sql(file("marked"), "PRAGMA application_id = 7");
    fs::write(file("text"), "Dear diary,\n".repeat(500)).unwrap();
    fs::write(file("short"), "hi").unwrap();
    fs::write(file("byte"), "\n").unwrap();

    let paths = fs::read_dir(&folder).unwrap().map(|f| f.unwrap().path());
    for path in paths.collect::<Vec<_>>() {
        let before = fs::read(&path).unwrap();
        let error = SqliteStore::open(&path).await.unwrap_err();
        assert!(matches!(error, StoreError::Incompatible(_)), "{error:?}");
        let reason = match path == newer {
            true => "has schema version 2",
            false => "is not a graph-sqlite database",
        };
        let expected = format!("{} {reason}", path.display());
        assert!(error.to_string().contains(&expected), "{error}");
        assert!(fs::read(&path).unwrap() == before, "{path:?} was changed");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 7);
}

#[tokio::test]
async fn a_path_that_cannot_be_a_file_is_named() {
    let (folder, _) = scratch();
    let error = SqliteStore::open(folder.path().join("missing/x.db")).await;
    let error = error.unwrap_err();
    assert!(matches!(error, StoreError::Unavailable(_)), "{error:?}");
    assert!(error.to_string().contains("missing/x.db"), "{error}");
    let error = SqliteStore::open(":memory:").await.unwrap_err();
    assert!(error.to_string().contains("MemoryStore"), "{error}");
    assert!(SqliteStore::open("").await.is_err());
}

#[tokio::test]
async fn a_truncated_file_is_corrupt() {
    let (_folder, path) = scratch();
    let store = SqliteStore::open(&path).await.unwrap();
    let lease = hold(&store, "t").await;
    store.write(&lease, step(1, &[7; 100_000])).await.unwrap();
    store.close().await;
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();

    let read = async { count(&SqliteStore::open(&path).await?, &lease).await }.await;
    assert!(matches!(read, Err(StoreError::Corrupt(_))), "{read:?}");
}

/// The test's only runtime thread goes on working while the writer waits for another's lock. That
/// wait also gathers the writes into one commit.
#[tokio::test]
async fn a_failed_write_spares_those_that_share_its_commit() {
    let (_folder, path) = scratch();
    let store = SqliteStore::open(&path).await.unwrap();
    let mut leases = Vec::new();
    for n in 0..20 {
        leases.push(hold(&store, &n.to_string()).await);
    }
    let other = Connection::open(&path).unwrap();
    let sabotage = "CREATE TRIGGER poison BEFORE INSERT ON records WHEN new.bytes = x'07'
                    BEGIN SELECT raise(ROLLBACK, 'poisoned'); END; BEGIN IMMEDIATE";
    other.execute_batch(sabotage).unwrap();

    let mut writes = JoinSet::new();
    for (n, lease) in (0..).zip(leases) {
        let store = store.clone();
        writes.spawn(async move {
            let mut batch = step(1, b"sound");
            batch.put.extend(step(2, &[n]).put);
            let written = store.write(&lease, batch).await;
            assert_eq!(written.is_err(), n == 7, "{n}: {written:?}");
            let kept = count(&store, &lease).await.unwrap();
            assert_eq!(kept, if n == 7 { 0 } else { 2 });
        });
    }
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert!(store.list("", None, 99).await.unwrap().is_empty());
    other.execute_batch("COMMIT").unwrap();
    writes.join_all().await;
}

#[tokio::test]
async fn closing_leaves_one_file_with_everything() {
    let (folder, path) = scratch();
    let store = SqliteStore::open(&path).await.unwrap();
    let lease = hold(&store, "t").await;
    store.write(&lease, step(1, b"kept")).await.unwrap();
    assert_eq!(count(&store, &lease).await.unwrap(), 1);
    store.clone().close().await;

    let late = store.write(&lease, step(2, b"late")).await;
    assert!(matches!(late, Err(StoreError::Unavailable(_))), "{late:?}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let store = SqliteStore::open(&path).await.unwrap();
    assert_eq!(count(&store, &lease).await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_busy_database_has_every_acknowledged_write() {
    let (folder, path) = scratch();
    let store = SqliteStore::builder(&path).durability(Durability::Relaxed);
    let store = store.open().await.unwrap();
    let lease = hold(&store, "t").await;
    let (progress, mut acknowledged) = tokio::sync::watch::channel(0);
    let (other, held) = (SqliteStore::open(&path).await.unwrap(), lease.clone());
    let writing = tokio::spawn(async move {
        for n in (1..).take_while(|_| !progress.is_closed()) {
            other.write(&held, step(n, &[7; 9000])).await.unwrap();
            progress.send_replace(n);
        }
    });

    for round in 1..=4 {
        let before = *acknowledged.wait_for(|&n| n >= 50 * round).await.unwrap();
        let shelf = folder.path().join(round.to_string());
        fs::create_dir(&shelf).unwrap();
        store.backup(shelf.join("copy.db")).await.unwrap();
        assert_eq!(fs::read_dir(&shelf).unwrap().count(), 1);

        let copy = SqliteStore::open(shelf.join("copy.db")).await.unwrap();
        let records = copy.read(lease.thread(), Key::MIN..=Key::MAX, usize::MAX);
        let records = records.await.unwrap();
        assert!(records.len() as u64 >= before);
        assert_eq!(records[0].key.checkpoint, records.len() as u64);
        assert!(!copy.is_leased(lease.thread()).await.unwrap());
    }
    assert!(store.is_leased(lease.thread()).await.unwrap());
    drop(acknowledged);
    writing.await.unwrap();
}

#[tokio::test]
async fn a_backup_overwrites_nothing() {
    let (folder, path) = scratch();
    let store = SqliteStore::open(&path).await.unwrap();
    let file = |name: &str| folder.path().join(name);
    fs::write(file("notes"), "mine").unwrap();
    fs::write(file("crashed.db-wal"), "log").unwrap();
    let files = fs::read_dir(&folder).unwrap().count();

    for name in ["threads.db", "notes", "crashed.db", "missing/copy.db"] {
        let error = store.backup(file(name)).await.unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
    assert_eq!(fs::read(file("notes")).unwrap(), b"mine");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), files);
    contract::check(store).await;
}
