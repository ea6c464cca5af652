//! A process that takes work from one task queue.

use std::{collections::HashMap, fmt, future::pending, pin::pin, time::Duration};

use graph_runtime::{Durable, ErrorKind, Graph, driver::Driver};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::{
    Runtime, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};

use crate::{
    Error, Fleet, activities::Activities, limits::HEARTBEAT, work::HostedGraph, workflow::GraphRun,
};

const BUILD_ID: &str = concat!("graph-temporal-", env!("CARGO_PKG_VERSION"));
const DEFAULT_SLOTS: usize = 100;

/// A worker that has not started yet, from [`Fleet::worker`]. Give it its graphs, then run it.
///
/// All workers of one task queue need the same graphs.
#[must_use = "a worker does nothing until it is run"]
pub struct Worker {
    fleet: Fleet,
    graphs: Vec<Driver>,
    slots: usize,
    drain: Duration,
}

impl Fleet {
    /// A worker for this task queue.
    pub fn worker(&self) -> Worker {
        Worker {
            fleet: self.clone(),
            graphs: Vec::new(),
            slots: DEFAULT_SLOTS,
            drain: Duration::from_secs(20),
        }
    }
}

impl Worker {
    /// Adds a graph, with its deps. Runs find it by its name. Its subgraphs need no call of their own.
    pub fn graph(mut self, graph: impl Graph + Durable) -> Self {
        self.graphs.push(Driver::new(graph));
        self
    }

    /// How many tasks the worker runs at once: from 1 to a million, and 100 by default.
    pub fn slots(mut self, tasks: usize) -> Self {
        self.slots = tasks.clamp(1, 1_000_000);
        self
    }

    /// How long running tasks may take to finish once the worker is told to stop. Then they are dropped, and
    /// run again on another worker. The default is 20 seconds.
    pub fn drain(mut self, period: Duration) -> Self {
        self.drain = period;
        self
    }

    /// Works until the process ends. Temporal's worker is not `Send`, so await this in `main`, or
    /// on a thread of its own.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::DuplicateKey`] if two of its graphs have one name, or else if Temporal's worker
    /// fails for good. An outage of the server is waited out.
    pub async fn run(self) -> Result<(), Error> {
        self.run_until(pending::<()>()).await
    }

    /// Like [`run`](Self::run), but once `stop` finishes it takes no more work, and returns when its
    /// tasks have ended.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub async fn run_until(self, stop: impl Future) -> Result<(), Error> {
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::temporal)?;
        let client = self.fleet.client.clone();
        let worker = temporalio_sdk::Worker::new(&runtime, client, self.options()?);
        let mut worker = worker.map_err(Error::temporal)?;
        let shut_down = worker.shutdown_handle();
        let mut working = pin!(worker.run());
        let ended = tokio::select! {
            ended = &mut working => ended,
            _ = stop => {
                shut_down();
                working.await
            }
        };
        ended.map_err(Error::temporal)
    }

    fn options(self) -> Result<WorkerOptions, Error> {
        let mut graphs = HashMap::new();
        for driver in self.graphs {
            let name = driver.topology().name();
            if graphs.insert(name, HostedGraph::new(driver)).is_some() {
                let message = format!("the worker has two graphs named `{name}`");
                return Err(Error::new(ErrorKind::DuplicateKey, message));
            }
        }
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(self.slots))
            .workflow_task_slot_supplier(slots(DEFAULT_SLOTS))
            .local_activity_task_slot_supplier(slots(DEFAULT_SLOTS))
            .nexus_task_slot_supplier(slots(DEFAULT_SLOTS));
        let Fleet { queue, store, .. } = self.fleet;
        let options = WorkerOptions::new(queue)
            // The default would hash the whole executable, though only this crate's code is replayed.
            .deployment_options(WorkerDeploymentOptions::from_build_id(BUILD_ID.to_owned()))
            .tuner(tuner.build())
            .graceful_shutdown_period(self.drain)
            .max_heartbeat_throttle_interval(2 * HEARTBEAT)
            .register_activities(Activities { store, graphs })
            .register_workflow::<GraphRun>();
        Ok(options.map_err(Error::temporal)?.build())
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("queue", &self.fleet.queue)
            .field("graphs", &self.graphs)
            .finish_non_exhaustive()
    }
}
