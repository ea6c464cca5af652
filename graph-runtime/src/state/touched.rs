//! Which fields an update really writes. A step compares these to find conflicts as it runs.

#![allow(missing_docs, reason = "public only for generated code")]

use super::Field;

/// Fields by position, as in a [`WriteSet`](super::write_set::WriteSet).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touched {
    written: u128,
    overwritten: u128,
}

impl Touched {
    pub const NONE: Self = Self {
        written: 0,
        overwritten: 0,
    };

    #[inline]
    pub(crate) fn field(index: usize, overwrites: bool) -> Self {
        Self {
            written: 1 << index,
            overwritten: u128::from(overwrites) << index,
        }
    }

    #[inline]
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            written: self.written | other.written,
            overwritten: self.overwritten | other.overwritten,
        }
    }

    /// The writes to `append` and `merge` fields, which can be combined before they reach the
    /// state.
    pub(crate) const fn growth(fields: &[Field]) -> Self {
        let (mut all, mut index) = (Self::NONE, 0);
        while index < fields.len() {
            all.written |= (fields[index].grows as u128) << index;
            index += 1;
        }
        all
    }

    #[inline]
    pub(crate) fn is_within(self, other: Self) -> bool {
        self.or(other) == other
    }

    pub(crate) fn writes(self, index: usize) -> bool {
        self.written >> index & 1 == 1
    }

    #[inline]
    pub(crate) fn overwrites_any(self) -> bool {
        self.overwritten != 0
    }

    /// The first field that both write and either overwrites.
    #[inline]
    pub(crate) fn clash(self, other: Self) -> Option<usize> {
        let first = |fields: u128| (fields != 0).then_some(fields.trailing_zeros() as usize);
        first(self.overwritten & other.written).or(first(other.overwritten & self.written))
    }
}
