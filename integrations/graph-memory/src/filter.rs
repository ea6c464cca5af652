//! Conditions on a document's fields.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use serde_json::{Number, Value};

/// How a field must compare with a value, in [`Search::filter`](crate::Search::filter).
///
/// Numbers are ordered by value and texts by code point. Other values are only equal or not. A
/// field that is missing counts as `null`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Is {
    /// The field equals the value.
    Equal,
    /// The field does not equal the value.
    NotEqual,
    /// The field is less than the value.
    Below,
    /// The field is less than the value, or equals it.
    AtMost,
    /// The field is greater than the value.
    Above,
    /// The field is greater than the value, or equals it.
    AtLeast,
}

impl Is {
    /// The outcomes of a comparison that pass. `None` is that of unequal values that have no order.
    pub(crate) fn outcomes(self) -> &'static [Option<Ordering>] {
        match self {
            Self::Equal => &[Some(Equal)],
            Self::NotEqual => &[Some(Less), Some(Greater), None],
            Self::Below => &[Some(Less)],
            Self::AtMost => &[Some(Less), Some(Equal)],
            Self::Above => &[Some(Greater)],
            Self::AtLeast => &[Some(Greater), Some(Equal)],
        }
    }
}

/// The names that lead from a document's root to one of its fields.
#[derive(Clone, Debug)]
pub(crate) struct Path(pub Vec<String>);

impl Path {
    pub fn new(names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self(names.into_iter().map(|name| name.as_ref().into()).collect())
    }

    pub fn follow<'a>(&self, root: &'a Value) -> &'a Value {
        self.0.iter().fold(root, |value, name| &value[name])
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub path: Path,
    pub is: Is,
    pub value: Value,
}

/// Conditions that must all hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter(pub Vec<Condition>);

impl Filter {
    pub fn accepts(&self, json: &str) -> bool {
        let holds = |document: Value| {
            self.0.iter().all(|Condition { path, is, value }| {
                (is.outcomes()).contains(&compare(path.follow(&document), value))
            })
        };
        self.0.is_empty() || serde_json::from_str(json).is_ok_and(holds)
    }
}

fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    let same = |a, b| compare(a, b) == Some(Equal);
    let is_equal = match (a, b) {
        (Value::Number(a), Value::Number(b)) => return compare_numbers(a, b),
        (Value::String(a), Value::String(b)) => return Some(a.cmp(b)),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            let is_in_b = |(name, a)| b.get::<String>(name).is_some_and(|b| same(a, b));
            a.len() == b.len() && a.iter().all(is_in_b)
        }
        _ => a == b,
    };
    is_equal.then_some(Equal)
}

fn compare_numbers(a: &Number, b: &Number) -> Option<Ordering> {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}
