//! The store behind a real PgBouncer, and across the promotion of a real standby.

use std::time::Duration;

use graph_postgres::PostgresStore;
use graph_runtime::store::{
    Batch, Claim, Durability, Key, Lease, Store, StoreError, ThreadId, contract,
};
use tokio_postgres::Client;

use crate::{
    cluster::{Cluster, client, until, url, value},
    prepare_write,
};

async fn write(store: &PostgresStore, thread: &str) {
    prepare_write(store, thread, &[b"kept"])
        .await
        .await
        .unwrap();
}

async fn count(store: &PostgresStore, thread: &str) -> Result<usize, StoreError> {
    let thread = ThreadId::new(thread)?;
    Ok(store.read(&thread, Key::MIN..=Key::MAX, 9).await?.len())
}

fn lease(thread: &str) -> Lease {
    Lease::new(ThreadId::new(thread).unwrap(), Duration::from_secs(600))
}

/// All that a client can leave behind in a session.
async fn session(client: &Client) -> String {
    let sql =
        "SELECT (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings)
                   || (SELECT count(*) FROM pg_prepared_statements)
                   || (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')";
    value(client, sql).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn pgbouncer_passes_the_contract_and_its_other_clients_notice_nothing() {
    let cluster = Cluster::new();
    let server = cluster.primary("a");
    // With one session, the other client is sure to get the one that the store used.
    for (sessions, durability) in [(1, Durability::Relaxed), (3, Durability::Full)] {
        let pooler = cluster.pgbouncer(server, sessions).await;
        let other = client(pooler).await;
        let before = session(&other).await;
        let builder = PostgresStore::builder(url(&[pooler])).durability(durability);
        contract::check(builder.connect().await.unwrap()).await;
        assert_eq!(session(&other).await, before);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn the_settings_hold_on_either_route_and_only_a_direct_one_prepares() {
    let cluster = Cluster::new();
    let server = cluster.primary("a");
    let admin = client(server).await;
    let defaults = "ALTER USER postgres SET synchronous_commit = off;
                    ALTER USER postgres SET default_transaction_isolation = serializable";
    admin.batch_execute(defaults).await.unwrap();
    let pooler = cluster.pgbouncer(server, 1).await;
    // Another program has left statements behind, under the names that our driver would choose.
    let litter = String::from_iter((0..3000).map(|n| format!("PREPARE s{n} AS SELECT;")));
    client(pooler).await.batch_execute(&litter).await.unwrap();

    PostgresStore::connect(url(&[pooler])).await.unwrap();
    let spy = "CREATE FUNCTION spy() RETURNS text RETURN concat_ws(', ',
                   current_setting('synchronous_commit'), current_setting('transaction_isolation'),
                   current_setting('enable_seqscan'),
                   EXISTS (SELECT FROM pg_prepared_statements WHERE NOT from_sql));
               ALTER TABLE graph_runtime_records ADD seen text DEFAULT spy()";
    admin.batch_execute(spy).await.unwrap();
    for (port, is_prepared) in [(server, 't'), (pooler, 'f')] {
        for (durability, sync) in [(Durability::Full, "on"), (Durability::Relaxed, "off")] {
            let builder = PostgresStore::builder(url(&[port])).durability(durability);
            let thread = format!("{port}-{sync}");
            write(&builder.connect().await.unwrap(), &thread).await;
            let seen = format!("SELECT seen FROM graph_runtime_records WHERE thread = '{thread}'");
            let expected = format!("{sync}, read committed, off, {is_prepared}");
            assert_eq!(value(&admin, &seen).await, expected);
        }
    }

    // A failed commit is reported, and leaves the connection fit for the next.
    let store = PostgresStore::connect(url(&[pooler])).await.unwrap();
    let late = "ALTER TABLE graph_runtime_records ADD n serial;
                CREATE UNIQUE INDEX ON graph_runtime_records (n);
                ALTER TABLE graph_runtime_records
                ADD parent int DEFAULT 1 REFERENCES graph_runtime_records (n) INITIALLY DEFERRED;
                ALTER TABLE graph_runtime_records ALTER parent SET DEFAULT -1";
    admin.batch_execute(late).await.unwrap();
    let refused = prepare_write(&store, "late", &[b""]).await.await;
    assert!(refused.unwrap_err().to_string().contains("foreign key"));
    let mend = "ALTER TABLE graph_runtime_records DROP parent";
    admin.batch_execute(mend).await.unwrap();
    write(&store, "next").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn the_store_follows_a_promotion() {
    let cluster = Cluster::new();
    let old = cluster.primary("old");
    let new = cluster.standby("new", old);
    let (before_old, before_new) = (
        cluster.pgbouncer(old, 3).await,
        cluster.pgbouncer(new, 3).await,
    );
    let connect = async |ports: &[u16]| PostgresStore::connect(url(ports)).await.unwrap();
    let mut stores = Vec::new();
    for ports in [[old, new], [new, old], [before_old, before_new]] {
        let (store, thread) = (connect(&ports).await, format!("{ports:?}"));
        contract::check(store.clone()).await;
        write(&store, &thread).await;
        let held = lease(&format!("held by {thread}"));
        store.acquire(&held, Claim::IfFree).await.unwrap();
        stores.push((store, thread, held));
    }
    let only_old = connect(&[old]).await;

    cluster.switch_over("old", "new", new);
    client(before_old).await;
    // From here on the former primary falls behind, so a store that still read from it would be caught.
    value(&client(old).await, "SELECT pg_wal_replay_pause()").await;
    write(&connect(&[new]).await, "after").await;

    for (store, thread, held) in stores {
        assert_eq!(count(&store, "after").await.unwrap(), 1);
        assert_eq!(count(&store, &thread).await.unwrap(), 1);
        let stale = store.write(&held, Batch::default()).await;
        assert!(matches!(stale, Err(StoreError::LeaseLost)), "{stale:?}");
        contract::check(store).await;
    }
    let stranded = count(&only_old, "after").await;
    assert!(
        matches!(stranded, Err(StoreError::Unavailable(_))),
        "{stranded:?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_store_reads_from_a_read_only_server_until_there_is_a_primary() {
    let cluster = Cluster::new();
    let old = cluster.primary("old");
    write(&PostgresStore::connect(url(&[old])).await.unwrap(), "early").await;
    let new = cluster.standby("new", old);
    let fenced_out = PostgresStore::connect(url(&[old, new])).await.unwrap();
    write(&fenced_out, "before the fence").await;

    // An operator fences the old primary, which keeps its connections.
    let admin = client(old).await;
    value(
        &admin,
        "ALTER SYSTEM SET default_transaction_read_only = on",
    )
    .await;
    value(&admin, "SELECT pg_reload_conf()").await;
    until(
        &admin,
        "SELECT current_setting('transaction_read_only') = 'on'",
    )
    .await;
    let started_meanwhile = PostgresStore::connect(url(&[new, old])).await.unwrap();
    assert_eq!(count(&started_meanwhile, "early").await.unwrap(), 1);
    let refused = started_meanwhile.acquire(&lease("t"), Claim::IfFree).await;
    assert!(
        matches!(refused, Err(StoreError::Unavailable(_))),
        "{refused:?}"
    );

    cluster.run("pg_ctl -D new promote");
    contract::check(fenced_out).await;
    contract::check(started_meanwhile).await;
}
