//! Responses that stay open: a run's events as they happen, or its output when it ends.

use std::{io, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes},
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use tokio::{sync::OwnedSemaphorePermit, time::timeout};
use tokio_util::sync::DropGuard;

use crate::{
    app::App,
    catalog::RunEntry,
    event_log::{EventFilter, Events, Mode},
    feed::{Feed, Subscription},
    plan::Ending,
    problem::{Problem, Result},
    registry::RunHandle,
    ring::{self, Cursor},
    runs,
};

/// Keeps proxies from closing a quiet connection, and finds out if its client has gone.
const HEARTBEAT: Duration = Duration::from_secs(10);
const HEARTBEAT_FRAME: &str = ": heartbeat\n\n";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// A content type, and what can be sent in it that means nothing.
type Format = (&'static str, &'static str);
const EVENTS: Format = ("text/event-stream", HEARTBEAT_FRAME);
const JSON: Format = ("application/json", "\n");

/// The run's path below the API's root, to which clients add their base URL.
pub(super) fn location(run: &RunEntry) -> String {
    format!(
        "/threads/{}/runs/{}",
        utf8_percent_encode(run.thread.name.as_str(), ESCAPED),
        run.id
    )
}

/// Names the run, and the place where its client reconnects after a broken connection.
fn rejoin_headers(run: &RunEntry, rejoin: &str) -> [(header::HeaderName, String); 2] {
    [
        (header::CONTENT_LOCATION, location(run)),
        (header::LOCATION, format!("{}/{rejoin}", location(run))),
    ]
}

fn frames<Tag: Send + Sync>(cursor: Cursor<Tag>) -> impl Stream<Item = Result<Bytes>> + Send {
    stream::unfold(cursor, |mut cursor| async {
        Some((Ok(cursor.read().await?), cursor))
    })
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

    /// Streams the events that this process has of a run.
    pub fn stream(
        self,
        app: &App,
        run: &RunEntry,
        view: &EventFilter,
        events: &Events,
        after: Option<&str>,
    ) -> Response {
        // Without an `end` event, only a broken connection tells a client that it must rejoin the run.
        let watched = app
            .runs
            .live(&run.thread, run.id)
            .filter(|_| !app.dialect.announces_end());
        let broken = stream::iter(watched)
            .filter_map(async |handle| output_here(handle).await.err().map(Err));
        self.events(
            run,
            view,
            frames(events.log.cursor(view.clone(), after)).chain(broken),
        )
    }

    /// Streams a run whose events this process does not have: a `gap` at once, and its end when it ends.
    pub fn stream_elsewhere(self, app: Arc<App>, run: RunEntry, view: &EventFilter) -> Response {
        let waited = run.clone();
        let closing = async move {
            let error = match runs::ended(&app, &waited).await? {
                Ending::Failed(failure) => format!("event: error\ndata: {}\n\n", json!(failure)),
                Ending::Success | Ending::Cancelled => String::new(),
            };
            let end = if app.dialect.announces_end() {
                "event: end\ndata: null\n\n"
            } else {
                ""
            };
            Ok((error + end).into())
        };
        let gap = stream::iter([Ok(ring::gap("expired").into())]);
        self.events(&run, view, gap.chain(stream::once(closing)))
    }

    /// Streams a thread's feed until the server has shut down.
    pub fn subscribe(self, app: &App, feed: Arc<Feed>, subscription: Subscription) -> Response {
        let frames = frames(feed.cursor(subscription)).take_until(app.runs.drained());
        // A browser shows a response to its page only once the body has begun.
        let frames = stream::iter([Ok(HEARTBEAT_FRAME.into())]).chain(frames);
        self.respond(EVENTS, frames.inspect(move |_| _ = &feed))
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
        (rejoin_headers(run, &rejoin), self.respond(EVENTS, frames)).into_response()
    }

    pub fn wait(
        self,
        run: &RunEntry,
        output: impl Future<Output = Result<Bytes>> + Send + 'static,
    ) -> Response {
        (
            rejoin_headers(run, "join"),
            self.respond(JSON, stream::once(output)),
        )
            .into_response()
    }

    /// An error among the chunks breaks the connection.
    fn respond(
        self,
        (content_type, heartbeat): Format,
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
            (
                header::HeaderName::from_static("x-accel-buffering"),
                "no".into(),
            ),
        ];
        (headers, Body::from_stream(body)).into_response()
    }
}

/// Waits for the output of a run that this process has.
pub(super) async fn output_here(handle: RunHandle) -> Result<Bytes> {
    handle.output().await.ok_or_else(Problem::shutting_down)
}
