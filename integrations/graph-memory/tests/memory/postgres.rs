//! What is particular to PostgreSQL.

use std::{
    process::Command,
    sync::atomic::{AtomicU32, Ordering::SeqCst},
};

use graph_memory::{Memory, Search};
use graph_postgres::PostgresStore;
use tokio::task::JoinSet;

use crate::{ANN, ask, assert_fails, contract::Counting, keys, tell, var};

/// A schema that no other test uses, with a name that needs quoting.
fn new_schema() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!(
        "Memory $$'{} {}",
        std::process::id(),
        COUNT.fetch_add(1, SeqCst)
    )
}

async fn store(variable: &str, schema: &str) -> PostgresStore {
    let builder = PostgresStore::builder(var(variable)).schema(schema);
    builder.connect().await.unwrap()
}

/// An empty memory at the URL in this variable.
pub async fn open(variable: &str) -> Memory {
    let store = store(variable, &new_schema()).await;
    Memory::postgres(&store).await.unwrap()
}

pub fn psql(variable: &str, sql: &str) -> String {
    let mut psql = Command::new(var("GRAPH_POSTGRES_PROGRAMS") + "/psql");
    let output = psql.args([&var(variable), "-XAtc", sql]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn many_create_the_tables_at_once_and_refuse_a_newer_format() {
    let schema = new_schema();
    let store = store("GRAPH_POSTGRES_URL", &schema).await;
    let mut tasks = JoinSet::new();
    for store in vec![store.clone(); 6] {
        tasks.spawn(async move { Memory::postgres(&store).await.unwrap() });
    }
    let memories = tasks.join_all().await;
    tell(&memories[0], &[("drink", "tea")]).await;
    assert_eq!(ask(&memories[5], "tea").await, ["drink"]);

    let upgrade = format!("UPDATE \"{schema}\".graph_memory_format SET format = 2");
    psql("GRAPH_POSTGRES_URL", &upgrade);
    assert_fails(Memory::postgres(&store).await, "format 2");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn over_tls_and_without_pgvector_only_meaning_fails() {
    let authority = std::fs::read(var("GRAPH_POSTGRES_CA")).unwrap();
    let builder = PostgresStore::builder(var("GRAPH_POSTGRES_TLS_URL") + "?sslmode=verify-full");
    let store = builder.root_certificates(authority).connect().await;
    let memory = Memory::postgres(&store.unwrap()).await.unwrap();
    let memory = memory.with_embedder(Counting::of(&["tea"]));
    tell(&memory, &[("drink", "tea")]).await;
    assert_eq!(
        keys(&memory, Search::under(ANN).words("tea")).await,
        ["drink"]
    );
    let by_meaning = memory.search(Search::under(ANN).query("tea")).await;
    assert_fails(by_meaning, "CREATE EXTENSION vector");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_administrator_gets_pgvector_installed() {
    let memory = open("GRAPH_POSTGRES_ADMIN_URL").await;
    let memory = memory.with_embedder(Counting::of(&["tea"]));
    tell(&memory, &[("drink", "tea")]).await;
    assert_eq!(ask(&memory, "teapot").await, ["drink"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_left_in_a_poolers_sessions() {
    let memory = open("GRAPH_PGBOUNCER_URL").await;
    tell(&memory, &[("drink", "tea")]).await;
    assert_eq!(ask(&memory, "tea").await, ["drink"]);
    let left = "SELECT (SELECT count(*) FROM pg_prepared_statements) + count(*) FROM pg_settings
                WHERE source = 'session' AND name <> 'application_name'";
    for _ in 0..4 {
        assert_eq!(psql("GRAPH_PGBOUNCER_URL", left), "0");
    }
}
