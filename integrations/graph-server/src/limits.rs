use std::time::Duration;

/// What a server allows its clients.
///
/// ```
/// let mut limits = graph_server::Limits::default();
/// limits.runs = 50;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes in a request's body; past it, 413. 8 MiB by default.
    pub body_bytes: usize,
    /// The runs under way or queued at once; past it, 429. 2,048 by default.
    pub runs: usize,
    /// How many of those runs execute at once. The others wait in the queue. 2,048 by default.
    pub executing: usize,
    /// The clients that stream or wait for a run at once; past it, 429. 4,096 by default.
    pub followers: usize,
    /// The bytes of a run's latest events that are kept for its clients. One that falls further
    /// behind gets a `gap` event. 4 MiB by default.
    pub event_bytes: usize,
    /// How long a shutdown lets runs finish before it leaves them to the next start. 30 s by
    /// default.
    pub drain: Duration,
}

impl Limits {
    /// The levels of arrays and objects in a request's body; past it, 422.
    pub(crate) const NESTING: usize = 64;
    /// The bytes in a thread's id; past it, 422.
    pub(crate) const THREAD_ID_BYTES: usize = 512;
    /// The bytes in the metadata of a thread or a run, as JSON; past it, 422.
    pub(crate) const METADATA_BYTES: usize = 64 << 10;
    /// How long the events of an ended run are kept for clients that rejoin it.
    pub(crate) const EVENTS_KEPT: Duration = Duration::from_secs(120);
    /// The runs that wait their turn on one thread; past it, 429.
    pub(crate) const QUEUE: usize = 100;
    /// The bytes in a page of a thread's history, as JSON. A page that reaches it ends early.
    pub(crate) const HISTORY_BYTES: usize = 32 << 20;
    /// The items in one page of a list; past it, 422.
    pub(crate) const PAGE: usize = 1000;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 8 << 20,
            runs: 2048,
            executing: 2048,
            followers: 4096,
            event_bytes: 4 << 20,
            drain: Duration::from_secs(30),
        }
    }
}
