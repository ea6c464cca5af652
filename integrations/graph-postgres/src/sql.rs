//! The statements. Each call is a single one, so no lock is ever held while waiting for a client.

use std::sync::Arc;

use graph_runtime::store::Durability;

/// Sets up a new connection, whatever the database's defaults are.
///
/// Every statement here is meant to walk a primary key. The planner's settings hold it to that,
/// with one plan for each statement, even when that plan is made while the tables are empty.
pub(crate) fn session(durability: Durability) -> String {
    let commit = match durability {
        Durability::Relaxed => "SET synchronous_commit = off",
        // The other levels all wait for the disk, and differ in what they ask of standbys.
        _ => {
            "SELECT set_config('synchronous_commit', 'on', false)
             WHERE current_setting('synchronous_commit') = 'off'"
        }
    };
    format!(
        "SET default_transaction_isolation = 'read committed';
         SET plan_cache_mode = force_generic_plan;
         SET enable_seqscan = off; SET enable_bitmapscan = off;
         SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;
         {commit}"
    )
}

#[derive(Clone)]
pub(crate) struct Statements {
    pub(crate) acquire: Arc<str>,
    pub(crate) renew: Arc<str>,
    pub(crate) release: Arc<str>,
    pub(crate) is_leased: Arc<str>,
    pub(crate) read: Arc<str>,
    pub(crate) list: Arc<str>,
    /// Puts for many threads. Returns the positions of the writers whose leases held.
    pub(crate) put: Arc<str>,
    /// The same, with deletions.
    pub(crate) delete_and_put: Arc<str>,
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
        let delete = format!(
            "DELETE FROM {records} WHERE ctid = ANY (ARRAY(
                 SELECT doomed.ctid
                 FROM unnest($7::bigint[], $8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[])
                      AS keys (writer, a, b, c, d)
                 JOIN held USING (writer),
                 LATERAL (SELECT ctid, checkpoint, entry FROM {records}
                          WHERE thread = held.thread AND checkpoint BETWEEN a AND c
                            AND (checkpoint, entry) BETWEEN (a, b) AND (c, d) OFFSET 0) AS doomed
                 WHERE (writer, checkpoint, entry) NOT IN (SELECT * FROM unnest($3, $4, $5))))"
        );
        Self {
            acquire: format!(
                "INSERT INTO {leases} AS lease VALUES ($1, $2, {expiry})
                 ON CONFLICT (thread) DO UPDATE SET owner = $2, expires = {expiry}
                 WHERE $4 OR lease.owner = $2 OR lease.expires <= clock_timestamp()
                 RETURNING true"
            )
            .into(),
            renew: format!(
                "UPDATE {leases} SET expires = {expiry} WHERE thread = $1 AND owner = $2
                 RETURNING true"
            )
            .into(),
            release: format!("DELETE FROM {leases} WHERE thread = $1 AND owner = $2").into(),
            is_leased: format!(
                "SELECT FROM {leases} WHERE thread = $1 AND expires > clock_timestamp()"
            )
            .into(),
            // A comparison of rows does not end an index scan; the plain one on `checkpoint` does.
            read: format!(
                "SELECT checkpoint, entry, bytes FROM {records}
                 WHERE thread = $1 AND checkpoint BETWEEN $2 AND $4
                   AND (checkpoint, entry) BETWEEN ($2, $3) AND ($4, $5)
                 ORDER BY checkpoint DESC, entry DESC LIMIT $6"
            )
            .into(),
            // Hops from each thread to the next, so the cost does not grow with their histories.
            list: format!(
                "WITH RECURSIVE found (name) AS (
                     SELECT min(thread) FROM {records} WHERE thread >= $1 AND thread > $2
                     UNION ALL
                     SELECT (SELECT min(thread) FROM {records} WHERE thread > name)
                     FROM found WHERE starts_with(name, $1)
                 )
                 SELECT name FROM found WHERE starts_with(name, $1) LIMIT $3"
            )
            .into(),
            put: format!("{put} SELECT writer FROM held").into(),
            delete_and_put: format!("{put}, gone AS ({delete}) SELECT writer FROM held").into(),
        }
    }
}
