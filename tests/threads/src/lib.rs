//! The graphs that the tests share with the worker process.

#![allow(missing_docs)]

pub mod approvals;
pub mod desk;
pub mod fixture;
pub mod ledger;
pub mod talk;

use std::sync::Arc;

use graph_postgres::PostgresStore;
use graph_runtime::store::{Store, StoreError};
use graph_sqlite::SqliteStore;

pub type AnyStore = Arc<dyn Store>;

/// Opens the store at a PostgreSQL URL or a SQLite path.
pub async fn open(place: &str) -> Result<AnyStore, StoreError> {
    Ok(match place.starts_with("postgres://") {
        true => Arc::new(PostgresStore::connect(place).await?),
        false => Arc::new(SqliteStore::open(place).await?),
    })
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/stores.md")]
struct StoresPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/threads.md")]
struct ThreadsPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/upgrading.md")]
struct UpgradingPage;
