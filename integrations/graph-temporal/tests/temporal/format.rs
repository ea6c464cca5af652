//! Runs that an earlier version began may be under way when a fleet is upgraded. Never rewrite a
//! fixture: when the format changes, add one.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use graph_runtime::{
    prelude::*,
    store::{Batch, Claim, Key, Lease, Record, Store, ThreadId},
};
use graph_temporal::{Worker, replay, temporalio_client::WorkflowHistory};
use temporalio_common::protos::temporal::api::history::v1::{History, history_event::Attributes};

use crate::crew::{Crew, Lab, cli, connect};

pub fn graphs(worker: Worker, _: &Lab) -> Worker {
    worker.graph(Census)
}

/// A fan-out that asked and was answered.
const HISTORY: &[u8] = include_bytes!("../fixtures/history-1.json");

#[tokio::test]
async fn a_recorded_history_replays() -> Result<()> {
    Ok(replay(WorkflowHistory::from_json(HISTORY)?).await?)
}

#[tokio::test]
async fn a_history_that_other_code_made_does_not() -> Result<()> {
    let mut history: History = serde_json::from_slice(HISTORY)?;
    let mut scheduled = history
        .events
        .iter_mut()
        .filter_map(|event| match &mut event.attributes {
            Some(Attributes::ActivityTaskScheduledEventAttributes(activity)) => Some(activity),
            _ => None,
        });
    scheduled.nth(2).unwrap().activity_id = "another task".into();
    let error = replay(history.into()).await.unwrap_err();
    assert!(
        error.to_string().to_lowercase().contains("nondeterminis"),
        "{error}"
    );
    Ok(())
}

#[derive(State, Clone, Default)]
struct Tally {
    padding: String,
    #[reduce(append)]
    log: Vec<String>,
}

/// The recorded run said "then" where this says "now".
async fn count(_: &Tally, ctx: &Context, item: u8) -> Result<Update![Tally: log]> {
    let mut line = ctx.once("when", async { Ok("now".to_owned()) }).await?;
    for key in ["first", "second"].into_iter().take(2 * usize::from(item)) {
        line += &format!(" {}", ctx.ask::<u8>(key, item).await?);
    }
    Ok(Tally::update().log(vec![line]))
}

async fn close(_: &Tally) -> Result<Update<Tally>> {
    Ok(Tally::update().log(vec!["closed".into()]))
}

graph! {
    Census<Tally> {
        nodes { count, close }
        START -> for item in 0..2 => count(item);
        count -> close -> END;
    }
}

/// A run that an earlier version left paused.
#[derive(Serialize, Deserialize)]
pub struct Recorded {
    /// What its workflow knew, which is also a workflow's input.
    progress: serde_json::Value,
    /// What it had in the store: each record's thread, key and bytes in Base64.
    records: Vec<(String, u64, u64, String)>,
}

impl Recorded {
    /// Puts its records in the store, and starts its workflow under `id`.
    pub async fn restore(&self, crew: &Crew, id: &str) -> Result<()> {
        let (_, store) = connect(&crew.queue).await?;
        for (thread, checkpoint, entry, bytes) in &self.records {
            let lease = Lease::new(ThreadId::new(thread)?, Duration::from_secs(60));
            let (key, bytes) = (
                Key::new(*checkpoint, *entry),
                BASE64_STANDARD.decode(bytes)?,
            );
            let mut batch = Batch::default();
            batch.put.push(Record { key, bytes });
            store.acquire(&lease, Claim::IfFree).await?;
            store.write(&lease, batch).await?;
            store.release(&lease).await?;
        }
        let (queue, input) = (&crew.queue, self.progress.to_string());
        let command = format!("workflow start --type GraphRun -t {queue} -w {id} -i");
        cli(&Vec::from_iter(command.split(' ').chain([&*input]))).await?;
        Ok(())
    }
}

/// The run has a large state, a finished task, an answer and a refused one.
#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_run_of_version_1_goes_on() -> Result<()> {
    let mut recorded: Recorded = serde_json::from_str(include_str!("../fixtures/run-1.json"))?;
    let crew = Crew::of_two().await?;
    recorded.restore(&crew, "version-1").await?;
    let run = crew.fleet.run(Census, "version-1")?;
    let status = run.status().await?;
    assert_eq!(status.state.padding, "x".repeat(33_000));
    assert_eq!(status.questions[0].id, "1:count[1]/second");
    let at_breakpoint = run.resume().answer("second", 2).await?.paused().unwrap();
    assert_eq!(at_breakpoint.next, ["close"]);
    let tally = run.resume().await?.done().unwrap();
    assert_eq!(tally.log, ["then", "then 1 2", "closed"]);

    recorded.progress["header"]["version"] = 2.into();
    recorded.records.clear();
    recorded.restore(&crew, "version-2").await?;
    let error = crew.fleet.run(Census, "version-2")?.status().await.err();
    assert!(error.unwrap().to_string().contains("has version 2"));
    Ok(())
}
