//! Spreading, pinning, exits, cancellation, and calls that are refused.

use std::future::pending;

use graph_runtime::{Phase, prelude::*, store::MemoryStore};
use graph_temporal::{Fleet, Worker};

use crate::crew::{Crew, Lab, cli};

pub fn graphs(worker: Worker, lab: &Lab) -> Worker {
    let lab = || lab.clone();
    worker
        .graph(Spread.with(lab()))
        .graph(Render.with(lab()))
        .graph(Hang.with(lab()))
        .graph(Sign)
        .graph(Empty.with(lab()))
}

#[derive(State, Clone, Default, Debug)]
struct Job {
    number: f64,
    #[reduce(append)]
    log: Vec<String>,
}

/// Finishes only once all eight have started, which takes the slots of both workers.
async fn meet(_: &Job, ctx: &Context<Lab>, item: u32) -> Result<Update![Job: log]> {
    ctx.deps().note("meet");
    ctx.deps().until("meet", 8).await;
    Ok(Job::update().log(vec![item.to_string()]))
}

graph! {
    Spread<Job, Lab> {
        nodes { meet }
        START -> for item in 0..8 => meet(item);
        meet -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_fan_out_runs_on_both_workers_at_once_and_applies_in_order() -> Result<()> {
    let mut crew = Crew::empty().await?;
    crew.hire("a", &[("SLOTS", "4")])?;
    crew.hire("b", &[("SLOTS", "4")])?;
    let job = crew
        .run(Spread)
        .invoke(Job::update())
        .await?
        .done()
        .unwrap();
    assert_eq!(job.log, ["0", "1", "2", "3", "4", "5", "6", "7"]);
    let mut workers = crew.lab.by("meet");
    workers.sort();
    assert_eq!(workers.concat(), "aaaabbbb");
    assert_eq!(crew.stored().await?, 0);
    Ok(())
}

async fn sign_log(_: &Job, ctx: &Context<Lab>) -> Result<Update![Job: log]> {
    ctx.deps().note(ctx.id().node().name());
    Ok(Job::update().log(vec![format!("{} on {}", ctx.id(), ctx.deps().name)]))
}

graph! {
    Render<Job, Lab> {
        nodes { plan = sign_log, draw = sign_log, caption = sign_log, upscale = sign_log }
        START -> plan -> [draw, caption] -> upscale -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn pinned_nodes_run_on_their_own_queue() -> Result<()> {
    let mut crew = Crew::empty().await?;
    let gpu = format!("{}-gpu", crew.queue);
    crew.hire("cpu", &[])?;
    crew.hire("gpu", &[("QUEUE", &gpu)])?;
    let run = crew
        .run(Render)
        .pin(Render::draw, &gpu)
        .pin(Render::upscale, &gpu);
    let job = run.invoke(Job::update()).await?.done().unwrap();
    assert_eq!(
        job.log,
        [
            "plan on cpu",
            "draw on gpu",
            "caption on cpu",
            "upscale on gpu"
        ]
    );

    let error = run
        .pin(Spread::meet, gpu)
        .invoke(Job::update())
        .await
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("`Spread::meet` is not a node of `Render`"),
        "{error}"
    );
    Ok(())
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Side {
    Negative(u128),
    Other,
}

async fn weigh(job: &Job) -> Result<(Update<Job>, bool)> {
    Ok((Job::update().log(vec!["nul \0".into()]), job.number < 0.0))
}

graph! {
    Sign<Job> -> Side {
        nodes { weigh }
        START -> weigh;
        weigh(negative) -> if negative { END(Side::Negative(u128::MAX)) } else { END(Side::Other) };
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn exits_and_values_that_json_would_lose_come_back_exactly() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Sign);
    run.invoke(Job::update().number(f64::NEG_INFINITY))
        .start()
        .await?;
    for outcome in [
        run.outcome().await?,
        run.outcome().await?,
        run.resume().await?,
    ] {
        let (job, side) = outcome.done().unwrap();
        assert_eq!(
            (job.number, side),
            (f64::NEG_INFINITY, Side::Negative(u128::MAX))
        );
        assert_eq!(job.log, ["nul \0"]);
    }
    let status = run.status().await?;
    assert_eq!((status.phase, status.step), (Phase::Done, 1));

    let (job, side) = run.invoke(Job::update()).await?.done().unwrap();
    assert_eq!(
        (job.log.len(), side),
        (1, Side::Other),
        "a new run starts from the default state"
    );
    Ok(())
}

struct NoteOnDrop<'a>(&'a Lab);

impl Drop for NoteOnDrop<'_> {
    fn drop(&mut self) {
        self.0.note("dropped");
    }
}

async fn hang(_: &Job, ctx: &Context<Lab>) -> Result<Update![Job: log]> {
    if ctx.deps().count("mended") == 0 {
        let _guard = NoteOnDrop(ctx.deps());
        ctx.deps().note("hanging");
        pending::<()>().await;
    }
    Ok(Job::update().log(vec!["hang".into()]))
}

graph! {
    Hang<Job, Lab> {
        nodes { quick = sign_log, hang }
        START -> [quick, hang] -> END;
    }
}

async fn start_hanging(crew: &Crew) -> Result<graph_temporal::RemoteRun<Job>> {
    let run = crew.run(Hang);
    run.invoke(Job::update()).start().await?;
    crew.lab.until("hanging", 1).await;
    while run.status().await?.next != ["hang"] {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    Ok(run)
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn cancellation_reaches_a_running_node_and_the_run_resumes() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = start_hanging(&crew).await?;
    assert_eq!(run.status().await?.phase, Phase::Running);
    assert_eq!(run.resume().await.unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(
        run.invoke(Job::update()).await.unwrap_err().kind(),
        ErrorKind::Unfinished
    );
    assert_eq!(
        run.delete().await.unwrap_err().kind(),
        ErrorKind::Unfinished
    );

    run.cancel().await?;
    assert_eq!(
        run.outcome().await.unwrap_err().kind(),
        ErrorKind::Cancelled
    );
    assert_eq!(crew.lab.count("dropped"), 1);
    assert_eq!(run.status().await?.phase, Phase::Stopped);

    crew.lab.note("mended");
    assert_eq!(run.resume().await?.done().unwrap().log.len(), 2);
    assert_eq!(crew.lab.count("quick"), 1);
    Ok(())
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_terminated_run_resumes() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = start_hanging(&crew).await?;
    cli(&["workflow", "terminate", "-w", run.id()]).await?;
    crew.lab.until("dropped", 1).await;
    assert_eq!(run.status().await?.phase, Phase::Stopped);

    crew.lab.note("mended");
    assert_eq!(run.resume().await?.done().unwrap().log.len(), 2);
    assert_eq!(crew.lab.count("quick"), 1);
    Ok(())
}

async fn idle(_: &Job) -> Result<()> {
    Ok(())
}

graph! { Unknown<Job> { nodes { idle } START -> idle -> END; } }

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn mistakes_get_errors_that_name_them() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Unknown);
    assert_eq!(run.status().await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(run.resume().await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(run.outcome().await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(run.cancel().await.unwrap_err().kind(), ErrorKind::NotFound);

    let fails = |error: graph_temporal::Error, text: &str| {
        assert!(error.to_string().contains(text), "{error}")
    };
    fails(
        run.invoke(Job::update()).await.unwrap_err(),
        "does not have the graph `Unknown`",
    );
    fails(
        crew.run(Sign).status().await.unwrap_err(),
        "is of `Unknown`, not `Sign`",
    );
    fails(crew.fleet.run(Sign, "").unwrap_err(), "1 to 512 bytes");
    let twice = crew.fleet.worker().graph(Sign).graph(Sign).run().await;
    fails(twice.unwrap_err(), "two graphs named `Sign`");

    let address = std::env::var("TEMPORAL_ADDRESS")?;
    let connect = async |url: &str| Fleet::connect(url, &crew.queue, MemoryStore::new()).await;
    fails(connect(&address).await.unwrap_err(), "must be a URL");
    let apart = connect(&format!("http://{address}"))
        .await?
        .run(Sign, &crew.queue)?;
    let large = Job::update().log(vec!["x".repeat(100_000)]);
    fails(apart.invoke(large).await.unwrap_err(), "use the same store");
    Ok(())
}

graph! {
    Empty<Job, Lab> {
        nodes { meet, after = sign_log }
        START -> for item in 0..0 => meet(item);
        meet -> after -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn an_empty_for_takes_its_step_and_its_edges() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Empty);
    assert_eq!(
        run.invoke(Job::update()).await?.done().unwrap().log.len(),
        1
    );
    assert_eq!((run.status().await?.step, crew.lab.count("meet")), (2, 0));
    Ok(())
}
