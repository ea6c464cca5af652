//! Times a start and a page of each kind of search, among 1,000 threads and then among 1,000,000.
//!
//! It uses PostgreSQL if `GRAPH_POSTGRES_URL` is set, and SQLite otherwise. An argument replaces the million.

use std::time::{Duration, Instant};

use axum::{
    Router,
    body::{Body, to_bytes},
    http::Request,
};
use graph_postgres::PostgresStore;
use graph_runtime::prelude::*;
use graph_server::{Identity, Server, ServerBuilder};
use graph_sqlite::SqliteStore;
use serde_json::{Value, json};
use tower::ServiceExt;

const FEW: u64 = 1000;

#[derive(State, Clone, Default)]
struct Note {
    text: String,
}

async fn file(_: &Note) -> Result<()> {
    Ok(())
}

graph! { Notes<Note> { nodes { file } START -> file -> END; } }

enum Base {
    Sqlite(SqliteStore),
    Postgres(PostgresStore),
}

impl Base {
    fn server(&self) -> ServerBuilder {
        let server = match self {
            Self::Sqlite(store) => Server::sqlite(store.clone()),
            Self::Postgres(store) => Server::postgres(store.clone()),
        };
        let identify = |request: axum::http::request::Parts| async move {
            Ok(Identity::new(
                request.headers["x-owner"].to_str().unwrap_or_default(),
            ))
        };
        server
            .graph("common", Notes)
            .graph("rare", Notes)
            .identify(identify)
    }

    /// Adds rows directly, since the API would take an hour. A rare owner, graph or status is only among
    /// the oldest threads, where a scan would find it last.
    async fn fill(&self, from: u64, to: u64) -> Result<()> {
        let rare = |remainder, rare, common| {
            format!("CASE WHEN n < 60 AND n % 3 = {remainder} THEN '{rare}' ELSE '{common}' END")
        };
        let (owner, graph, status) = (
            rare(0, "small", "large"),
            rare(1, "rare", "common"),
            rare(2, "idle", "error"),
        );
        let json = r#"'{"id":{"owner":"' || owner || '","name":"' || n || '"},"graph":"' || graph || '","created_at":' || n || '000000,"updated_at":' || n || '000000,"metadata":{}}'"#;
        let insert = |body: String| {
            format!(
                "WITH RECURSIVE numbers (n) AS (SELECT CAST({from} AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < {to})
                 INSERT INTO graph_server_threads
                 SELECT 'graph-server/tenants/' || owner || '/' || n, 0, 0, 0, owner, graph, status, n * 1000000, n * 1000000, NULL, {body}
                 FROM (SELECT n, {owner} AS owner, {graph} AS graph, {status} AS status FROM numbers) AS threads"
            )
        };
        match self {
            Self::Sqlite(store) => {
                let sql = insert(format!("CAST(char(2) || {json} AS blob)"));
                graph_sqlite::__private::write(store, move |db| db.execute_batch(&sql)).await?;
            }
            Self::Postgres(store) => {
                let sql = insert(format!("convert_to(chr(2) || {json}, 'UTF8')"));
                graph_postgres::__private::Database::beside(store)?
                    .query("", &sql, Vec::new())
                    .await?;
            }
        }
        Ok(())
    }
}

async fn search(router: &Router, owner: &str, search: &Value) -> Result<usize> {
    let request = Request::post("/threads/search")
        .header("host", "localhost")
        .header("x-owner", owner);
    let response = router
        .clone()
        .oneshot(request.body(Body::from(search.to_string()))?)
        .await?;
    let page: Value = serde_json::from_slice(&to_bytes(response.into_body(), usize::MAX).await?)?;
    Ok(page.as_array().ok_or_else(|| page.to_string())?.len())
}
async fn median(mut work: impl AsyncFnMut() -> Result<usize>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..21 {
        let start = Instant::now();
        assert_eq!(work().await?, 10);
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}

async fn measure(base: &Base) -> Result<Vec<(String, Duration)>> {
    let start = async || search(&base.server().start().await?.router(), "large", &json!({})).await;
    let mut times = vec![(
        "a start and its first search".to_owned(),
        median(start).await?,
    )];
    let router = base.server().start().await?.router();
    for (owner, wanted) in [
        ("large", json!({})),
        ("small", json!({})),
        ("large", json!({ "metadata": { "graph_id": "rare" } })),
        (
            "large",
            json!({ "status": "idle", "sort_by": "updated_at" }),
        ),
        ("large", json!({ "created_before": "1970-01-01T00:10:00Z" })),
        ("large", json!({ "sort_by": "thread_id" })),
    ] {
        times.push((
            format!("{owner}: {wanted}"),
            median(async || search(&router, owner, &wanted).await).await?,
        ));
    }
    Ok(times)
}

#[tokio::main]
async fn main() -> Result<()> {
    let many = std::env::args()
        .find_map(|argument| argument.parse().ok())
        .unwrap_or(1_000_000);
    let folder = tempfile::tempdir()?;
    let base = match std::env::var("GRAPH_POSTGRES_URL") {
        Ok(url) => Base::Postgres(
            PostgresStore::builder(url)
                .pool_size(1)
                .schema(format!("catalog_{}", std::process::id()))
                .connect()
                .await?,
        ),
        Err(_) => Base::Sqlite(SqliteStore::open(folder.path().join("catalog.db")).await?),
    };
    search(&base.server().start().await?.router(), "large", &json!({})).await?;
    base.fill(1, FEW).await?;
    let few = measure(&base).await?;
    base.fill(FEW + 1, many).await?;
    for ((what, few), (_, many)) in few.into_iter().zip(measure(&base).await?) {
        println!(
            "{few:>9.2?} {many:>9.2?} {:>5.2} times  {what}",
            many.div_duration_f64(few)
        );
    }
    Ok(())
}
