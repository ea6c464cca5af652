use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fmt, fs, io};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::live::CallPiece;
use crate::lock;
use crate::model::excerpt;
use crate::{
    AgentEvent, ChatModel, File, Listener, Message, ModelError, Request, Tokens, TraceName, Usage,
};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Recording {
    version: u64,
    exchanges: Vec<Exchange>,
}

#[derive(Serialize, Deserialize)]
struct Exchange {
    request: Value,
    tokens: Vec<String>,
    reply: Message,
}

/// Passes requests to a model, and writes each with its reply to a JSON file for [`Replay`].
///
/// The file is replaced when the first reply arrives. It holds no key, and not the model's URL. Of an
/// image or a PDF it holds the type, the size and a checksum.
pub struct Recorder<M> {
    model: M,
    path: PathBuf,
    recording: Mutex<Recording>,
}

impl<M: ChatModel> Recorder<M> {
    /// Records `model` to the file at `path`.
    pub fn new(model: M, path: impl Into<PathBuf>) -> Self {
        let recording = Mutex::new(Recording {
            version: VERSION,
            exchanges: Vec::new(),
        });
        Self {
            model,
            path: path.into(),
            recording,
        }
    }

    fn save(&self, exchange: Exchange) -> io::Result<()> {
        let mut recording = lock(&self.recording);
        recording.exchanges.push(exchange);
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let partial = self.path.with_added_extension("partial");
        fs::write(&partial, serde_json::to_string_pretty(&*recording)? + "\n")?;
        fs::rename(partial, &self.path)
    }
}

#[async_trait]
impl<M: ChatModel> ChatModel for Recorder<M> {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        let tap = Tap {
            onward: tokens,
            heard: Mutex::default(),
        };
        let reply = self.model.reply(request, Tokens::new(&tap)).await?;
        let tokens = std::mem::take(&mut *lock(&tap.heard));
        self.save(Exchange {
            request: essence(request),
            tokens,
            reply: reply.clone(),
        })
        .map_err(|error| unusable(&self.path, format_args!("cannot be written: {error}")))?;
        Ok(reply)
    }

    fn trace_name(&self) -> Option<TraceName<'_>> {
        self.model.trace_name()
    }
}

impl<M> fmt::Debug for Recorder<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(&self.path).finish()
    }
}

struct Tap<'a> {
    onward: Tokens<'a>,
    heard: Mutex<Vec<String>>,
}

#[async_trait]
impl Listener for Tap<'_> {
    async fn hear(&self, event: AgentEvent) {
        if let AgentEvent::Token { text } = &event {
            lock(&self.heard).push(text.clone());
        }
        self.onward.0.hear(event).await;
    }

    async fn __hear_call(&self, piece: CallPiece) {
        self.onward.0.__hear_call(piece).await;
    }
}

/// Plays back what a [`Recorder`] wrote, token by token.
///
/// Requests may come in any order, and each recorded reply is given once. A request that was not
/// recorded fails, with the place where it differs from the nearest one that was.
pub struct Replay {
    path: PathBuf,
    unused: Mutex<Vec<Exchange>>,
}

impl Replay {
    /// Reads the recording at `path`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is no recording, or comes from a newer release.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, ModelError> {
        let path = path.into();
        let unreadable =
            |error: &dyn fmt::Display| unusable(&path, format_args!("cannot be read: {error}"));
        let bytes = fs::read(&path).map_err(|error| unreadable(&error))?;
        let json: Value = serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?;
        if json["version"] != VERSION {
            return Err(unreadable(&format_args!(
                "its version is {}, not {VERSION}",
                json["version"]
            )));
        }
        let recording: Recording =
            serde_json::from_value(json).map_err(|error| unreadable(&error))?;
        Ok(Self {
            path,
            unused: Mutex::new(recording.exchanges),
        })
    }

    fn take(&self, request: &Value) -> Result<Exchange, ModelError> {
        let mut unused = lock(&self.unused);
        if let Some(index) = unused
            .iter()
            .position(|exchange| exchange.request == *request)
        {
            return Ok(unused.remove(index));
        }
        let nearest = (unused.iter())
            .map(|exchange| differences("request", &exchange.request, request))
            .min_by_key(Vec::len);
        Err(
            match nearest.as_ref().and_then(|differences| differences.first()) {
                Some(first) => unusable(
                    &self.path,
                    format_args!("is out of date: {first}; record it again"),
                ),
                None => unusable(
                    &self.path,
                    format_args!("has no reply left; record it again"),
                ),
            },
        )
    }
}

#[async_trait]
impl ChatModel for Replay {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        let exchange = self.take(&essence(request))?;
        for token in exchange.tokens {
            tokens.send(token).await;
        }
        Ok(exchange.reply)
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Replay").field(&self.path).finish()
    }
}

fn unusable(path: &Path, why: fmt::Arguments<'_>) -> ModelError {
    ModelError::setup(format!("the recording {} {why}", path.display()))
}

/// The request without what no model sees. Each later request repeats a file, so a checksum stands for it.
fn essence(request: &Request) -> Value {
    let mut request = request.clone();
    for message in &mut request.messages {
        *message = message.clone().with_usage(Usage::default());
        (message.id, message.artifact) = (None, None);
    }
    let mut json = json!(request);
    for (at, message) in request.messages.iter().enumerate() {
        if !message.files().is_empty() {
            json["messages"][at]["files"] = message.files().iter().map(fingerprint).collect();
        }
    }
    json
}

/// The checksum is FNV-1a. It is stored, so its method must not change.
fn fingerprint(file: &File) -> String {
    let add = |sum: u64, &byte: &u8| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    match file.bytes() {
        Some(bytes) => format!(
            "{file}, {:016x}",
            bytes.iter().fold(0xcbf2_9ce4_8422_2325, add)
        ),
        None => file.to_string(),
    }
}

fn differences(place: &str, was: &Value, now: &Value) -> Vec<String> {
    match (was, now) {
        _ if was == now => Vec::new(),
        (Value::Array(a), Value::Array(b)) => (0..a.len().max(b.len()))
            .flat_map(|index| differences(&format!("{place}[{index}]"), &was[index], &now[index]))
            .collect(),
        (Value::Object(a), Value::Object(b)) => (a.keys())
            .chain(b.keys().filter(|key| !a.contains_key(*key)))
            .flat_map(|key| differences(&format!("{place}.{key}"), &was[key], &now[key]))
            .collect(),
        _ => {
            let (was, now) = (was.to_string(), now.to_string());
            // In a long prompt, show the part that changed.
            let same = was
                .chars()
                .zip(now.chars())
                .take_while(|(a, b)| a == b)
                .count();
            let show = |text: &str| {
                excerpt(
                    &text
                        .chars()
                        .skip(same.saturating_sub(80))
                        .collect::<String>(),
                )
            };
            vec![format!(
                "{place} was {}, and is now {}",
                show(&was),
                show(&now)
            )]
        }
    }
}
