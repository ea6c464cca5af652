//! Run it with `bench.sh`, which starts the servers.
//!
//! 1. The time per step of a loop, against a workflow that is written by hand.
//! 2. The throughput of a fan-out of waiting tasks, on 1, 2 and 4 worker processes with few slots.

use std::{
    env,
    process::Stdio,
    time::{Duration, Instant},
};

use graph_postgres::PostgresStore;
use graph_runtime::prelude::*;
use graph_temporal::Fleet;
use temporalio_client::{Client, ClientOptions, ConnectionOptions, Url, WorkflowStartOptions};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, Runtime, Worker, WorkerOptions, WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
};
use tokio::process::{Child, Command};

const STEPS: u32 = 100;
const ROUNDS: usize = 5;
const SLOTS: usize = 4;
const TASKS: u32 = 64;
/// Long enough that slots are the limit, and not the cores that the server and workers share.
const WAIT: Duration = Duration::from_secs(2);

#[derive(State, Clone, Default)]
struct Count {
    goal: u32,
    #[reduce(add)]
    count: u32,
}

async fn tick(_: &Count) -> Result<Update<Count>> {
    Ok(Count::update().count(1))
}

async fn wait(_: &Count, _: &Context, _: u32) -> Result<Update![Count: count]> {
    tokio::time::sleep(WAIT).await;
    Ok(Count::update().count(1))
}

graph! {
    Loop<Count> {
        nodes { tick }
        START -> tick -> if state.count < state.goal { tick } else { END };
    }
}

graph! {
    Fan<Count> {
        nodes { wait }
        START -> for item in 0..state.goal => wait(item);
        wait -> END;
    }
}

struct Ticks;

#[activities]
impl Ticks {
    #[activity]
    async fn tick(_: ActivityContext, count: u32) -> Result<u32, ActivityError> {
        Ok(count + 1)
    }
}

#[workflow]
#[derive(Default)]
struct ByHand;

#[workflow_methods]
impl ByHand {
    #[run]
    async fn run(ctx: &mut WorkflowContext<Self>, goal: u32) -> WorkflowResult<u32> {
        let mut count = 0;
        while count < goal {
            let options = ActivityOptions::start_to_close_timeout(Duration::from_secs(60));
            count = ctx.execute_activity(Ticks::tick, count, options).await?;
        }
        Ok(count)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let url = Url::parse(&format!("http://{}", env::var("TEMPORAL_ADDRESS")?))?;
    let options = ClientOptions::new("default").build();
    let client = Client::connect(ConnectionOptions::new(url).build(), options).await?;
    let store = PostgresStore::connect(env::var("GRAPH_POSTGRES_URL")?).await?;
    let fleet = Fleet::new(client.clone(), "graph", store);
    match env::var("WORKER_FOR").as_deref() {
        Ok("by-hand") => {
            let options = WorkerOptions::new("by-hand").register_activities(Ticks);
            let options = options.register_workflow::<ByHand>()?.build();
            let runtime = Runtime::from_current_tokio(Default::default())?;
            Worker::new(&runtime, client, options)?.run().await?;
        }
        Ok(queue) => {
            let worker = fleet.on_queue(queue).worker().slots(SLOTS);
            worker.graph(Loop).graph(Fan).run().await?;
        }
        Err(_) => {
            time_per_step(&client, &fleet).await?;
            throughput(&fleet).await?;
        }
    }
    Ok(())
}

fn worker(queue: &str) -> Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command.env("WORKER_FOR", queue).stdout(Stdio::null());
    Ok(command.kill_on_drop(true).spawn()?)
}

/// How long a run takes, from the call that starts it until its result has been read.
async fn time<G>(fleet: &Fleet, graph: G, id: String, goal: u32) -> Result<Duration>
where
    G: graph_runtime::Durable<State = Count, Output = Count>,
{
    let began = Instant::now();
    let outcome = fleet
        .run(graph, id)?
        .invoke(Count::update().goal(goal))
        .await?;
    assert_eq!(outcome.done().map(|end| end.count), Some(goal));
    Ok(began.elapsed())
}

async fn time_by_hand(client: &Client, id: String) -> Result<Duration> {
    let began = Instant::now();
    let options = WorkflowStartOptions::new("by-hand", id).build();
    let run = client.start_workflow(ByHand::run, STEPS, options).await?;
    assert_eq!(run.get_result(Default::default()).await?, STEPS);
    Ok(began.elapsed())
}

async fn time_per_step(client: &Client, fleet: &Fleet) -> Result<()> {
    let _workers = (worker("by-hand")?, worker("graph")?);
    let (mut by_hand, mut graph) = (Vec::new(), Vec::new());
    for round in 0..=ROUNDS {
        by_hand.push(time_by_hand(client, format!("by-hand-{round}")).await?);
        graph.push(time(fleet, Loop, format!("loop-{round}"), STEPS).await?);
    }
    // The first round waits for the workers to start.
    let [by_hand, graph] = [by_hand, graph].map(|mut rounds| {
        rounds[1..].sort();
        rounds[1 + ROUNDS / 2] / STEPS
    });
    println!("time per step, median of {ROUNDS} runs of {STEPS} steps");
    println!("  by hand  {by_hand:>8.2?}");
    println!(
        "  graph    {graph:>8.2?}  {:.2} times",
        graph.div_duration_f64(by_hand)
    );
    Ok(())
}

async fn throughput(fleet: &Fleet) -> Result<()> {
    println!("{TASKS} tasks that each wait {WAIT:?}, with {SLOTS} slots on each worker");
    let mut alone = None;
    for count in [1, 2, 4] {
        let queue = format!("fan-{count}");
        let _workers = (0..count)
            .map(|_| worker(&queue))
            .collect::<Result<Vec<_>>>()?;
        let fleet = fleet.on_queue(&queue);
        time(
            &fleet,
            Fan,
            format!("{queue}-warm-up"),
            2 * count * SLOTS as u32,
        )
        .await?;
        let took = time(&fleet, Fan, queue, TASKS).await?;
        let rate = f64::from(TASKS) / took.as_secs_f64();
        let gain = rate / *alone.get_or_insert(rate);
        println!("  {count} workers  {rate:>5.1} tasks/s  {gain:.2} times");
    }
    Ok(())
}
