//! The statements. Each call is a single one, so no lock is ever held while waiting for a client.

use std::ops::RangeInclusive;

use graph_runtime::store::{Durability, Key};
use tokio_postgres::types::Type;

/// Every statement here is meant to walk a primary key. These settings hold the planner to that,
/// with one plan for each statement, even when that plan is made while the tables are empty.
const PLANNER: [&str; 6] = [
    "plan_cache_mode = force_generic_plan",
    "enable_seqscan = off",
    "enable_bitmapscan = off",
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "jit = off",
];

/// Overrides the database's defaults, for the session or, if `is_local`, for one transaction.
fn settings(durability: Durability, is_local: bool) -> String {
    let set = if is_local { "SET LOCAL" } else { "SET" };
    let planner = PLANNER.map(|setting| format!("{set} {setting};")).concat();
    match durability {
        Durability::Relaxed => format!("{planner} {set} synchronous_commit = off;"),
        // The other levels all wait for the disk, and differ in what they ask of standbys.
        _ => format!(
            "{planner} SELECT set_config('synchronous_commit', 'on', {is_local})
             WHERE current_setting('synchronous_commit') = 'off';"
        ),
    }
}

/// Sets up a session that no other client will use.
pub(crate) fn set_up_session(durability: Durability) -> String {
    "SET default_transaction_isolation = 'read committed';".to_owned()
        + &settings(durability, false)
}

/// The timeout frees the locks of a client that stalls between a statement and its `COMMIT`.
pub(crate) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
                                SET LOCAL idle_in_transaction_session_timeout = '10s';";

/// Begins a transaction behind a pooler, with settings that end when it does.
pub(crate) fn begin_pooled(durability: Durability, needs_primary: bool) -> String {
    let mut begin = BEGIN.to_owned();
    if needs_primary {
        // The server behind a pooler can become a standby while our connection stays open. Asking
        // for a transaction id fails there, so that not even a read goes through.
        begin += "SELECT txid_current() WHERE pg_is_in_recovery();";
    }
    begin + &settings(durability, true)
}

/// A statement, with the types of its parameters so that it can be sent without being prepared.
pub(crate) struct Statement {
    pub text: String,
    pub types: Vec<Type>,
    /// `SET LOCAL` commands for this statement alone. The store's own statements have none.
    pub settings: String,
}

pub(crate) struct Statements {
    /// The schema that holds the tables, quoted for SQL.
    pub schema: String,
    pub acquire: Statement,
    pub renew: Statement,
    pub release: Statement,
    pub is_leased: Statement,
    pub read: Statement,
    pub list: Statement,
    /// Puts records for many threads, and returns the positions of the writers whose leases held.
    pub put: Statement,
    /// Does the same as `put`, and deletes ranges of records too.
    pub delete_and_put: Statement,
}

impl Statements {
    /// `schema` is already quoted.
    pub(crate) fn new(schema: &str) -> Self {
        let leases = format!("{schema}.graph_runtime_leases");
        let records = format!("{schema}.graph_runtime_records");
        let expiry = "clock_timestamp() + make_interval(secs => $3)";
        // The row locks make a take-over wait for this commit, or this statement see the take-over.
        let put = format!(
            "WITH held AS (
                 SELECT writer, thread
                 FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS claim (name, owner, writer),
                 LATERAL (SELECT thread FROM {leases}
                          WHERE thread = name AND owner = claim.owner FOR SHARE) AS lease
             ), put AS (
                 INSERT INTO {records}
                 SELECT thread, checkpoint, entry, bytes
                 FROM unnest($3::bigint[], $4::bigint[], $5::bigint[], $6::bytea[])
                      AS put (writer, checkpoint, entry, bytes)
                 JOIN held USING (writer)
                 ON CONFLICT (thread, checkpoint, entry) DO UPDATE SET bytes = excluded.bytes
             )"
        );
        // The parts of a statement run in no set order, so this one spares what the other replaces.
        // A comparison of rows scans to the end of a checkpoint, so a range within one has its own scan.
        let delete = format!(
            "DELETE FROM {records} WHERE ctid = ANY (ARRAY(
                 SELECT doomed.ctid
                 FROM unnest($7::bigint[], $8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[])
                      AS keys (writer, a, b, c, d)
                 JOIN held USING (writer),
                 LATERAL (SELECT ctid, checkpoint, entry FROM {records}
                          WHERE a = c AND thread = held.thread AND checkpoint = a
                            AND entry BETWEEN b AND d
                          UNION ALL
                          SELECT ctid, checkpoint, entry FROM {records}
                          WHERE a < c AND thread = held.thread AND checkpoint BETWEEN a AND c
                            AND (checkpoint, entry) BETWEEN (a, b) AND (c, d) OFFSET 0) AS doomed
                 WHERE (writer, checkpoint, entry) NOT IN (SELECT * FROM unnest($3, $4, $5))))"
        );
        let statement = |types: &[Type], text| Statement {
            text,
            types: types.to_vec(),
            settings: String::new(),
        };
        let mut put_types = vec![Type::TEXT_ARRAY];
        put_types.extend([Type::INT8_ARRAY; 4]);
        put_types.push(Type::BYTEA_ARRAY);
        let delete_types = [&put_types[..], &[Type::INT8_ARRAY; 5]].concat();
        Self {
            schema: schema.to_owned(),
            acquire: statement(
                &[Type::TEXT, Type::INT8, Type::FLOAT8, Type::BOOL],
                format!(
                    "INSERT INTO {leases} AS lease VALUES ($1, $2, {expiry})
                 ON CONFLICT (thread) DO UPDATE SET owner = $2, expires = {expiry}
                 WHERE $4 OR lease.owner = $2 OR lease.expires <= clock_timestamp()
                 RETURNING true"
                ),
            ),
            renew: statement(
                &[Type::TEXT, Type::INT8, Type::FLOAT8],
                format!(
                    "UPDATE {leases} SET expires = {expiry} WHERE thread = $1 AND owner = $2
                 RETURNING true"
                ),
            ),
            release: statement(
                &[Type::TEXT, Type::INT8],
                format!("DELETE FROM {leases} WHERE thread = $1 AND owner = $2"),
            ),
            is_leased: statement(
                &[Type::TEXT],
                format!("SELECT FROM {leases} WHERE thread = $1 AND expires > clock_timestamp()"),
            ),
            // A comparison of rows does not end an index scan; the plain one on `checkpoint` does.
            read: statement(
                &[
                    Type::TEXT,
                    Type::INT8,
                    Type::INT8,
                    Type::INT8,
                    Type::INT8,
                    Type::INT8,
                ],
                format!(
                    "SELECT checkpoint, entry, bytes FROM {records}
                 WHERE thread = $1 AND checkpoint BETWEEN $2 AND $4
                   AND (checkpoint, entry) BETWEEN ($2, $3) AND ($4, $5)
                 ORDER BY checkpoint DESC, entry DESC LIMIT $6"
                ),
            ),
            // Hops from each thread to the next, so the cost does not grow with their histories.
            list: statement(
                &[Type::TEXT, Type::TEXT, Type::INT8],
                format!(
                    "WITH RECURSIVE found (name) AS (
                     SELECT min(thread) FROM {records} WHERE thread >= $1 AND thread > $2
                     UNION ALL
                     SELECT (SELECT min(thread) FROM {records} WHERE thread > name)
                     FROM found WHERE starts_with(name, $1)
                 )
                 SELECT name FROM found WHERE starts_with(name, $1) LIMIT $3"
                ),
            ),
            put: statement(&put_types, format!("{put} SELECT writer FROM held")),
            delete_and_put: statement(
                &delete_types,
                format!("{put}, gone AS ({delete}) SELECT writer FROM held"),
            ),
        }
    }
}

/// A number as PostgreSQL holds it. Only limits and the ends of ranges can be too large.
pub(crate) fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(crate) fn bounds(keys: &RangeInclusive<Key>) -> [i64; 4] {
    let (low, high) = (keys.start(), keys.end());
    [low.checkpoint, low.entry, high.checkpoint, high.entry].map(bigint)
}
