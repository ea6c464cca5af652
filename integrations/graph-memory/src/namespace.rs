//! Namespaces, and the bytes by which a document is stored and ordered.
//!
//! An address is each label followed by `END_OF_LABEL`, then `START_OF_KEY`, then the key. No label
//! holds either byte, so one namespace's bytes start another's only if its whole labels do.

use sha2::{Digest, Sha256};

use crate::error::{MemoryError, Result};

const START_OF_KEY: u8 = 0;
const END_OF_LABEL: u8 = 1;
/// UTF-8 never has this byte or those above it, so they can stand for the two markers in a label.
const ESCAPES: u8 = 0xFD;

/// Starts the terms that stand for namespaces. No word holds it.
pub(crate) const TERM_MARK: char = '§';

const MAX_LABELS: usize = 32;
/// A namespace and a key of this size fit one entry of a PostgreSQL index.
const MAX_BYTES: usize = 1024;

/// A list of labels, such as `["users", "ann"]`. A label is any text, and is compared exactly.
///
/// The default has no labels. It holds no documents itself, and every namespace is under it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Namespace(Vec<String>);

impl Namespace {
    /// The labels, with the outermost first.
    pub fn labels(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn truncate(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    /// What every address under this namespace starts with.
    pub(crate) fn prefix(&self) -> Vec<u8> {
        self.0.iter().flat_map(|label| encoded(label)).collect()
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
        self.0.iter().scan(Sha256::new(), |hasher, label| {
            hasher.update(Vec::from_iter(encoded(label)));
            let hash = hasher.clone().finalize().into_iter().take(8);
            let hash = hash.fold(0, |hash, byte| hash << 8 | u64::from(byte));
            Some(format!("{TERM_MARK}{hash:x}"))
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.len() > MAX_LABELS || self.0.iter().map(String::len).sum::<usize>() > MAX_BYTES {
            return Err(MemoryError::Invalid(format!(
                "a namespace may have at most {MAX_LABELS} labels, of {MAX_BYTES} bytes in all"
            )));
        }
        Ok(())
    }

    pub(crate) fn address(&self, key: &str) -> Result<Address> {
        self.check()?;
        if self.0.is_empty() {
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
        Self(labels.iter().map(|label| label.as_ref().into()).collect())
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
        let labels = (labels.unwrap_or_default()).split_inclusive(|&byte| byte == END_OF_LABEL);
        let key = String::from_utf8_lossy(key.unwrap_or_default());
        (Namespace(labels.map(decoded).collect()), key.into_owned())
    }

    /// The first bytes that come after this address.
    pub fn successor(&self) -> Vec<u8> {
        [&self.0[..], &[0]].concat()
    }
}
