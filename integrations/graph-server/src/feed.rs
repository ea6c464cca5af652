//! A thread's events in LangGraph's thread protocol. Unlike a run's log, a feed goes on from run to run.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    json::is_named,
    ring::{Cursor, Ring},
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Channel {
    Values,
    Updates,
    Messages,
    Lifecycle,
    Input,
    Tasks,
    /// With a name, it has only the events whose `name` that is.
    Custom(Option<String>),
    /// `tools` and `checkpoints`, on which LangGraph's server sends nothing either.
    Silent,
}

impl TryFrom<String> for Channel {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(match (name.as_str(), name.strip_prefix("custom:")) {
            ("values", _) => Self::Values,
            ("updates", _) => Self::Updates,
            ("messages", _) => Self::Messages,
            ("lifecycle", _) => Self::Lifecycle,
            ("input", _) => Self::Input,
            ("tasks", _) => Self::Tasks,
            ("tools" | "checkpoints", _) => Self::Silent,
            ("custom", name) | (_, name @ Some(_)) => Self::Custom(name.map(String::from)),
            _ => return Err(format!("there is no channel {name:?}")),
        })
    }
}

impl From<Channel> for String {
    fn from(channel: Channel) -> Self {
        match channel {
            Channel::Input => "input".into(),
            Channel::Custom(Some(name)) => format!("custom:{name}"),
            other => other.method().into(),
        }
    }
}

impl Channel {
    fn method(&self) -> &'static str {
        match self {
            Self::Values => "values",
            Self::Updates => "updates",
            Self::Messages => "messages",
            Self::Lifecycle => "lifecycle",
            Self::Input => "input.requested",
            Self::Tasks => "tasks",
            Self::Custom(_) | Self::Silent => "custom",
        }
    }

    fn includes(&self, other: &Self) -> bool {
        self == other || matches!((self, other), (Self::Custom(None), Self::Custom(_)))
    }
}

/// Where an event belongs.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Route {
    /// It is a time in microseconds, so that it keeps growing from one feed of a thread to the next, in any process.
    pub seq: u64,
    begins_run: bool,
    /// Whether this process made it.
    #[serde(skip)]
    is_own: bool,
    channel: Channel,
    namespace: Arc<[String]>,
}

/// The events that a client wants.
#[derive(Deserialize)]
pub(crate) struct Subscription {
    channels: Vec<Channel>,
    #[serde(default)]
    namespaces: Vec<Vec<String>>,
    /// How many levels below those namespaces it sees.
    depth: Option<usize>,
    /// The `seq` of the last event that it has.
    since: Option<u64>,
}

impl Subscription {
    fn wants(
        &self,
        Route {
            channel, namespace, ..
        }: &Route,
    ) -> bool {
        let is_below = |prefix: &[String]| {
            let depth = namespace.len().checked_sub(prefix.len());
            depth.is_some_and(|depth| self.depth.is_none_or(|most| depth <= most))
                && namespace
                    .iter()
                    .zip(prefix)
                    .all(|(part, name)| is_named(part, name))
        };
        self.channels.iter().any(|wanted| wanted.includes(channel))
            && (self.namespaces.is_empty() || self.namespaces.iter().any(|prefix| is_below(prefix)))
    }
}

pub(crate) struct Feed {
    pub ring: Ring<Route>,
    marks: Mutex<Marks>,
}

#[derive(Default)]
struct Marks {
    /// The `seq` of the newest event.
    newest: u64,
    /// The `seq` after which a new client begins.
    replayed_from: u64,
    /// The number of the last frame that has been saved.
    saved: usize,
}

fn now() -> std::time::Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Feed {
    pub fn new(capacity: usize) -> Self {
        Self {
            ring: Ring::new(capacity),
            marks: Mutex::default(),
        }
    }

    fn marks(&self) -> MutexGuard<'_, Marks> {
        self.marks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the events so far from clients that come later.
    pub fn start_afresh(&self) {
        let mut marks = self.marks();
        marks.replayed_from = marks.newest;
    }

    /// The `seq` of the newest event.
    pub fn seq(&self) -> u64 {
        self.marks().newest
    }

    /// This process's frames that have not been saved, and what to pass to [`mark_saved`](Self::mark_saved).
    pub fn unsaved(&self) -> (Vec<(Route, Box<str>)>, usize) {
        let (mut frames, end) = self.ring.after(self.marks().saved);
        frames.retain(|(route, _)| route.is_own);
        (frames, end)
    }

    pub fn mark_saved(&self, end: usize) {
        let mut marks = self.marks();
        marks.saved = marks.saved.max(end);
    }

    /// Adds those of another process's frames that are new.
    pub fn adopt(&self, frames: Vec<(Route, Box<str>)>) {
        let mut marks = self.marks();
        for (route, frame) in frames {
            if route.seq > marks.newest {
                if route.begins_run {
                    marks.replayed_from = marks.newest;
                }
                marks.newest = route.seq;
                self.ring.push(route, |_| frame.into());
            }
        }
    }

    pub fn push(
        &self,
        channel: Channel,
        namespace: &Arc<[String]>,
        node: Option<&str>,
        data: &Value,
    ) {
        let (method, timestamp) = (channel.method(), now().as_millis());
        let node = node
            .map(|node| format!(r#""node":{},"#, json!(node)))
            .unwrap_or_default();
        let params = format!(
            r#"{{"namespace":{},"timestamp":{timestamp},{node}"data":{data}}}"#,
            json!(**namespace)
        );
        let mut marks = self.marks();
        let (seq, begins_run) = (
            (marks.newest + 1).max(now().as_micros() as u64),
            marks.replayed_from == marks.newest,
        );
        marks.newest = seq;
        let route = Route {
            seq,
            begins_run,
            is_own: true,
            channel,
            namespace: namespace.clone(),
        };
        self.ring.push(route, |_| {
            let event =
                format!(r#""type":"event","event_id":"{seq}","seq":{seq},"method":"{method}""#);
            format!("event: {method}\ndata: {{{event},\"params\":{params}}}\nid: {seq}\n\n")
        });
    }

    /// Begins where the client left off, or else with the latest run.
    pub fn cursor(&self, subscription: Subscription) -> Cursor<Route> {
        let after = subscription
            .since
            .filter(|&seq| seq > 0)
            .unwrap_or(self.marks().replayed_from);
        self.ring.cursor(Some(self.ring.first()), move |route| {
            route.seq > after && subscription.wants(route)
        })
    }
}
