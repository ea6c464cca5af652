//! A document that is to be stored.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::{
    backend::{Entry, micros},
    error::{MemoryError, Result},
    filter::Path,
    namespace::Namespace,
    words,
};

const MAX_JSON_BYTES: usize = 8 << 20;
/// The terms of so much text always fit PostgreSQL's `tsvector`.
pub(crate) const MAX_TEXT_BYTES: usize = 256 << 10;

/// A document to store, with its options, for [`Memory::write`](crate::Memory::write).
///
/// ```
/// use std::time::Duration;
///
/// use graph_memory::{Memory, Put};
/// use serde_json::json;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> graph_runtime::Result<()> {
/// let note = json!({ "text": "Away until Friday.", "source": "email" });
/// let put = Put::new(["users", "ann"], "away", note);
/// Memory::new().write([put.index(["text"]).ttl(Duration::from_hours(72))]).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Put {
    namespace: Namespace,
    key: String,
    json: Result<String, String>,
    ttl: Option<Duration>,
    /// `None` stands for the whole document.
    indexed: Option<Vec<Path>>,
}

impl Put {
    /// A document that never expires, and can be found by any text in it.
    pub fn new(
        namespace: impl Into<Namespace>,
        key: impl Into<String>,
        value: impl Serialize,
    ) -> Self {
        Self {
            namespace: namespace.into(),
            key: key.into(),
            json: serde_json::to_string(&value).map_err(|error| error.to_string()),
            ttl: None,
            indexed: None,
        }
    }

    /// Makes it expire this long after it is stored or [refreshed](crate::Memory::refresh).
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.ttl = Some(ttl);
        self
    }

    /// Lets queries see only the field that these names lead to, and those of other calls to this.
    pub fn index(mut self, path: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.indexed.get_or_insert_default().push(Path::new(path));
        self
    }

    /// Hides it from queries and from the embedder. A search without a query still lists it.
    pub fn unindexed(mut self) -> Self {
        self.indexed = Some(Vec::new());
        self
    }

    /// What is stored, but for the vector.
    pub(crate) fn into_entry(mut self, partition: Option<&str>) -> Result<Entry> {
        self.namespace = self.namespace.within(partition);
        let address = self.namespace.address(&self.key)?;
        let invalid = |why: &str| {
            MemoryError::Invalid(format!(
                "the document {:?} cannot be stored: {why}",
                self.key
            ))
        };
        let json = self.json.map_err(|why| invalid(&why))?;
        if json.len() > MAX_JSON_BYTES {
            return Err(invalid("its JSON is over 8 MiB"));
        }
        // This refuses a value that is nested too deeply to be read again.
        let value = serde_json::from_str(&json).map_err(|why| invalid(&why.to_string()))?;

        let mut parts = Vec::new();
        match &self.indexed {
            None => gather(&value, &mut parts),
            Some(paths) => (paths.iter()).for_each(|path| gather(path.follow(&value), &mut parts)),
        }
        // PostgreSQL's text cannot hold a NUL.
        let text = parts.join("\n").replace('\0', " ").trim().to_owned();
        if text.len() > MAX_TEXT_BYTES {
            return Err(invalid(
                "its text is over 256 KiB; split it, or choose its fields with `Put::index`",
            ));
        }
        let terms = match text.is_empty() {
            true => Vec::new(),
            false => self.namespace.terms().chain(words::terms(&text)).collect(),
        };
        Ok(Entry {
            address,
            json,
            ttl: self.ttl.map(micros),
            text,
            terms: terms.join(" "),
            vector: None,
        })
    }
}

/// Adds the value's texts and numbers to `parts`.
fn gather(value: &Value, parts: &mut Vec<String>) {
    match value {
        Value::String(text) => parts.push(text.clone()),
        Value::Number(number) => parts.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| gather(item, parts)),
        Value::Object(fields) => fields.values().for_each(|field| gather(field, parts)),
        Value::Null | Value::Bool(_) => {}
    }
}
