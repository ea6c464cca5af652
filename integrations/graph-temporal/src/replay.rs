//! Checks a run's history against this version of the workflow.

use graph_runtime::ErrorKind;
use temporalio_client::WorkflowHistory;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::{Error, workflow::GraphRun};

/// Checks that this version of the crate can replay a run's history, which Temporal's client fetches
/// or reads from a file. It needs no store and no graph.
///
/// # Errors
///
/// [`ErrorKind::Incompatible`] if it cannot.
pub async fn replay(history: WorkflowHistory) -> Result<(), Error> {
    let options = WorkflowReplayerOptions::new().register_workflow::<GraphRun>();
    let replayer = WorkflowReplayer::new(options.map_err(Error::temporal)?.build());
    let replayed = replayer
        .map_err(Error::temporal)?
        .replay_workflow(history)
        .await;
    replayed.map_err(|cause| {
        Error::new(
            ErrorKind::Incompatible,
            format!("the history does not replay: {cause}"),
        )
    })
}
