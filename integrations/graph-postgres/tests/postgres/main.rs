//! The PostgreSQL store on the real server that .ci/checks/postgres.sh starts.

mod cluster;
mod connecting;
mod deployments;

use std::{env, fs, time::Duration};

use graph_postgres::{PostgresBuilder, PostgresStore};
use graph_runtime::store::{
    Batch, Claim, Durability, Key, Lease, Record, Store, StoreError, ThreadId, contract,
};
use tokio::task::JoinSet;
use tokio_postgres::{Client, NoTls};

fn var(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is set by .ci/checks/postgres.sh"))
}

/// A schema that no other test uses, and a plain connection that looks into it.
struct Scratch {
    schema: String,
    admin: Client,
}

impl Scratch {
    async fn new(name: &str) -> Self {
        let url = var("GRAPH_POSTGRES_URL");
        let (admin, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let schema = format!("{name}_{}", std::process::id());
        let scratch = Self { schema, admin };
        let quoted = scratch.schema.replace('"', "\"\"");
        scratch
            .run(&format!("SET search_path = \"{quoted}\""))
            .await;
        scratch
    }

    fn builder(&self) -> PostgresBuilder {
        PostgresStore::builder(var("GRAPH_POSTGRES_URL")).schema(&self.schema)
    }

    async fn run(&self, sql: &str) {
        self.admin.batch_execute(sql).await.unwrap();
    }

    async fn count(&self, from: &str) -> i64 {
        let sql = format!("SELECT count(*) FROM {from}");
        self.admin.query_one_scalar(&sql, &[]).await.unwrap()
    }
}

/// Acquires a new thread, and returns the write of these records to it.
async fn prepare_write(
    store: &PostgresStore,
    name: &str,
    records: &[&[u8]],
) -> impl Future<Output = Result<(), StoreError>> + use<> {
    let lease = Lease::new(ThreadId::new(name).unwrap(), Duration::from_secs(600));
    store.acquire(&lease, Claim::IfFree).await.unwrap();
    let mut batch = Batch::default();
    for (entry, bytes) in (0..).zip(records) {
        let (key, bytes) = (Key::new(1, entry), bytes.to_vec());
        batch.put.push(Record { key, bytes });
    }
    let store = store.clone();
    async move { store.write(&lease, batch).await }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn passes_the_contract_at_each_durability() {
    let scratch = Scratch::new("a \"quoted\"; name's").await;
    for durability in [Durability::Full, Durability::Relaxed] {
        let store = scratch.builder().durability(durability).connect();
        contract::check(store.await.unwrap()).await;
    }
    assert_eq!(scratch.count("graph_runtime_records").await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn many_can_create_the_tables_at_once() {
    let scratch = Scratch::new("crowd").await;
    let starters = (0..12).map(|n| {
        let builder = scratch.builder();
        async move {
            let store = builder.connect().await.unwrap();
            let write = prepare_write(&store, &n.to_string(), &[b"hello"]).await;
            write.await.unwrap();
        }
    });
    JoinSet::from_iter(starters).join_all().await;
    assert_eq!(scratch.count("graph_runtime_records").await, 12);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn foreign_or_newer_tables_are_refused_untouched() {
    let tables = [
        ("records (x int)", "did not make"),
        ("version (x int)", "did not make"),
        ("version (schema_version int)", "did not make"),
        ("version AS SELECT 2 AS schema_version", "have version 2"),
    ];
    for (n, (table, reason)) in tables.into_iter().enumerate() {
        let scratch = Scratch::new(&format!("foreign{n}")).await;
        let schema = &scratch.schema;
        let create = format!("CREATE SCHEMA {schema}; CREATE TABLE graph_runtime_{table}");
        scratch.run(&create).await;

        let error = scratch.builder().connect().await.unwrap_err();
        assert!(matches!(error, StoreError::Incompatible(_)), "{error:?}");
        assert!(error.to_string().contains(reason), "{error}");
        let tables = "pg_tables WHERE schemaname = current_schema()";
        assert_eq!(scratch.count(tables).await, 1);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tables_of_version_1_are_taken_up() {
    let scratch = Scratch::new("version_1").await;
    let (schema, tables) = (&scratch.schema, include_str!("../fixtures/version-1.sql"));
    let create = format!("CREATE SCHEMA {schema};\n{tables}");
    scratch.run(&create).await;

    let store = scratch.builder().connect().await.unwrap();
    let thread = ThreadId::new("café").unwrap();
    assert!(store.is_leased(&thread).await.unwrap());
    let records = store.read(&thread, Key::MIN..=Key::MAX, 9).await.unwrap();
    let records = Vec::from_iter(records.into_iter().map(|record| (record.key, record.bytes)));
    let expected = [(Key::new(2, 3), vec![1]), (Key::new(1, 0), vec![0, 255])];
    assert_eq!(records, expected);
    contract::check(store).await;
}

/// On this runtime's one thread, all the writes are queued before the first is sent.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn writes_share_a_commit_but_not_a_failure() {
    let scratch = Scratch::new("shared").await;
    let store = scratch.builder().connect().await.unwrap();
    let poison = "ALTER TABLE graph_runtime_records ADD CONSTRAINT poison CHECK (bytes != '\\x1b')";
    scratch.run(poison).await;
    let write_at_once = async |numbers: std::ops::Range<u8>| {
        let mut writes = Vec::new();
        for n in numbers {
            writes.push(prepare_write(&store, &n.to_string(), &[b"sound", &[n]]).await);
        }
        let results = JoinSet::from_iter(writes).join_all().await;
        Vec::from_iter(results.into_iter().filter_map(Result::err))
    };

    assert!(write_at_once(0..20).await.is_empty());
    let commits = "(SELECT DISTINCT xmin::text FROM graph_runtime_records) AS commits";
    assert_eq!(scratch.count(commits).await, 1);

    let errors = write_at_once(20..40).await;
    assert!(matches!(&errors[..], [error] if error.to_string().contains("poison")));
    assert_eq!(scratch.count("graph_runtime_records").await, 2 * 39);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn deleting_one_pending_write_does_not_scan_the_others() {
    let scratch = Scratch::new("deletes").await;
    let store = scratch.builder().connect().await.unwrap();
    let lease = Lease::new(ThreadId::new("t").unwrap(), Duration::from_secs(600));
    store.acquire(&lease, Claim::IfFree).await.unwrap();
    // The index is made last, so that filling it does not count.
    let fill =
        "INSERT INTO graph_runtime_records SELECT 't', 1, n, '' FROM generate_series(1, 50000) n";
    let (unindex, index) = (
        "DROP CONSTRAINT graph_runtime_records_pkey",
        "ADD PRIMARY KEY (thread, checkpoint, entry)",
    );
    let alter = "ALTER TABLE graph_runtime_records";
    scratch
        .run(&format!("{alter} {unindex}; {fill}; {alter} {index}"))
        .await;
    for key in (1..=100).map(|entry| Key::new(1, entry)) {
        let (delete, put) = (vec![key..=key], Vec::new());
        store.write(&lease, Batch { delete, put }).await.unwrap();
    }
    // A session reports its statistics when it ends.
    drop(store);
    let ours = "WHERE relid = 'graph_runtime_records'::regclass";
    cluster::until(
        &scratch.admin,
        &format!("SELECT n_tup_del = 100 FROM pg_stat_user_tables {ours}"),
    )
    .await;
    let pages = format!("SELECT idx_blks_hit + idx_blks_read FROM pg_statio_user_tables {ours}");
    let pages: u32 = cluster::value(&scratch.admin, &pages)
        .await
        .parse()
        .unwrap();
    assert!(pages < 1000, "{pages} pages of the index");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_durability_overrides_the_databases_default() {
    let modes = [
        (Durability::Full, "off", "on"),
        (Durability::Full, "remote_apply", "remote_apply"),
        (Durability::Relaxed, "on", "off"),
    ];
    for (durability, default, expected) in modes {
        let scratch = Scratch::new(&format!("sync_{default}")).await;
        let url = var("GRAPH_POSTGRES_URL");
        let url = format!("{url}?options=-csynchronous_commit%3D{default}");
        let builder = PostgresStore::builder(url).schema(&scratch.schema);
        let store = builder.durability(durability).connect().await.unwrap();
        let spy = "ALTER TABLE graph_runtime_records
                   ADD sync text DEFAULT current_setting('synchronous_commit')";
        scratch.run(spy).await;
        prepare_write(&store, "t", &[b""]).await.await.unwrap();
        let matching = format!("graph_runtime_records WHERE sync = '{expected}'");
        assert_eq!(scratch.count(&matching).await, 1);
    }
}

/// The server lets this user in only over TLS, and its certificate names only 127.0.0.1.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_is_used_and_verified() {
    let url = var("GRAPH_POSTGRES_TLS_URL");
    let authority = fs::read(var("GRAPH_POSTGRES_CA")).unwrap();
    let trusting = |url: &str| PostgresStore::builder(url).root_certificates(authority.clone());
    let refusal = async |builder: PostgresBuilder| builder.connect().await.unwrap_err().to_string();

    let verified = trusting(&format!("{url}?sslmode=verify-full")).connect();
    contract::check(verified.await.unwrap()).await;
    PostgresStore::connect(&url).await.unwrap();

    let plain = refusal(PostgresStore::builder(format!("{url}?sslmode=disable"))).await;
    assert!(plain.contains("no encryption"), "{plain}");
    let unknown = refusal(PostgresStore::builder(format!("{url}?sslmode=require"))).await;
    assert!(unknown.contains("UnknownIssuer"), "{unknown}");
    let renamed = url.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1";
    let misnamed = refusal(trusting(&renamed)).await;
    assert!(misnamed.contains("not valid for name"), "{misnamed}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn bad_settings_are_named_without_the_password() {
    let url = var("GRAPH_POSTGRES_URL");
    let builder = |url: &str| PostgresStore::builder(url);
    let cases = [
        (builder(&url.replace("secret", "secret2")), "authentication"),
        (builder(&format!("{url}?colour=red")), "colour"),
        (builder(&format!("{url}_missing")), "does not exist"),
        (builder(&format!("{url}_latin1")), "need UTF8"),
        (builder(&url).schema("x".repeat(64)), "1 to 63 bytes"),
        (builder(&url).root_certificates("junk"), "no certificate"),
    ];
    for (builder, reason) in cases {
        let error = builder.clone().connect().await.unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
        assert!(!format!("{builder:?} {error:?}").contains("secret"));
    }
}

#[tokio::test]
async fn a_server_that_never_answers_is_unavailable() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let result = PostgresStore::connect(format!("postgres://me@{address}?connect_timeout=1")).await;
    assert!(
        matches!(result, Err(StoreError::Unavailable(_))),
        "{result:?}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lease_is_renewed_while_the_runtime_that_connected_is_blocked() {
    let scratch = Scratch::new("blocked").await;
    let store = scratch.builder().connect().await.unwrap();
    let lease = Lease::new(ThreadId::new("t").unwrap(), Duration::from_secs(600));
    store.acquire(&lease, Claim::IfFree).await.unwrap();
    let elsewhere = std::thread::spawn(move || {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let patience = Duration::from_secs(60);
        runtime.block_on(async { tokio::time::timeout(patience, store.renew(&lease)).await })
    });
    // Joining blocks the only thread of this test's runtime.
    elsewhere.join().unwrap().unwrap().unwrap();
}
