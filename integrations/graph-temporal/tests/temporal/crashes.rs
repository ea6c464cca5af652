//! Workers that die or leave.

use std::time::Duration;

use graph_runtime::prelude::*;
use graph_temporal::Worker;

use crate::crew::{Crew, Lab};

pub fn graphs(worker: Worker, lab: &Lab) -> Worker {
    worker.graph(Order.with(lab.clone()))
}

#[derive(State, Clone, Default, Debug)]
struct Parcel {
    #[reduce(append)]
    log: Vec<String>,
}

async fn mark(_: &Parcel, ctx: &Context<Lab>) -> Result<Update![Parcel: log]> {
    let name = ctx.id().node().name();
    ctx.deps().note(name);
    Ok(Parcel::update().log(vec![name.into()]))
}

async fn charge(_: &Parcel, ctx: &Context<Lab>) -> Result<Update![Parcel: log]> {
    let lab = ctx.deps();
    let receipt = ctx.once("card", async {
        lab.note("card");
        Ok("receipt".to_owned())
    });
    let receipt = receipt.await?;
    lab.note(&format!("key {}", ctx.idempotency_key()));
    lab.note("charging");
    lab.until("bank is back", 1).await;
    Ok(Parcel::update().log(vec![receipt]))
}

graph! {
    Billing<Parcel, Lab> {
        nodes { price = mark, charge }
        START -> price -> charge -> END;
    }
}

graph! {
    Order<Parcel, Lab> {
        nodes { take = mark, pack = mark, bill = Billing.with(deps.clone()), ship = mark }
        START -> take -> [pack, bill] -> ship -> END;
    }
}

/// Starts a run, and names the worker that is left in the middle of its second step.
async fn stall(crew: &Crew, heartbeat_timeout: u64) -> Result<String> {
    let run = crew
        .run(Order)
        .heartbeat_timeout(Duration::from_secs(heartbeat_timeout));
    run.invoke(Parcel::update()).start().await?;
    crew.lab.until("charging", 1).await;
    while run.status().await?.next != ["bill"] {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(crew.lab.by("charging").remove(0))
}

async fn finishes_with_nothing_lost_or_repeated(crew: &Crew) -> Result<()> {
    crew.lab.note("bank is back");
    let parcel = crew.run(Order).outcome().await?.done().unwrap();
    assert_eq!(parcel.log, ["take", "pack", "price", "receipt", "ship"]);
    for event in ["take", "pack", "price", "card", "ship"] {
        assert_eq!(crew.lab.count(event), 1, "{event}");
    }
    assert_eq!(crew.workers_at("charging").len(), 2);
    let events = crew.lab.events().into_iter().map(|(event, _)| event);
    let keys: Vec<_> = events.filter(|event| event.starts_with("key")).collect();
    assert!(
        keys.len() > 1 && keys.iter().all(|key| *key == keys[0]),
        "{keys:?}"
    );
    assert_eq!(crew.stored().await?, 0);
    Ok(())
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_worker_killed_in_mid_step_loses_nothing() -> Result<()> {
    let mut crew = Crew::of_two().await?;
    let busy = stall(&crew, 10).await?;
    // Only its heartbeats let the task outlast the timeout.
    tokio::time::sleep(Duration::from_secs(12)).await;
    assert_eq!(crew.lab.count("charging"), 1);
    crew.kill(&busy).await?;
    finishes_with_nothing_lost_or_repeated(&crew).await
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_worker_that_stops_hands_its_tasks_on_without_a_timeout() -> Result<()> {
    let mut crew = Crew::of_two().await?;
    let busy = stall(&crew, 3600).await?;
    crew.dismiss(&busy).await?;
    crew.lab.until("charging", 2).await;
    finishes_with_nothing_lost_or_repeated(&crew).await
}
