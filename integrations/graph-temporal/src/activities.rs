//! The activities, which run all of a graph's own code.

use std::{collections::HashMap, sync::Arc};

use graph_runtime::{ErrorKind, store::Store};
use temporalio_macros::activities;
use temporalio_sdk::{
    ApplicationFailure,
    activities::{ActivityContext, ActivityError},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Error,
    blobs::{Blob, BlobStore},
    limits::HEARTBEAT,
    messages::{Advance, Bundle, Commit, Header, Request, Task, TaskReply, VERSION},
    work::{HostedGraph, Work},
};

pub(crate) struct Activities {
    pub store: Arc<dyn Store>,
    pub graphs: HashMap<&'static str, HostedGraph>,
}

#[activities]
impl Activities {
    #[activity(name = "graph.begin")]
    pub(crate) async fn begin(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request<Blob>,
    ) -> Result<Advance, ActivityError> {
        let work = self.work(&ctx, request.header)?;
        with_heartbeats(&ctx, work.begin(&request.body)).await
    }

    #[activity(name = "graph.task")]
    pub(crate) async fn task(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request<Task>,
    ) -> Result<TaskReply, ActivityError> {
        let Request {
            header,
            body: mut task,
        } = request;
        task.ran_before |= ctx.info().attempt > 1;
        with_heartbeats(&ctx, self.work(&ctx, header)?.task(task)).await
    }

    #[activity(name = "graph.bundle")]
    pub(crate) async fn bundle(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request<Bundle>,
    ) -> Result<Blob, ActivityError> {
        let work = self.work(&ctx, request.header)?;
        with_heartbeats(&ctx, work.bundle(request.body)).await
    }

    #[activity(name = "graph.commit")]
    pub(crate) async fn commit(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request<Commit>,
    ) -> Result<Advance, ActivityError> {
        let work = self.work(&ctx, request.header)?;
        with_heartbeats(&ctx, work.commit(request.body)).await
    }

    #[activity(name = "graph.sweep")]
    pub(crate) async fn sweep(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request<u64>,
    ) -> Result<bool, ActivityError> {
        let blobs = self.work(&ctx, request.header)?.blobs;
        with_heartbeats(&ctx, async { Ok(blobs.sweep(request.body).await?) }).await
    }
}

impl Activities {
    fn work(&self, ctx: &ActivityContext, header: Header) -> Result<Work<'_>, ActivityError> {
        let info = ctx.info();
        let lacking = |what: String| {
            let message = format!("a worker on the task queue `{}` {what}", info.task_queue);
            to_activity_error(Error::new(ErrorKind::Incompatible, message))
        };
        if header.version != VERSION {
            return Err(lacking(format!(
                "reads version {VERSION} of a run, not {}",
                header.version
            )));
        }
        let host = self.graphs.get(&*header.graph);
        let host =
            host.ok_or_else(|| lacking(format!("does not have the graph `{}`", header.graph)))?;
        let id = info.workflow_id.as_deref().unwrap_or_default();
        let blobs = BlobStore::of_id(self.store.clone(), &info.namespace, id).of_run(header.nonce);
        Ok(Work {
            host,
            blobs,
            header,
        })
    }
}

/// Heartbeats while `work` runs, and drops it if the activity is cancelled.
async fn with_heartbeats<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, ActivityError> {
    // The heartbeats have a task of their own, so that a node which computes for a long time is not
    // taken for a lost worker.
    let _heartbeats = AbortOnDropHandle::new(tokio::spawn(heartbeat(ctx.clone())));
    tokio::select! {
        result = work => result.map_err(to_activity_error),
        () = ctx.cancelled() => Err(ActivityError::cancelled()),
    }
}

async fn heartbeat(ctx: ActivityContext) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        // It can only fail to encode its details, and there are none.
        let _ = ctx.record_heartbeat(()).await;
    }
}

/// Temporal retries an activity whose failure is transient, and no other.
fn to_activity_error(error: Error) -> ActivityError {
    ActivityError::application(if error.is_transient() {
        ApplicationFailure::new(error.into_failure().message)
    } else {
        error.into_failure().into()
    })
}
