//! Responses that stay open: a run's events as they happen, or its output when it ends.

use std::{
    io, mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use axum::{
    body::{Body, Bytes},
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{FutureExt, Stream, StreamExt, future::OptionFuture, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot},
    time::{sleep, timeout},
};

use crate::{
    app::App,
    catalog::{Cancel, RunEntry, ThreadKey},
    event_log::{EventFilter, EventId, Events, Mode},
    feed::{Feed, Subscription},
    problem::{Problem, Result},
    registry::{Output, RunHandle},
    ring::Cursor,
    runs,
};

/// Keeps proxies from closing a quiet connection, and finds out if its client has gone.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A client that reads takes a heartbeat more often than this.
const STALLED: Duration = Duration::from_secs(30);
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
    app: Arc<App>,
    place: Arc<Mutex<Place>>,
    /// If this is dropped unused, the client has gone, and its run is cancelled.
    spare: Option<oneshot::Sender<()>>,
}

/// A client's place within [`Limits::followers`](crate::Limits::followers).
struct Place {
    /// It is taken away from a client that has stopped reading.
    permit: Option<OwnedSemaphorePermit>,
    has_read: bool,
}

fn lock(place: &Mutex<Place>) -> MutexGuard<'_, Place> {
    place.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn reclaim_when_stalled(place: Weak<Mutex<Place>>) {
    while let Some(place) = sleep(STALLED).map(|()| place.upgrade()).await {
        let mut place = lock(&place);
        if !mem::take(&mut place.has_read) {
            place.permit = None;
        }
    }
}

impl Follower {
    pub fn new(app: &Arc<App>) -> Result<Self> {
        let place = Arc::new(Mutex::new(Place {
            permit: Some(app.runs.follower()?),
            has_read: true,
        }));
        tokio::spawn(reclaim_when_stalled(Arc::downgrade(&place)));
        Ok(Self {
            app: app.clone(),
            place,
            spare: None,
        })
    }

    /// Notes that the client reads. If it had stopped, it needs a place again.
    fn reads(&self) -> Result<()> {
        let mut place = lock(&self.place);
        place.has_read = true;
        place.permit = Some(
            place
                .permit
                .take()
                .map_or_else(|| self.app.runs.follower(), Ok)?,
        );
        Ok(())
    }

    /// Cancels the run when the client goes, whichever process has the run by then.
    pub fn cancel_on_disconnect(&mut self, run: &RunEntry) {
        let (app, run, (spare, spared)) = (self.app.clone(), run.clone(), oneshot::channel());
        self.spare = Some(spare);
        tokio::spawn(async move {
            if spared.await.is_err() {
                _ = runs::cancel(&app, &run, Cancel::Interrupt).await;
            }
        });
    }
    /// Streams the run's events after the one with this id. `None` is an id that no server gave.
    pub fn stream(
        self,
        run: &RunEntry,
        view: &EventFilter,
        events: Option<Events>,
        after: Option<EventId>,
    ) -> Response {
        let (app, handle) = (self.app.clone(), self.app.runs.live(&run.thread, run.id));
        // The events of an earlier attempt are only in the database. So are those of a run that still
        // waits here, with only its `metadata` event, if another server has taken it.
        let has_all = |Events { log, .. }: &Events| {
            let is_ahead = |after: EventId| after.number > 1 && log.ring.end() == 1;
            after.is_none_or(|after| after.attempt.max(1) == log.attempt && !is_ahead(after))
        };
        let Some(Events { log, .. }) =
            events.filter(|events| has_all(events) || !app.catalog.is_database())
        else {
            return self.events(
                run,
                view,
                runs::remote_frames(app, run.clone(), view.clone(), after),
            );
        };
        let (here, followed) = (
            frames(log.cursor(view.clone(), after)),
            (run.clone(), view.clone()),
        );
        let rest = async move {
            match OptionFuture::from(handle.map(RunHandle::output)).await {
                Some(Some(Output::Elsewhere)) => {
                    let known = after
                        .filter(|after| after.attempt == log.attempt)
                        .unwrap_or_default()
                        .number;
                    runs::remote_frames(
                        app,
                        followed.0,
                        followed.1,
                        Some(log.id(log.ring.end().max(known))),
                    )
                    .boxed()
                }
                // Without an `end` event, only a broken connection tells a client that it must rejoin the run.
                Some(None) if !app.dialect.announces_end() => {
                    stream::iter([Err(Problem::shutting_down())]).boxed()
                }
                _ => stream::empty().boxed(),
            }
        };
        self.events(run, view, here.chain(rest.flatten_stream()))
    }

    /// Streams a thread's feed until the server has shut down.
    pub fn subscribe(
        self,
        thread: ThreadKey,
        feed: Arc<Feed>,
        subscription: Subscription,
    ) -> Response {
        let (app, frames) = (self.app.clone(), frames(feed.cursor(subscription)));
        let until_drained = async move {
            tokio::select! {
                () = app.runs.drained() => {}
                never = runs::mirror_feed(&app, &thread, &feed) => match never {},
            }
        };
        // A browser shows a response to its page only once the body has begun.
        self.respond(
            EVENTS,
            stream::iter([Ok(HEARTBEAT_FRAME.into())]).chain(frames.take_until(until_drained)),
        )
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

    /// Responds with the run's output once it has ended.
    pub fn wait(self, run: &RunEntry, handle: Option<RunHandle>) -> Response {
        let (app, waited) = (self.app.clone(), run.clone());
        let output = async move {
            match OptionFuture::from(handle.map(RunHandle::output)).await {
                Some(Some(Output::Ended(json))) => Ok(Bytes::clone(&json)),
                Some(None) => Err(Problem::shutting_down()),
                Some(Some(Output::Elsewhere)) | None => {
                    Ok(runs::output_of(&app, &waited).await?.to_string().into())
                }
            }
        };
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
            async move |(mut follower, mut chunks)| {
                let chunk = match follower.reads() {
                    Ok(()) => timeout(HEARTBEAT, chunks.next())
                        .await
                        .unwrap_or(Some(Ok(heartbeat.into()))),
                    Err(problem) => Some(Err(problem)),
                };
                // It is the server that ends this response, so the client has not asked for a cancel.
                if let Some(spare) = follower.spare.take_if(|_| !matches!(chunk, Some(Ok(_)))) {
                    _ = spare.send(());
                }
                Some((
                    chunk?.map_err(|problem| io::Error::other(problem.detail)),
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
