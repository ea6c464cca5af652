#!/usr/bin/env bash
# A build can hold only one libsqlite3-sys. A program that has sqlx too must still build and run,
# on the newest rusqlite that sqlx allows and on the oldest that graph-sqlite accepts. The oldest has
# the WAL-reset bug, so this also runs the contract with the guard against it.
source "$(dirname "$0")/../lib.sh"

root=$PWD
export CARGO_TARGET_DIR=$TARGET
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir src
cat >Cargo.toml <<TOML
[package]
name = "beside-sqlx"
edition = "2024"

[dependencies]
graph-runtime = { path = "$root/graph-runtime", features = ["contract"] }
graph-sqlite = { path = "$root/integrations/graph-sqlite" }
sqlx = { version = "0.9", default-features = false, features = ["sqlite-bundled", "runtime-tokio"] }
tokio = { version = "1", features = ["macros", "rt"] }

[profile.dev]
debug = false
TOML
cat >src/main.rs <<'RUST'
use sqlx::Connection;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), graph_runtime::BoxError> {
    let mut theirs = sqlx::SqliteConnection::connect("sqlite::memory:").await?;
    let version: String = sqlx::query_scalar("SELECT sqlite_version()").fetch_one(&mut theirs).await?;
    let store = graph_sqlite::SqliteStore::open("threads.db").await?;
    graph_runtime::store::contract::check(store.clone()).await;
    let copy = format!("copy-{}.db", std::process::id());
    store.backup(&copy).await?;
    graph_runtime::store::contract::check(graph_sqlite::SqliteStore::open(copy).await?).await;
    println!("the contract holds beside sqlx, on SQLite {version}");
    Ok(())
}
RUST

cargo run -q
echo '[dependencies.rusqlite]
version = "0.32"' >>Cargo.toml
rm Cargo.lock
cargo run -q
