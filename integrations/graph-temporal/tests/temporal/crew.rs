//! Worker processes on a task queue of their own, and a ledger that their nodes write to.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use graph_postgres::PostgresStore;
use graph_runtime::{Durable, Result, store::Store};
use graph_temporal::{Fleet, RemoteRun, Worker};
use tempfile::TempDir;
use temporalio_client::{Client, ClientOptions, ConnectionOptions, Url, WorkflowExecutionInfo};
use temporalio_common::protos::temporal::api::history::v1::{History, history_event::Attributes};
use tokio::process::{Child, Command};

/// Only a broken test waits this long.
const PATIENCE: Duration = Duration::from_secs(240);

/// The nodes' deps: a file of lines that every process of a test can add to and wait for.
#[derive(Clone)]
pub struct Lab {
    ledger: PathBuf,
    /// The worker's name.
    pub name: String,
}

impl Lab {
    pub fn note(&self, event: &str) {
        let mut ledger = File::options()
            .append(true)
            .create(true)
            .open(&self.ledger)
            .unwrap();
        ledger
            .write_all(format!("{event}\t{}\n", self.name).as_bytes())
            .unwrap();
    }

    /// Each event so far, with the worker that noted it.
    pub fn events(&self) -> Vec<(String, String)> {
        let ledger = fs::read_to_string(&self.ledger).unwrap_or_default();
        let lines = ledger
            .split_inclusive('\n')
            .filter_map(|line| line.strip_suffix('\n')?.split_once('\t'));
        lines
            .map(|(event, worker)| (event.to_owned(), worker.to_owned()))
            .collect()
    }

    /// The worker of each time that `event` happened.
    pub fn by(&self, event: &str) -> Vec<String> {
        let events = self
            .events()
            .into_iter()
            .filter(|(noted, _)| noted == event);
        events.map(|(_, worker)| worker).collect()
    }

    pub fn count(&self, event: &str) -> usize {
        self.by(event).len()
    }

    pub async fn until(&self, event: &str, times: usize) {
        let polling = async {
            while self.count(event) < times {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let waited = tokio::time::timeout(PATIENCE, polling).await;
        waited.unwrap_or_else(|_| {
            panic!(
                "`{event}` did not happen {times} times: {:?}",
                self.events()
            )
        });
    }
}

/// One test's workers. Dropping it kills them.
pub struct Crew {
    pub fleet: Fleet,
    pub lab: Lab,
    pub queue: String,
    store: PostgresStore,
    workers: Vec<(String, Child)>,
    _folder: TempDir,
}

pub async fn connect(queue: &str) -> Result<(Fleet, PostgresStore)> {
    let store = PostgresStore::builder(env::var("GRAPH_POSTGRES_URL")?)
        .pool_size(3)
        .connect()
        .await?;
    let plain = format!("http://{}", env::var("TEMPORAL_ADDRESS")?);
    let url = env::var("TEMPORAL_URL").unwrap_or(plain);
    Ok((Fleet::connect(&url, queue, store.clone()).await?, store))
}

impl Crew {
    /// The workers `a` and `b`.
    pub async fn of_two() -> Result<Self> {
        let mut crew = Self::empty().await?;
        crew.hire("a", &[])?;
        crew.hire("b", &[])?;
        Ok(crew)
    }

    pub async fn empty() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let queue = uuid::Uuid::new_v4().to_string();
        let (fleet, store) = connect(&queue).await?;
        let lab = Lab {
            ledger: folder.path().join("ledger"),
            name: "test".into(),
        };
        Ok(Self {
            fleet,
            lab,
            queue,
            store,
            workers: Vec::new(),
            _folder: folder,
        })
    }

    /// Starts a worker. `settings` may give it another `QUEUE` or `TEMPORAL_URL`, or a number of `SLOTS`.
    pub fn hire(&mut self, name: &str, settings: &[(&str, &str)]) -> Result<()> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["--ignored", "--exact", "worker_process"]);
        command
            .env("NAME", name)
            .env("LEDGER", &self.lab.ledger)
            .env("QUEUE", &self.queue);
        command
            .envs(settings.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        self.workers
            .push((name.to_owned(), command.kill_on_drop(true).spawn()?));
        Ok(())
    }

    fn take(&mut self, name: &str) -> Child {
        let place = self.workers.iter().position(|(hired, _)| hired == name);
        self.workers
            .remove(place.expect("there is no such worker"))
            .1
    }

    /// With SIGKILL.
    pub async fn kill(&mut self, name: &str) -> Result<()> {
        Ok(self.take(name).kill().await?)
    }

    /// Tells a worker to stop, by closing its input, and waits until it has.
    pub async fn dismiss(&mut self, name: &str) -> Result<()> {
        assert!(self.take(name).wait().await?.success());
        Ok(())
    }

    /// The run that has the task queue's name.
    pub fn run<G: Durable>(&self, graph: G) -> RemoteRun<G::State, G::Output> {
        self.fleet.run(graph, &self.queue).unwrap()
    }

    /// How many threads that run has in the store.
    pub async fn stored(&self) -> Result<usize> {
        let prefix = format!("temporal/7:default/{}:{}/", self.queue.len(), self.queue);
        Ok(self.store.list(&prefix, None, 10_000).await?.len())
    }

    /// The workers that noted `event`.
    pub fn workers_at(&self, event: &str) -> BTreeSet<String> {
        self.lab.by(event).into_iter().collect()
    }
}

/// Runs the `temporal` program, and gives its output.
pub async fn cli(arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new("temporal").args(arguments).output().await?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(output.stdout)
}

/// The history of each execution that a run has continued through, newest first.
pub async fn histories(id: &str) -> Result<Vec<History>> {
    let url = Url::parse(&format!("http://{}", env::var("TEMPORAL_ADDRESS")?))?;
    let options = ClientOptions::new("default").build();
    let client = Client::connect(ConnectionOptions::new(url).build(), options).await?;
    let (mut histories, mut execution) = (Vec::new(), None);
    loop {
        let info = WorkflowExecutionInfo::builder()
            .namespace("default")
            .workflow_id(id);
        let handle = info
            .maybe_run_id(execution)
            .build()
            .bind_untyped(client.clone());
        let events = handle
            .fetch_history(Default::default())
            .into_events()
            .await?;
        execution = match &events[0].attributes {
            Some(Attributes::WorkflowExecutionStartedEventAttributes(started)) => {
                Some(started.continued_execution_run_id.clone()).filter(|id| !id.is_empty())
            }
            _ => None,
        };
        histories.push(History { events });
        if execution.is_none() {
            return Ok(histories);
        }
    }
}

/// A worker process's life.
pub async fn work(add_graphs: impl Fn(Worker, &Lab) -> Worker) -> Result<()> {
    let lab = Lab {
        ledger: env::var("LEDGER")?.into(),
        name: env::var("NAME")?,
    };
    let (fleet, _) = connect(&env::var("QUEUE")?).await?;
    let slots = env::var("SLOTS").map_or(Ok(100), |slots| slots.parse())?;
    let worker = fleet.worker().slots(slots).drain(Duration::from_secs(1));
    let input_closed = tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink()));
    Ok(add_graphs(worker, &lab).run_until(input_closed).await?)
}
