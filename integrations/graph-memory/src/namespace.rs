//! Namespaces, and the bytes by which a document is stored and ordered.
//!
//! An address is each label followed by `END_OF_LABEL`, then `START_OF_KEY`, then the key. No label
//! holds either byte, so one namespace's bytes start another's only if its whole labels do. An address in a
//! partition has `PARTITION` and a label before all that, which puts it past the end of every other.

use std::iter;

use sha2::{Digest, Sha256};

use crate::error::{MemoryError, Result};

const START_OF_KEY: u8 = 0;
const END_OF_LABEL: u8 = 1;
/// UTF-8 never has this byte or those above it, so they can stand for the two markers in a label.
const ESCAPES: u8 = 0xFD;

const PARTITION: u8 = u8::MAX;

/// Starts the terms that stand for namespaces. No word holds it.
pub(crate) const TERM_MARK: char = '§';

const MAX_LABELS: usize = 32;
/// A namespace and a key of this size fit one entry of a PostgreSQL index.
const MAX_BYTES: usize = 1024;
/// This leaves room for a name of 128 bytes that are all escaped.
const MAX_PARTITION_BYTES: usize = 400;

/// A list of labels, such as `["users", "ann"]`. A label is any text, and is compared exactly.
///
/// The default has no labels. It holds no documents itself, and every namespace is under it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Namespace {
    labels: Vec<String>,
    /// It is set only within this crate, on the way to a backend and back.
    partition: Option<String>,
}

impl Namespace {
    /// The labels, with the outermost first.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    pub(crate) fn within(self, partition: Option<&str>) -> Self {
        Self {
            partition: partition.map(String::from),
            ..self
        }
    }

    pub(crate) fn truncate(&mut self, depth: usize) {
        self.labels.truncate(depth);
    }

    /// What every address under this namespace starts with.
    pub(crate) fn prefix(&self) -> Vec<u8> {
        let partition = self
            .partition
            .iter()
            .flat_map(|name| iter::once(PARTITION).chain(encoded(name)));
        partition
            .chain(self.labels.iter().flat_map(|label| encoded(label)))
            .collect()
    }

    /// Bytes that come after every address under this namespace, and before any later address.
    pub(crate) fn end(&self) -> Vec<u8> {
        [self.prefix(), vec![u8::MAX]].concat()
    }

    /// Bytes that come after this namespace's own documents, and before those of its children.
    pub(crate) fn start_of_children(&self) -> Vec<u8> {
        [self.prefix(), vec![START_OF_KEY + 1]].concat()
    }

    /// A term for this namespace's first label, one for its first two, and so on. They are indexed
    /// with a document's words, so that a search can skip other namespaces.
    pub(crate) fn terms(&self) -> impl Iterator<Item = String> {
        self.partition
            .iter()
            .chain(&self.labels)
            .scan(Sha256::new(), |hasher, label| {
                hasher.update(Vec::from_iter(encoded(label)));
                let hash = hasher.clone().finalize().into_iter().take(8);
                let hash = hash.fold(0, |hash, byte| hash << 8 | u64::from(byte));
                Some(format!("{TERM_MARK}{hash:x}"))
            })
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self
            .partition
            .as_ref()
            .is_some_and(|name| name.len() > MAX_PARTITION_BYTES)
        {
            return Err(MemoryError::Invalid(
                "the name of the partition is too long".into(),
            ));
        }
        if self.labels.len() > MAX_LABELS
            || self.labels.iter().map(String::len).sum::<usize>() > MAX_BYTES
        {
            return Err(MemoryError::Invalid(format!(
                "a namespace may have at most {MAX_LABELS} labels, of {MAX_BYTES} bytes in all"
            )));
        }
        Ok(())
    }

    pub(crate) fn address(&self, key: &str) -> Result<Address> {
        self.check()?;
        if self.labels.is_empty() {
            let why = "a document's namespace needs at least one label";
            return Err(MemoryError::Invalid(why.into()));
        }
        if key.len() > MAX_BYTES {
            let why = format!("a key may have at most {MAX_BYTES} bytes");
            return Err(MemoryError::Invalid(why));
        }
        Ok(Address(
            [&self.prefix()[..], &[START_OF_KEY], key.as_bytes()].concat(),
        ))
    }
}

fn encoded(label: &str) -> impl Iterator<Item = u8> {
    let escape = |byte| match byte {
        START_OF_KEY | END_OF_LABEL => byte + ESCAPES,
        _ => byte,
    };
    label.bytes().map(escape).chain([END_OF_LABEL])
}

fn decoded(label: &[u8]) -> String {
    let unescape = |&byte: &u8| byte.checked_sub(ESCAPES).unwrap_or(byte);
    let bytes = label.iter().take_while(|&&byte| byte != END_OF_LABEL);
    String::from_utf8_lossy(&Vec::from_iter(bytes.map(unescape))).into_owned()
}

impl<L: AsRef<str>> From<&[L]> for Namespace {
    fn from(labels: &[L]) -> Self {
        Self {
            labels: labels.iter().map(|label| label.as_ref().into()).collect(),
            partition: None,
        }
    }
}

impl<L: AsRef<str>, const N: usize> From<[L; N]> for Namespace {
    fn from(labels: [L; N]) -> Self {
        labels[..].into()
    }
}

impl<L: AsRef<str>> From<Vec<L>> for Namespace {
    fn from(labels: Vec<L>) -> Self {
        labels[..].into()
    }
}

impl From<&Namespace> for Namespace {
    fn from(namespace: &Namespace) -> Self {
        namespace.clone()
    }
}

/// A namespace and a key, as they are stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address(pub Vec<u8>);

impl Address {
    pub fn split(&self) -> (Namespace, String) {
        let mut parts = self.0.splitn(2, |&byte| byte == START_OF_KEY);
        let (labels, key) = (parts.next(), parts.next());
        let mut labels = (labels.unwrap_or_default())
            .split_inclusive(|&byte| byte == END_OF_LABEL)
            .peekable();
        let partition = labels
            .next_if(|label| label[0] == PARTITION)
            .map(|label| decoded(&label[1..]));
        let key = String::from_utf8_lossy(key.unwrap_or_default());
        (
            Namespace {
                labels: labels.map(decoded).collect(),
                partition,
            },
            key.into_owned(),
        )
    }

    /// The first bytes that come after this address.
    pub fn successor(&self) -> Vec<u8> {
        [&self.0[..], &[0]].concat()
    }
}
