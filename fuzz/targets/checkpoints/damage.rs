//! Changes to real records. Each gets a valid checksum afterwards, or none would reach the reader.

use std::{
    collections::BTreeMap,
    mem::{self, Discriminant},
};

use arbitrary::Arbitrary;
use ciborium::Value;
use graph_runtime::store::{Key, Record};

const FORMAT: u8 = 1;
const HEADER_LEN: usize = 5;
/// Longer lists would only make the fuzzer slow.
const MAX_VALUES: usize = 1 << 10;

/// Names that the format uses, and that the samples may lack.
const WORDS: &str = "START snapshot before deferred joins ended exits value idle hold failure \
    result once question answer reached passed edited input step edit fork close set extend \
    replace remove append add min max merge concat upsert reduce";

/// A record, taken apart.
#[derive(Clone)]
pub struct Tree {
    key: Key,
    content: Value,
    /// Places in the encoded content, and what to put there.
    overwrites: Vec<(u16, u8)>,
    len: usize,
}

impl Tree {
    pub fn of(record: &Record) -> Self {
        assert_eq!(record.bytes[0], FORMAT);
        Self {
            key: record.key,
            content: ciborium::from_reader(&record.bytes[HEADER_LEN..]).unwrap(),
            overwrites: Vec::new(),
            len: usize::MAX,
        }
    }

    fn seal(self) -> Record {
        let (key, mut body) = (self.key, Vec::new());
        ciborium::into_writer(&self.content, &mut body).unwrap();
        for (place, byte) in self.overwrites {
            let place = usize::from(place) % body.len();
            body[place] = byte;
        }
        body.truncate(self.len);
        let (checkpoint, entry) = (key.checkpoint.to_le_bytes(), key.entry.to_le_bytes());
        let checksum = crc32fast::hash(&[&checkpoint[..], &entry, &body].concat());
        let bytes = [&[FORMAT][..], &checksum.to_le_bytes(), &body].concat();
        Record { key, bytes }
    }
}

pub fn seal(trees: Vec<Tree>) -> Vec<Record> {
    let by_key = BTreeMap::from_iter(trees.into_iter().map(|tree| (tree.key, tree)));
    by_key.into_values().map(Tree::seal).collect()
}

#[derive(Arbitrary, Debug)]
pub struct Damage {
    record: u8,
    /// Which of the record's values or bytes.
    place: u16,
    kind: Kind,
}

#[derive(Arbitrary, Debug)]
enum Kind {
    /// Only a value of the same type, since most others are refused at once.
    Swap(Part),
    Replace(Part),
    Push(Part),
    Insert(Part, Part),
    Pop,
    /// Makes a list 2 to this power times as long, within reason.
    Repeat(u8),
    Nest(u8),
    Overwrite(u8),
    Truncate,
    Lose,
    Duplicate(Number, Number),
}

#[derive(Arbitrary, Debug)]
enum Part {
    Copy { record: u8, place: u16 },
    Number(Number),
    Word(u8),
    Flag(bool),
    Null,
    List,
    Map,
    Cbor(Vec<u8>),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Number {
    Small(u8),
    LargestKey,
    Largest,
    Any(u64),
}

impl Damage {
    pub fn apply(&self, trees: &mut Vec<Tree>) {
        let Some(index) = usize::from(self.record).checked_rem(trees.len()) else {
            return;
        };
        let mut tree = trees[index].clone();
        let sample = match &self.kind {
            Kind::Swap(part) => Some(part.value(trees)),
            Kind::Push(_) | Kind::Repeat(_) => Some(Value::Array(Vec::new())),
            Kind::Insert(..) => Some(Value::Map(Vec::new())),
            _ => None,
        };
        let like = sample.as_ref().map(mem::discriminant);
        match (&self.kind, part_of(&mut tree.content, self.place, like)) {
            (Kind::Swap(part) | Kind::Replace(part), value) => *value = part.value(trees),
            (Kind::Push(part), Value::Array(items)) => items.push(part.value(trees)),
            (Kind::Insert(key, part), Value::Map(entries)) => {
                entries.insert(0, (key.value(trees), part.value(trees)));
            }
            (Kind::Pop, Value::Array(items)) => _ = items.pop(),
            (Kind::Pop, Value::Map(entries)) => _ = entries.pop(),
            (Kind::Repeat(power), Value::Array(items)) => {
                let size = items.iter().flat_map(parts).count().max(1);
                let times = (1 << (power % 11)).min(MAX_VALUES / size).max(1);
                *items = vec![items.clone(); times].concat();
            }
            (Kind::Nest(levels), value) => {
                for _ in 0..*levels {
                    *value = Value::Array(vec![mem::replace(value, Value::Null)]);
                }
            }
            (Kind::Overwrite(byte), _) => tree.overwrites.push((self.place, *byte)),
            (Kind::Truncate, _) => tree.len = self.place.into(),
            (Kind::Lose, _) => return drop(trees.remove(index)),
            (Kind::Duplicate(checkpoint, entry), _) => {
                let [checkpoint, entry] = [checkpoint, entry].map(|n| n.get() & Key::MAX.entry);
                tree.key = Key::new(checkpoint, entry);
                return trees.push(tree);
            }
            _ => {}
        }
        if parts(&tree.content).count() <= 2 * MAX_VALUES {
            trees[index] = tree;
        }
    }
}

impl Part {
    fn value(&self, trees: &[Tree]) -> Value {
        match self {
            Self::Copy { record, place } => {
                let mut content = trees[usize::from(*record) % trees.len()].content.clone();
                part_of(&mut content, *place, None).clone()
            }
            Self::Number(number) => number.get().into(),
            Self::Word(n) => {
                let mut words = WORDS.split_whitespace().cycle();
                words.nth((*n).into()).unwrap().into()
            }
            Self::Flag(flag) => (*flag).into(),
            Self::Null => Value::Null,
            Self::List => Value::Array(Vec::new()),
            Self::Map => Value::Map(Vec::new()),
            Self::Cbor(bytes) => ciborium::from_reader(&bytes[..]).unwrap_or(Value::Null),
        }
    }
}

impl Number {
    fn get(self) -> u64 {
        match self {
            Self::Small(n) => u64::from(n % 12),
            Self::LargestKey => Key::MAX.entry,
            Self::Largest => u64::MAX,
            Self::Any(n) => n,
        }
    }
}

/// `whole` and all the values within it, in the order written.
fn parts(whole: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![whole];
    std::iter::from_fn(move || {
        let part = pending.pop()?;
        match part {
            Value::Array(items) => pending.extend(items.iter().rev()),
            Value::Map(entries) => pending.extend(entries.iter().rev().flat_map(|(k, v)| [v, k])),
            _ => {}
        }
        Some(part)
    })
}

/// One of the [`parts`], of the type `like` if there is any such.
fn part_of(whole: &mut Value, place: u16, like: Option<Discriminant<Value>>) -> &mut Value {
    let fits = |part| like.is_none_or(|like| like == mem::discriminant(part));
    let places = parts(whole).enumerate().filter(|(_, part)| fits(*part));
    let places = Vec::from_iter(places.map(|(place, _)| place));
    let chosen = usize::from(place).checked_rem(places.len());
    let mut pending = vec![whole];
    for _ in 0..chosen.map_or(0, |chosen| places[chosen]) {
        match pending.pop().unwrap() {
            Value::Array(items) => pending.extend(items.iter_mut().rev()),
            Value::Map(entries) => {
                pending.extend(entries.iter_mut().rev().flat_map(|(k, v)| [v, k]))
            }
            _ => {}
        }
    }
    pending.pop().unwrap()
}
