//! A serde value that loses nothing, for what is stored or shown.

mod blob;
mod cbor;
mod cbor_reader;
mod de;
mod probe;
mod ser;
pub(crate) mod shape;
mod tagged;
mod text;

use std::{error::Error, fmt};

use serde::{Serialize, de::DeserializeOwned};

use blob::Blob;
pub use de::Reader;
pub use ser::Capture;
use text::Text;

/// The CBOR tag that marks `Some` where it would otherwise be lost. The number spells "Some" in ASCII.
const SOME_TAG: u64 = 0x536F_6D65;

/// Any serde data, held exactly.
///
/// It has the shape that the data would have as JSON, and also keeps what JSON loses: NaN,
/// infinities, 128-bit integers, keys of any type and `Some(None)`. It implements `Serialize` and
/// `Deserialize`, so it converts to and from any format, and it displays as JSON-like text.
///
/// Bytes under the key `$base64` are the content of a file. They become Base64 in JSON, and
/// transcripts and `Display` show only their size.
///
/// ```
/// use graph_runtime::Value;
///
/// let value = Value::of(&(u128::MAX, Some(None::<u8>)))?;
/// assert_eq!(value.parse::<(u128, Option<Option<u8>>)>()?, (u128::MAX, Some(None)));
/// # Ok::<(), graph_runtime::ValueError>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value(pub(crate) Repr);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Repr {
    Null,
    /// A `Some` is kept only around `Null` or another `Some`, where leaving it out would be
    /// ambiguous.
    Some(Box<Value>),
    Bool(bool),
    Negative(i128),
    Natural(u128),
    /// The bits of an `f64`, so that equal means identical.
    Float(u64),
    Text(Text),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
}

const _: () = assert!(size_of::<Value>() <= 32);

impl Value {
    /// How deep lists, maps, structs and options may nest.
    pub const MAX_DEPTH: usize = 128;

    /// The depth limit for a stored record, which wraps users' values in a few levels of its own.
    const MAX_RECORD_DEPTH: usize = Self::MAX_DEPTH + 16;

    /// Captures `data`. Hash maps and hash sets are sorted, so equal data gives equal values.
    pub fn of<T: Serialize + ?Sized>(data: &T) -> Result<Self, ValueError> {
        data.serialize(Capture::WHOLE)
    }

    /// Reads the value as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ValueError> {
        T::deserialize(self.reader())
    }

    /// The nearest value that JSON can hold: keys, huge integers and floats that are not finite
    /// become text.
    #[must_use]
    pub fn into_json_safe(mut self) -> Self {
        self.make_json_safe();
        self
    }

    fn make_json_safe(&mut self) {
        match &mut self.0 {
            Repr::Natural(n) if u64::try_from(*n).is_err() => *self = Self::text(n.to_string()),
            Repr::Negative(n) if i64::try_from(*n).is_err() => *self = Self::text(n.to_string()),
            Repr::Float(bits) if !f64::from_bits(*bits).is_finite() => {
                *self = Self::text(f64::from_bits(*bits).to_string());
            }
            Repr::List(items) => items.iter_mut().for_each(Self::make_json_safe),
            Repr::Map(entries) => {
                for (key, value) in entries {
                    if key.as_text().is_none() {
                        *key = Self::text(key.to_string());
                    }
                    value.make_json_safe();
                }
            }
            _ => {}
        }
    }

    /// Whether the two values are equal, whatever the order of the entries in their maps.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self == other || self.clone().sorted() == other.clone().sorted()
    }

    fn sorted(self) -> Self {
        Self(match self.0 {
            Repr::List(items) => Repr::List(items.into_iter().map(Self::sorted).collect()),
            Repr::Map(entries) => {
                let entries = entries.into_iter().map(|(k, v)| (k.sorted(), v.sorted()));
                let mut entries: Vec<_> = entries.collect();
                entries.sort();
                Repr::Map(entries)
            }
            other => other,
        })
    }

    pub(crate) fn text(text: impl AsRef<str>) -> Self {
        Self(Repr::Text(text.as_ref().into()))
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Repr::Text(text) => Some(text),
            _ => None,
        }
    }

    /// How many items it has, if it is a list or a map.
    pub(crate) fn item_count(&self) -> Option<usize> {
        match &self.0 {
            Repr::List(items) => Some(items.len()),
            Repr::Map(entries) => Some(entries.len()),
            _ => None,
        }
    }

    /// Roughly how many bytes it takes when stored.
    pub(crate) fn size(&self) -> usize {
        2 + match &self.0 {
            Repr::Text(text) => text.len(),
            Repr::Bytes(bytes) => bytes.len(),
            Repr::List(items) => items.iter().map(Self::size).sum(),
            Repr::Map(entries) => entries.iter().map(|(k, v)| k.size() + v.size()).sum(),
            _ => 4,
        }
    }

    /// Roughly how many bytes it takes in memory, with the allocator's own.
    pub(crate) fn memory(&self) -> usize {
        fn spare<T>(items: &Vec<T>) -> usize {
            (items.capacity() - items.len()) * size_of::<T>()
        }
        let allocated = match &self.0 {
            Repr::Text(Text::Long(text)) => text.capacity(),
            Repr::Bytes(bytes) => bytes.capacity(),
            Repr::List(items) => spare(items) + items.iter().map(Self::memory).sum::<usize>(),
            Repr::Map(entries) => {
                let used = entries.iter().map(|(k, v)| k.memory() + v.memory());
                spare(entries) + used.sum::<usize>()
            }
            _ => return size_of::<Self>(),
        };
        size_of::<Self>() + 24 + allocated
    }

    fn integer(n: i128) -> Self {
        Self(u128::try_from(n).map_or(Repr::Negative(n), Repr::Natural))
    }

    fn float(x: f64) -> Self {
        Self(Repr::Float(x.to_bits()))
    }

    fn some(inner: Self) -> Self {
        match inner.0 {
            Repr::Null | Repr::Some(_) => Self(Repr::Some(Box::new(inner))),
            _ => inner,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Null => f.write_str("null"),
            Repr::Some(inner) => write!(f, "Some({inner})"),
            Repr::Bool(b) => write!(f, "{b}"),
            Repr::Negative(n) => write!(f, "{n}"),
            Repr::Natural(n) => write!(f, "{n}"),
            Repr::Float(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Repr::Text(text) => write!(f, "{:?}", &**text),
            Repr::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Repr::List(items) => f.debug_list().entries(items).finish(),
            Repr::Map(entries) => {
                let mut map = f.debug_map();
                for entry in entries {
                    match Blob::of(entry) {
                        Some(Blob(bytes)) => map.entry(&blob::SIZE, &bytes.len()),
                        None => map.entry(&entry.0, &entry.1),
                    };
                }
                map.finish()
            }
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why data could not become a [`Value`], or a value could not be read as a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueError {
    field: Option<String>,
    message: String,
}

impl ValueError {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self {
            field: None,
            message: message.to_string(),
        }
    }

    /// Says that the value was only being read to see whether it could be stored.
    pub(crate) fn on_reading_back(mut self) -> Self {
        self.message.insert_str(0, "it would not read back: ");
        self
    }

    /// Says that the fault lies within the field `name`.
    pub(crate) fn within(mut self, name: &str) -> Self {
        self.field = Some(dotted(name, self.field.as_deref()));
        self
    }

    /// The state's field that was at fault, with dots between nested ones.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Some(field) => write!(f, "field `{field}`: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl Error for ValueError {}

impl serde::ser::Error for ValueError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for ValueError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

/// Joins the name of a nested state to that of a field within it.
pub(crate) fn dotted(outer: &str, inner: Option<&str>) -> String {
    inner.map_or_else(|| outer.to_owned(), |inner| format!("{outer}.{inner}"))
}
