//! The text within a value. Most texts are names of fields, which need no allocation here.
//!
//! The crates for small strings either cannot append, copy byte by byte in a debug build, or bring enough
//! dependencies to slow a first build.

use std::{cmp::Ordering, ops::Deref};

use arrayvec::ArrayString;

#[derive(Clone)]
pub(crate) enum Text {
    Short(ArrayString<20>),
    Long(String),
}

impl Text {
    pub fn push_str(&mut self, more: &str) {
        match self {
            Self::Short(text) => *self = Self::Long([text, more].concat()),
            Self::Long(text) => text.push_str(more),
        }
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        ArrayString::from(text).map_or_else(|_| Self::Long(text.to_owned()), Self::Short)
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Short(text) => text,
            Self::Long(text) => text,
        }
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(other)
    }
}
