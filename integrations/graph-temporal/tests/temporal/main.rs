//! Graphs on a real Temporal server and PostgreSQL, which `test.sh` starts.

mod answers;
mod basics;
mod conformance;
mod crashes;
mod crew;
mod driver;
mod format;
mod limits;
mod operations;
mod pauses;
mod policies;
mod timers;

use graph_runtime::Result;

/// Not a test: the other tests start this program again with this name, as their workers.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "it is the main function of a worker process"]
async fn worker_process() -> Result<()> {
    crew::work(|worker, lab| {
        let modules = [
            answers::graphs,
            basics::graphs,
            conformance::graphs,
            crashes::graphs,
            format::graphs,
            limits::graphs,
            operations::graphs,
            pauses::graphs,
            policies::graphs,
            timers::graphs,
        ];
        modules.iter().fold(worker, |worker, add| add(worker, lab))
    })
    .await
}
