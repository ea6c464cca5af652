//! The tables, and the extension that a search by meaning needs.

use graph_postgres::__private::Database;
use graph_runtime::store::StoreError;

use super::column;
use crate::backend::{Result, sql::check_format};

/// Processes take the advisory lock, "GrRtMemo", in turn as they start.
const LOCK: &str = "SELECT pg_advisory_xact_lock(x'477252744d656d6f'::bigint);";

/// `json` is text, since `jsonb` refuses a NUL and rewrites numbers. Vectors are plain arrays, so that
/// the table needs no extension. With `fastupdate`, each search would read all recent documents' terms.
const TABLES: &str = "
    DO $$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_tables
                       WHERE schemaname = current_schema() AND tablename = 'graph_memory_format') THEN
            CREATE TABLE graph_memory_format (format bigint PRIMARY KEY);
            INSERT INTO graph_memory_format VALUES (1);
            CREATE TABLE graph_memory_documents (
                address bytea PRIMARY KEY,
                created bigint NOT NULL,
                updated bigint NOT NULL,
                expires bigint NOT NULL,
                ttl bigint,
                terms text NOT NULL,
                space text,
                vector real[],
                text text NOT NULL,
                json text NOT NULL,
                fields jsonb NOT NULL
            );
            CREATE INDEX graph_memory_expiry ON graph_memory_documents (expires) WHERE ttl IS NOT NULL;
            CREATE INDEX graph_memory_terms ON graph_memory_documents
                USING gin (array_to_tsvector(string_to_array(terms, ' '))) WITH (fastupdate = off);
        END IF;
    END $$";

pub(super) async fn prepare(db: &Database) -> Result<()> {
    db.query(LOCK, TABLES, Vec::new()).await?;
    let format = "SELECT coalesce(max(format), 0) FROM graph_memory_format";
    let rows = db.query("", format, Vec::new()).await?;
    check_format(rows.first().map_or(Ok(0), |row| column(row, 0))?)
}

/// The schema that holds pgvector, quoted for SQL. It installs the extension if need be.
pub(super) async fn pgvector(db: &Database) -> Result<String> {
    let look_up =
        "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'";
    loop {
        if let Some(row) = db.query("", look_up, Vec::new()).await?.first() {
            return column(row, 0);
        }
        let install = db.query(LOCK, "CREATE EXTENSION IF NOT EXISTS vector", Vec::new());
        install.await.map_err(|error| match error {
            StoreError::Other(cause) => {
                let advice = "a search by meaning needs pgvector, so have an administrator run \
                              `CREATE EXTENSION vector` in this database";
                StoreError::Other(format!("{advice}: {cause}").into())
            }
            error => error,
        })?;
    }
}
