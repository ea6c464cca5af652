//! Retries, timeouts, fallbacks, concurrency and failures mean what they do in memory.

use std::{future::pending, time::Duration};

use graph_runtime::{Phase, prelude::*};
use graph_temporal::Worker;

use crate::crew::{Crew, Lab};

pub fn graphs(worker: Worker, lab: &Lab) -> Worker {
    let lab = || lab.clone();
    let worker = worker.graph(Sturdy.with(lab())).graph(Narrow.with(lab()));
    worker
        .graph(Brittle.with(lab()))
        .graph(Wayward.with(lab()))
        .graph(Teams)
}

#[derive(State, Clone, Default, Debug)]
struct Job {
    #[reduce(append)]
    log: Vec<String>,
}

fn log(line: impl ToString) -> Result<Update![Job: log]> {
    Ok(Job::update().log(vec![line.to_string()]))
}

async fn flaky(_: &Job, ctx: &Context<Lab>) -> Result<Update![Job: log]> {
    match ctx.attempt() {
        3 => log("attempt 3"),
        _ => Err("not yet".into()),
    }
}

async fn stuck(_: &Job, ctx: &Context<Lab>) -> Result<Update![Job: log]> {
    ctx.deps().note("stuck");
    pending().await
}

async fn excuse(_: &Job, _: &Context<Lab>, error: RunError) -> Result<Update![Job: log]> {
    log(format!("{:?}", error.kind()))
}

graph! {
    Sturdy<Job, Lab> {
        nodes {
            #[retry(3)] flaky,
            #[retry(2)] #[timeout(50ms)] #[on_error(excuse)] stuck,
        }
        START -> [flaky, stuck] -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn retries_timeouts_and_fallbacks() -> Result<()> {
    let crew = Crew::of_two().await?;
    let job = crew
        .run(Sturdy)
        .invoke(Job::update())
        .await?
        .done()
        .unwrap();
    assert_eq!(job.log, ["attempt 3", "NodeTimeout"]);
    assert_eq!(crew.lab.count("stuck"), 2);
    Ok(())
}

async fn visit(_: &Job, ctx: &Context<Lab>, item: usize) -> Result<Update![Job: log]> {
    ctx.deps().note("in");
    ctx.deps().until("in", item / 3 * 3 + 3).await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    ctx.deps().note("out");
    log(item)
}

graph! {
    Narrow<Job, Lab> {
        nodes { #[concurrency(3)] visit }
        START -> for item in 0..12 => visit(item);
        visit -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn concurrency_is_limited_across_workers() -> Result<()> {
    let crew = Crew::of_two().await?;
    let job = crew
        .run(Narrow)
        .invoke(Job::update())
        .await?
        .done()
        .unwrap();
    assert_eq!(job.log.len(), 12);
    let inside = crew.lab.events().into_iter().scan(0, |inside, (event, _)| {
        *inside += if event == "in" { 1 } else { -1 };
        Some(*inside)
    });
    assert_eq!(inside.max(), Some(3));
    Ok(())
}

async fn fetch(_: &Job, ctx: &Context<Lab>, item: u8) -> Result<Update![Job: log]> {
    ctx.deps().note(&format!("fetch {item}"));
    if item == 1 && ctx.deps().count("mended") == 0 {
        return Err(format!("no route{}", "!".repeat(3_000_000)).into());
    }
    log(item)
}

graph! {
    Brittle<Job, Lab> {
        nodes { #[retry(2)] #[concurrency(1)] fetch }
        START -> for item in 0..3 => fetch(item);
        fetch -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_failure_names_its_node_and_a_resume_repeats_only_that_task() -> Result<()> {
    let crew = Crew::of_two().await?;
    let fetches = || [0, 1, 2].map(|item| crew.lab.count(&format!("fetch {item}")));
    let run = crew.run(Brittle);
    let error = run.invoke(Job::update()).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.node(), error.step()),
        (ErrorKind::Node, Some("fetch"), Some(1))
    );
    assert!(
        error
            .to_string()
            .starts_with("step 1, node `fetch[1]`: no route!"),
        "{error}"
    );
    assert_eq!(fetches(), [1, 2, 0]);
    let status = run.status().await?;
    assert_eq!(
        (status.phase, status.error),
        (Phase::Failed, Some(error.to_string()))
    );

    crew.lab.note("mended");
    assert_eq!(run.resume().await?.done().unwrap().log, ["0", "1", "2"]);
    assert_eq!(fetches(), [1, 3, 1]);
    Ok(())
}

async fn lap(_: &Job, ctx: &Context<Lab>) -> Result<Update![Job: log]> {
    ctx.deps().note("lap");
    log(ctx.step())
}

fn goes_on(job: &Job, lab: &Lab) -> bool {
    assert!(lab.count("mended") > 0, "lost the way");
    job.log.len() < 5
}

graph! {
    Wayward<Job, Lab> {
        nodes { lap }
        START -> lap -> if goes_on(state, deps) { lap } else { END };
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_run_goes_on_from_a_broken_route_and_from_its_step_limit() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Wayward).step_limit(3);
    let error = run.invoke(Job::update()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert!(error.to_string().contains("lost the way"), "{error}");

    crew.lab.note("mended");
    assert_eq!(run.resume().await.unwrap_err().kind(), ErrorKind::StepLimit);
    assert_eq!(run.status().await?.step, 3);
    assert_eq!(
        run.resume().await?.done().unwrap().log,
        ["1", "2", "3", "4", "5"]
    );
    assert_eq!(crew.lab.count("lap"), 5);

    let exact = crew
        .run(Wayward)
        .step_limit(5)
        .invoke(Job::update())
        .await?;
    assert!(exact.done().is_some());
    Ok(())
}

#[derive(State, Clone, Default)]
struct Number {
    value: u32,
}

async fn double(number: &Number) -> Result<Update<Number>> {
    Ok(Number::update().value(number.value * 2))
}

graph! { Quadruple<Number> { nodes { double, again = double } START -> double -> again -> END; } }

async fn caller(_: &Job, ctx: &Context) -> Result<Update![Job: log]> {
    log(ctx
        .call("inner", Quadruple, Number { value: 10 })
        .await?
        .value)
}

graph! {
    Teams<Job> {
        nodes {
            mapped = Quadruple.map(|_: &Job| Number { value: 1 }, |end: Number| Job::update().log(vec![end.value.to_string()])),
            caller,
        }
        START -> mapped -> caller -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn mapped_and_called_subgraphs() -> Result<()> {
    let crew = Crew::of_two().await?;
    assert_eq!(
        crew.run(Teams)
            .invoke(Job::update())
            .await?
            .done()
            .unwrap()
            .log,
        ["4", "40"]
    );
    Ok(())
}
