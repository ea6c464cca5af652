//! A thread's events in LangGraph's thread protocol. Unlike a run's log, a feed goes on from run to run.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::SystemTime,
};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    json::is_named,
    ring::{Cursor, Ring},
};

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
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
#[derive(Clone)]
pub(crate) struct Route {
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
    fn wants(&self, Route { channel, namespace }: &Route) -> bool {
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
    /// A frame's `seq` is its number after this. It is a time in microseconds, so that a thread's `seq`
    /// keeps growing when its feed is made anew.
    base: u64,
    /// The frame after which a new client begins.
    replayed_from: AtomicUsize,
}

fn now() -> std::time::Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Feed {
    pub fn new(capacity: usize) -> Self {
        Self {
            ring: Ring::new(capacity),
            base: now().as_micros() as u64,
            replayed_from: AtomicUsize::new(0),
        }
    }

    /// Keeps the events so far from clients that come later.
    pub fn start_afresh(&self) {
        self.replayed_from.store(self.ring.end(), Relaxed);
    }

    /// The `seq` of the newest event.
    pub fn seq(&self) -> u64 {
        self.base + self.ring.end() as u64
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
        let namespace = namespace.clone();
        self.ring.push(Route { channel, namespace }, |number| {
            let seq = self.base + number as u64;
            let event =
                format!(r#""type":"event","event_id":"{seq}","seq":{seq},"method":"{method}""#);
            format!("event: {method}\ndata: {{{event},\"params\":{params}}}\nid: {seq}\n\n")
        });
    }

    /// Begins where the client left off, or else with the latest run.
    pub fn cursor(&self, subscription: Subscription) -> Cursor<Route> {
        let since = subscription.since.filter(|&seq| seq <= self.seq());
        let after = match since.and_then(|seq| seq.checked_sub(self.base)) {
            Some(number) => number as usize,
            None => self.replayed_from.load(Relaxed).max(self.ring.first()),
        };
        self.ring
            .cursor(Some(after), move |route| subscription.wants(route))
    }
}
