//! The workloads on PostgreSQL. They are apart from `ours`, whose memory is compared with programs that link
//! no PostgreSQL client and no TLS.

use std::env;

use graph_postgres::PostgresStore;

fn main() -> harness::Result<()> {
    harness::measure(async |trial| {
        let store = PostgresStore::connect(env::var("BENCH_POSTGRES_URL")?).await?;
        match trial.workload.as_str() {
            "postgres" => engines::threads(trial, &store).await,
            "postgres-once" => engines::fan_out_once(trial, &store).await,
            _ => trial.unknown(),
        }
    })
}
