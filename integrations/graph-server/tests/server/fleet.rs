//! Three server processes on one PostgreSQL, which are killed at random while the database restarts.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{body::Body, http::Request};
use futures_util::{StreamExt, stream};
use graph_postgres::PostgresStore;
use graph_runtime::prelude::*;
use graph_server::Server;
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use serde_json::{Value, json};
use tokio::time::sleep;

const THREADS: usize = 2000;
const RUNS_EACH: usize = 5;
const CLIENTS: usize = 200;
const STRIKES: usize = 12;

#[derive(State, Clone, Default)]
struct Ledger {
    run: String,
    /// Whether the run waits to be cancelled.
    stalls: bool,
    #[reduce(append)]
    log: Vec<String>,
}

async fn enter(ledger: &Ledger, ctx: &Context) -> Result<Update![Ledger: log]> {
    let node = ctx.id().node().name();
    if ledger.stalls && node == "second" {
        std::future::pending::<()>().await;
    }
    ctx.emit(node).await;
    Ok(Ledger::update().log(vec![format!("{} {node}", ledger.run)]))
}

graph! { Bookkeeper<Ledger> { nodes { first = enter, second = enter } START -> first -> second -> END; } }

/// Not a test: the test below starts this program again with this name, as its servers.
#[tokio::test]
#[ignore = "it is the main function of a server process"]
async fn server_process() -> Result<()> {
    let store = PostgresStore::builder(std::env::var("GRAPH_POSTGRES_URL")?)
        .schema(std::env::var("SCHEMA")?);
    let server = Server::postgres(store.pool_size(4).connect().await?)
        .graph("ledger", Bookkeeper)
        .listen(0)
        .await?;
    println!("\nhttp://{}", server.address());
    // It ends with its parent, which holds the other end of its input.
    let orphaned = tokio::task::spawn_blocking(|| std::io::stdin().lines().count());
    tokio::select! {
        served = server.serve() => Ok(served?),
        _ = orphaned => std::process::exit(0),
    }
}

struct Process {
    child: Child,
    url: String,
}

impl Process {
    fn start() -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([
            "fleet::server_process",
            "--exact",
            "--ignored",
            "--nocapture",
        ]);
        command.env("SCHEMA", format!("fleet_{}", std::process::id()));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let url = lines
            .find_map(|line| line.ok().filter(|line| line.starts_with("http://")))
            .unwrap();
        Self { child, url }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[derive(Clone)]
struct Fleet {
    processes: Arc<Mutex<[Process; 3]>>,
    http: Client<HttpConnector, Body>,
}

impl Fleet {
    /// Sends a request to any server. Gives the status and as much of the body as came, and whether that is all.
    async fn send(
        &self,
        method: &str,
        path: &str,
        after: &str,
        body: &Value,
    ) -> (u16, String, bool) {
        let url = self.processes.lock().unwrap()[fastrand::usize(..3)]
            .url
            .clone();
        let request = Request::builder()
            .method(method)
            .uri(url + path)
            .header("last-event-id", after);
        let (mut status, mut text, mut is_whole) = (503, String::new(), true);
        if let Ok(response) = self
            .http
            .request(request.body(body.to_string().into()).unwrap())
            .await
        {
            status = response.status().as_u16();
            let mut chunks = Body::new(response.into_body()).into_data_stream();
            while is_whole && let Some(chunk) = chunks.next().await {
                is_whole = chunk.is_ok();
                text += &String::from_utf8_lossy(&chunk.unwrap_or_default());
            }
        }
        if status == 503 {
            sleep(Duration::from_millis(200)).await;
        }
        (status, text, is_whole && status != 503)
    }

    /// The response, unless a server or the database went away.
    async fn attempt(&self, method: &str, path: &str, body: &Value) -> Option<(u16, Value)> {
        let (status, text, is_whole) = self.send(method, path, "-1", body).await;
        is_whole.then(|| (status, serde_json::from_str(&text).unwrap_or_default()))
    }

    async fn insist(&self, method: &str, path: &str) -> (u16, Value) {
        loop {
            if let Some(answer) = self.attempt(method, path, &json!({})).await {
                return answer;
            }
        }
    }

    /// Follows a run from server to server, and gives each different event that it got.
    async fn follow(&self, run: &str) -> BTreeSet<String> {
        let (mut last, mut seen) = ("-1".to_owned(), BTreeSet::new());
        while !seen.contains("end null") {
            let (status, text, _) = self
                .send("GET", &format!("{run}/stream"), &last, &json!({}))
                .await;
            assert!(matches!(status, 200 | 503), "{status} {text}");
            for frame in text
                .split_inclusive("\n\n")
                .filter(|frame| frame.ends_with("\n\n"))
            {
                let field = |name| frame.lines().find_map(|line| line.strip_prefix(name));
                last = field("id: ").map_or(last, String::from);
                if let Some((event, data)) = field("event: ")
                    .zip(field("data: "))
                    .filter(|(event, _)| *event != "metadata")
                {
                    seen.insert(format!("{event} {data}"));
                }
            }
        }
        seen
    }

    /// Sends a run until one is acknowledged. Each try has a name of its own, since it may have been stored.
    async fn start(&self, thread: &str, number: usize, stalls: bool) -> (String, String) {
        for attempt in 0.. {
            let name = format!("{number}.{attempt}");
            let order = json!({
                "assistant_id": "ledger", "input": { "run": name, "stalls": stalls }, "if_not_exists": "create",
                "multitask_strategy": "enqueue", "stream_mode": ["updates", "custom"], "metadata": { "name": name },
            });
            match self
                .attempt("POST", &format!("{thread}/runs"), &order)
                .await
            {
                Some((200, run)) => {
                    return (
                        name,
                        format!("{thread}/runs/{}", run["run_id"].as_str().unwrap()),
                    );
                }
                Some((status, problem)) => assert_eq!(status, 409, "{problem}"),
                None => {}
            }
            self.cancel_all_named(thread, &name).await;
        }
        unreachable!()
    }

    async fn cancel_all_named(&self, thread: &str, name: &str) {
        let (_, runs) = self
            .insist("GET", &format!("{thread}/runs?limit=100"))
            .await;
        for run in runs
            .as_array()
            .into_iter()
            .flatten()
            .filter(|run| run["metadata"]["name"] == name)
        {
            self.insist(
                "POST",
                &format!("{thread}/runs/{}/cancel", run["run_id"].as_str().unwrap()),
            )
            .await;
        }
    }

    /// Queues a thread's runs, cancels one in some threads, follows one, and checks what became of them.
    async fn work(&self, number: usize) {
        let thread = format!("/threads/{number}");
        let mut runs: Vec<((String, String), bool)> = Vec::new();
        for place in 0..RUNS_EACH {
            let is_cancelled = number.is_multiple_of(4) && place == number % RUNS_EACH;
            runs.push((self.start(&thread, place, is_cancelled).await, is_cancelled));
        }
        for ((_, run), _) in runs.iter().filter(|(_, is_cancelled)| *is_cancelled) {
            // A 409 says that an earlier try has ended it. A cancel that was lost would stall the thread for ever.
            assert!(matches!(
                self.insist("POST", &format!("{run}/cancel")).await.0,
                202 | 409
            ));
        }
        let ((name, run), _) = runs
            .iter()
            .rfind(|(_, is_cancelled)| !is_cancelled)
            .unwrap();
        let step = |node: &str| {
            [
                format!("custom \"{node}\""),
                format!(
                    "updates {}",
                    json!({ node: { "log": [format!("{name} {node}")] } })
                ),
            ]
        };
        let expected = BTreeSet::from_iter(
            step("first")
                .into_iter()
                .chain(step("second"))
                .chain(["end null".into()]),
        );
        assert_eq!(self.follow(run).await, expected, "{run}");

        self.insist("GET", &format!("{}/join", runs[RUNS_EACH - 1].0.1))
            .await;
        let (_, state) = self.insist("GET", &format!("{thread}/state")).await;
        let (_, listed) = self
            .insist("GET", &format!("{thread}/runs?limit=100"))
            .await;
        let mut log: Vec<String> = serde_json::from_value(state["values"]["log"].clone()).unwrap();
        let mut expected = Vec::new();
        for ((name, _), is_cancelled) in &runs {
            let named = listed
                .as_array()
                .unwrap()
                .iter()
                .filter(|run| run["metadata"]["name"] == **name);
            let status = if *is_cancelled {
                "interrupted"
            } else {
                "success"
            };
            assert_eq!(
                Vec::from_iter(named.map(|run| &run["status"])),
                [status],
                "{thread}: {listed}"
            );
            if !is_cancelled {
                expected.extend(["first", "second"].map(|node| format!("{name} {node}")));
            }
        }
        let is_counted = |line: &String| {
            runs.iter().any(|((name, _), is_cancelled)| {
                !is_cancelled && line.starts_with(&format!("{name} "))
            })
        };
        log.retain(is_counted);
        assert_eq!(log, expected, "{thread}");
    }

    /// Kills a server and starts another, and every fourth time crashes the database too.
    fn strike(&self, count: usize) {
        let replacement = Process::start();
        self.processes.lock().unwrap()[fastrand::usize(..3)] = replacement;
        if count % 4 == 2 {
            let control = std::env::var("GRAPH_POSTGRES_CTL").unwrap() + " restart -m immediate";
            assert!(
                Command::new("sh")
                    .args(["-c", &control])
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, which it restarts"]
async fn every_run_ends_once_while_servers_are_killed() {
    fastrand::seed(20);
    let fleet = Fleet {
        processes: Arc::new(Mutex::new([(); 3].map(|()| Process::start()))),
        http: Client::builder(TokioExecutor::new()).build_http(),
    };
    let (fleet, (progress, mut done)) = (&fleet, tokio::sync::watch::channel(0_usize));
    let working = stream::iter(0..THREADS).for_each_concurrent(CLIENTS, async |number| {
        tokio::time::timeout(Duration::from_secs(600), fleet.work(number))
            .await
            .expect("a thread is stuck");
        progress.send_modify(|done| *done += 1);
    });
    // The strikes go by the work done, so that a slow machine gets as many as a fast one.
    let striking = async {
        for strike in 0..STRIKES {
            done.wait_for(|done| *done > strike * THREADS / (STRIKES + 1))
                .await
                .unwrap();
            let fleet = fleet.clone();
            tokio::task::spawn_blocking(move || fleet.strike(strike))
                .await
                .unwrap();
        }
    };
    tokio::join!(working, striking);
}
