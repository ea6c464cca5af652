//! Sleeps and deadlines, which Temporal's own timers end.

use std::time::{Duration, SystemTime};

use graph_runtime::{Phase, prelude::*};
use graph_temporal::Worker;

use crate::crew::{Crew, Lab};

pub fn graphs(worker: Worker, _: &Lab) -> Worker {
    worker.graph(Reminder)
}

#[derive(State, Clone, Default, Debug)]
struct Errand {
    /// How many seconds the question waits.
    patience: u64,
    #[reduce(append)]
    log: Vec<String>,
}

async fn doze(_: &Errand, ctx: &Context) -> Result<Update![Errand: log]> {
    ctx.sleep_until("doze", SystemTime::now() + Duration::from_secs(1))
        .await?;
    Ok(Errand::update().log(vec!["woke".into()]))
}

async fn check(errand: &Errand, ctx: &Context) -> Result<Update![Errand: log]> {
    let deadline = SystemTime::now() + Duration::from_secs(errand.patience);
    let word = ctx
        .ask_until("word", "Well?", deadline, "silence".to_owned())
        .await?;
    Ok(Errand::update().log(vec![word]))
}

graph! {
    Reminder<Errand> {
        nodes { doze, check }
        START -> [doze, check];
        [doze, check] -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn timers_go_on_with_no_client() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Reminder);
    run.invoke(Errand::update().patience(3)).start().await?;
    while run.status().await?.phase != Phase::Done {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(run.status().await?.state.log, ["woke", "silence"]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn an_answer_before_the_deadline_counts() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Reminder);
    run.invoke(Errand::update().patience(3600)).start().await?;
    let is_only_asking = |status: graph_temporal::Status<_>| {
        status.phase == Phase::Paused && status.next == ["check"]
    };
    while !is_only_asking(run.status().await?) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert!(run.status().await?.questions[0].due > Some(SystemTime::now()));
    let done = run.resume().answer("word", "yes").await?.done();
    assert_eq!(done.unwrap().log, ["woke", "yes"]);
    Ok(())
}
