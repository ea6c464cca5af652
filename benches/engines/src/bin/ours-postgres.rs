//! The `postgres` workload. It is apart from `ours`, whose memory is compared with programs that link
//! no PostgreSQL client and no TLS.

use std::env;

use graph_postgres::PostgresStore;

fn main() -> harness::Result<()> {
    harness::measure(async |trial| {
        let store = PostgresStore::connect(env::var("BENCH_POSTGRES_URL")?).await?;
        engines::threads(trial, &store).await
    })
}
