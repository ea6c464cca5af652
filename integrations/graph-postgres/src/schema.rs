//! The tables: whose they are, and bringing them up to date.

use graph_runtime::store::StoreError;
use tokio_postgres::{Client, IsolationLevel, Transaction, error::SqlState, types::Type};

use crate::error::OrStoreError;

/// `graph_runtime_version` counts how many of these have run. Add to the end; never edit one.
///
/// Leases are unlogged, so they cost no sync, and a crash or failover of the server ends them all.
/// An owner whose last writes the server lost therefore cannot go on and leave a gap in its thread.
const MIGRATIONS: &[&str] = &[r#"
    CREATE TABLE graph_runtime_version (schema_version integer PRIMARY KEY);
    CREATE UNLOGGED TABLE graph_runtime_leases (
        thread text COLLATE "C" PRIMARY KEY,
        owner bigint NOT NULL,
        expires timestamptz NOT NULL
    );
    CREATE TABLE graph_runtime_records (
        thread text COLLATE "C",
        checkpoint bigint,
        entry bigint,
        bytes bytea NOT NULL,
        PRIMARY KEY (thread, checkpoint, entry)
    );
"#];

/// The advisory lock that processes take in turn as they start: "GrRtSchm".
const LOCK: i64 = 0x4772_5274_5363_686d;

/// Leaves the tables at the current version, and returns the schema's name, quoted for SQL.
///
/// All of this is one transaction with no prepared statement, so it works behind a pooler too.
pub(crate) async fn prepare(client: &mut Client, name: Option<&str>) -> Result<String, StoreError> {
    // A stricter level would hide the tables that another process made while we waited for the lock.
    let db = client
        .build_transaction()
        .isolation_level(IsolationLevel::ReadCommitted);
    let db = db.start().await.or_store_error()?;
    // The timeout frees the lock if this process stalls while it has it.
    let lock = format!(
        "SET LOCAL idle_in_transaction_session_timeout = '60s'; SELECT pg_advisory_xact_lock({LOCK})"
    );
    db.batch_execute(&lock).await.or_store_error()?;
    let schema = enter(&db, name).await?;

    let version = version(&db, &schema).await?;
    let known = MIGRATIONS.len();
    let Some(missing) = MIGRATIONS.get(version..) else {
        return Err(incompatible(format!(
            "the tables in {schema} have version {version}, and this graph-postgres knows only up \
             to {known}; upgrade it"
        )));
    };
    if !missing.is_empty() {
        let steps = missing.concat();
        let script = format!("{steps} INSERT INTO graph_runtime_version VALUES ({known})");
        let migrated = db.batch_execute(&script).await;
        migrated.map_err(|error| blame_foreign_tables(error, &schema))?;
    }
    db.commit().await.or_store_error()?;
    Ok(schema)
}

/// Makes the schema exist, and be the transaction's search path.
async fn enter(db: &Transaction<'_>, name: Option<&str>) -> Result<String, StoreError> {
    if name.is_some_and(|name| name.is_empty() || name.len() > 63 || name.contains('\0')) {
        let text = "a schema's name must have 1 to 63 bytes, and no NUL";
        return Err(StoreError::Other(text.into()));
    }
    // Existing tables come before `current_schema()`, which changes whenever someone creates a
    // schema that is earlier on the search path.
    let look_up = "
        WITH existing AS (
            SELECT schemaname
            FROM unnest(current_schemas(false)) WITH ORDINALITY AS path (schemaname, position)
            JOIN pg_tables USING (schemaname)
            WHERE tablename = 'graph_runtime_version' ORDER BY position LIMIT 1
        )
        SELECT quote_ident(name), EXISTS (SELECT FROM pg_namespace WHERE nspname = name),
               current_setting('server_encoding')
        FROM coalesce($1, (TABLE existing), current_schema(), 'public') AS name";
    let row = db
        .query_typed_one(look_up, &[(&name, Type::TEXT)])
        .await
        .or_store_error()?;
    let (schema, exists, encoding): (String, bool, &str) = (row.get(0), row.get(1), row.get(2));
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        return Err(incompatible(format!(
            "the database's encoding is {encoding}, and thread ids need UTF8"
        )));
    }
    // `IF NOT EXISTS` would need the right to create schemas even when there is nothing to do.
    if !exists {
        let create = format!("CREATE SCHEMA {schema}");
        db.batch_execute(&create).await.or_store_error()?;
    }
    let enter = format!("SET LOCAL search_path = {schema}");
    db.batch_execute(&enter).await.or_store_error()?;
    Ok(schema)
}

async fn version(db: &Transaction<'_>, schema: &str) -> Result<usize, StoreError> {
    let look_up = "SELECT FROM pg_tables
                   WHERE quote_ident(schemaname) = $1 AND tablename = 'graph_runtime_version'";
    let table = db
        .query_typed_opt(look_up, &[(&schema, Type::TEXT)])
        .await
        .or_store_error()?;
    if table.is_none() {
        return Ok(0);
    }
    let latest = "SELECT max(schema_version) FROM graph_runtime_version";
    let row = db.query_typed_one(latest, &[]).await;
    let row = row.map_err(|error| blame_foreign_tables(error, schema))?;
    let version = row.try_get(0).ok().and_then(|n: i32| n.try_into().ok());
    version.ok_or_else(|| foreign(schema))
}

fn blame_foreign_tables(error: tokio_postgres::Error, schema: &str) -> StoreError {
    match error.code() {
        Some(&SqlState::DUPLICATE_TABLE | &SqlState::UNDEFINED_COLUMN) => foreign(schema),
        _ => crate::error::Failure::from(error).into(),
    }
}

fn foreign(schema: &str) -> StoreError {
    incompatible(format!(
        "{schema} has `graph_runtime_*` tables that graph-postgres did not make; use another schema"
    ))
}

fn incompatible(text: String) -> StoreError {
    StoreError::Incompatible(text.into())
}
