//! Responses that stay open: a run's events as they happen, or its output when it ends.

use std::{io, pin::pin, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes},
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout},
};
use tokio_util::sync::DropGuard;

use crate::{
    app::App,
    catalog::{RunEntry, RunStatus},
    event_log::{self, Cursor, EventFilter, Mode},
    problem::{Problem, Result},
    registry::RunHandle,
    runs,
};

/// Keeps proxies from closing a quiet connection, and finds out if its client has gone.
const HEARTBEAT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(250);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The run's path below the API's root, to which clients add their base URL.
pub(super) fn location(run: &RunEntry) -> String {
    format!(
        "/threads/{}/runs/{}",
        utf8_percent_encode(run.thread.as_str(), ESCAPED),
        run.id
    )
}

/// One client that streams or waits. It is dropped when the client goes.
pub(super) struct Follower {
    _permit: OwnedSemaphorePermit,
    cancel: Option<DropGuard>,
}

impl Follower {
    pub fn new(app: &App) -> Result<Self> {
        Ok(Self {
            _permit: app.runs.follower()?,
            cancel: None,
        })
    }

    pub fn cancel_on_disconnect(&mut self, handle: &RunHandle) {
        self.cancel = Some(handle.cancel.clone().drop_guard());
    }

    pub fn stream(self, run: &RunEntry, view: &EventFilter, cursor: Cursor) -> Response {
        let frames = stream::unfold(cursor, async |mut cursor| {
            Some((Ok(cursor.read().await?), cursor))
        });
        self.events(run, view, frames)
    }

    /// Streams a run whose events this process does not have: a `gap` at once, and `end` when the run ends.
    pub fn stream_elsewhere(self, app: Arc<App>, run: RunEntry, view: &EventFilter) -> Response {
        let waited = run.clone();
        let closing = async move {
            let failure = ended(&app, waited).await?.failure;
            let error =
                failure.map(|failure| format!("event: error\ndata: {}\n\n", json!(failure)));
            Ok((error.unwrap_or_default() + "event: end\ndata: null\n\n").into())
        };
        let gap = stream::iter([Ok(event_log::gap("expired").into())]);
        self.events(&run, view, gap.chain(stream::once(closing)))
    }

    fn events(
        self,
        run: &RunEntry,
        view: &EventFilter,
        frames: impl Stream<Item = Result<Bytes>> + Send + 'static,
    ) -> Response {
        let modes = view.modes.iter().map(|&mode: &Mode| {
            format!("&stream_mode={}", json!(mode).as_str().unwrap_or_default())
        });
        let rejoin = format!(
            "stream?stream_subgraphs={}{}",
            view.subgraphs,
            modes.collect::<String>()
        );
        self.respond(run, &rejoin, "text/event-stream", ": heartbeat\n\n", frames)
    }

    pub fn wait(
        self,
        run: &RunEntry,
        output: impl Future<Output = Result<Bytes>> + Send + 'static,
    ) -> Response {
        self.respond(run, "join", "application/json", "\n", stream::once(output))
    }

    /// An error among the chunks breaks the connection, and the client then reconnects to `rejoin`.
    fn respond(
        self,
        run: &RunEntry,
        rejoin: &str,
        content_type: &str,
        heartbeat: &'static str,
        chunks: impl Stream<Item = Result<Bytes>> + Send + 'static,
    ) -> Response {
        let body = stream::unfold(
            (self, Box::pin(chunks)),
            async move |(follower, mut chunks)| {
                let chunk = timeout(HEARTBEAT, chunks.next())
                    .await
                    .unwrap_or(Some(Ok(heartbeat.into())))?;
                Some((
                    chunk.map_err(|problem| io::Error::other(problem.detail)),
                    (follower, chunks),
                ))
            },
        );
        let headers = [
            (header::CONTENT_TYPE, content_type.to_owned()),
            (header::CACHE_CONTROL, "no-store".into()),
            (header::CONTENT_LOCATION, location(run)),
            (header::LOCATION, format!("{}/{rejoin}", location(run))),
            (
                header::HeaderName::from_static("x-accel-buffering"),
                "no".into(),
            ),
        ];
        (headers, Body::from_stream(body)).into_response()
    }
}

/// Waits for a run to end, in whichever process.
async fn ended(app: &App, mut run: RunEntry) -> Result<RunEntry> {
    let mut drained = pin!(app.runs.drained());
    while run.status == RunStatus::Running {
        tokio::select! {
            () = sleep(POLL) => run = app.catalog.run(&run.thread, run.id).await?,
            () = &mut drained => return Err(Problem::shutting_down()),
        }
    }
    Ok(run)
}

pub(super) async fn output_here(handle: RunHandle) -> Result<Bytes> {
    handle.output().await.ok_or_else(Problem::shutting_down)
}

/// The run's failure, or else the thread's state as it is now.
pub(super) async fn output_elsewhere(app: Arc<App>, run: RunEntry) -> Result<Bytes> {
    let run = ended(&app, run).await?;
    let output = match &run.failure {
        Some(failure) => runs::failure_output(failure),
        None => runs::state_output(app.head(&app.catalog.thread(&run.thread).await?).await?),
    };
    Ok(output.to_string().into())
}
