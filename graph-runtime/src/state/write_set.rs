//! Which fields a node may write: as a type for its signature, and as a const for the checks.

#![allow(missing_docs, reason = "public only for generated code")]

use std::marker::PhantomData;

use super::Field;

/// A set of fields, with one bit for each position. This is why a state has at most 128 fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteSet {
    written: u128,
    overwritten: u128,
    /// The fields that a narrow update names, which is what `#[needs]` counts.
    provided: u128,
}

impl WriteSet {
    pub const NONE: Self = Self {
        written: 0,
        overwritten: 0,
        provided: 0,
    };
    pub const ANY: Self = Self {
        written: u128::MAX,
        overwritten: u128::MAX,
        provided: 0,
    };

    const fn named(index: usize, overwrites: bool) -> Self {
        Self {
            written: 1 << index,
            overwritten: (overwrites as u128) << index,
            provided: 1 << index,
        }
    }

    #[must_use]
    pub const fn or(self, other: Self) -> Self {
        Self {
            written: self.written | other.written,
            overwritten: self.overwritten | other.overwritten,
            provided: self.provided | other.provided,
        }
    }

    /// Combines the write sets of a node and its fallback. Either may produce the update, so a
    /// field is provided only if both name it.
    #[must_use]
    pub const fn or_else(self, fallback: Self) -> Self {
        Self {
            provided: self.provided & fallback.provided,
            ..self.or(fallback)
        }
    }

    /// The writes of a graph with these nodes. It provides nothing, since it may skip any of them.
    pub const fn union(sets: &[Self]) -> Self {
        let (mut all, mut index) = (Self::NONE, 0);
        while index < sets.len() {
            all = all.or(sets[index]);
            index += 1;
        }
        Self { provided: 0, ..all }
    }

    /// Counts each write to a plain field as overwriting.
    #[must_use]
    pub const fn on(mut self, fields: &[Field]) -> Self {
        let mut index = 0;
        while index < fields.len() {
            if fields[index].overwrites {
                self.overwritten |= self.written & (1 << index);
            }
            index += 1;
        }
        self
    }

    #[cfg(feature = "testing")]
    pub(crate) const fn is_within(self, other: Self) -> bool {
        self.written & !other.written == 0 && self.overwritten & !other.overwritten == 0
    }

    pub(crate) const fn writes(self, index: usize) -> bool {
        self.written >> index & 1 == 1
    }

    pub(crate) const fn provides(self, index: usize) -> bool {
        self.provided >> index & 1 == 1
    }

    pub(crate) const fn overwrites_any(self) -> bool {
        self.overwritten != 0
    }

    pub(crate) const fn is_any(self) -> bool {
        self.overwritten == u128::MAX
    }

    /// The first field that this set overwrites and `other` writes.
    pub(crate) const fn overwrites_of(self, other: Self) -> Option<usize> {
        match self.overwritten & other.written {
            0 => None,
            fields => Some(fields.trailing_zeros() as usize),
        }
    }
}

/// The fields that an [`Update`](type@crate::Update) may write. [`Update!`](crate::Update!) makes one.
pub trait FieldList: Send + Sync + 'static {
    #[doc(hidden)]
    const __SET: WriteSet;
}

/// The [`FieldList`] of `Update<S>`: any field, in any way.
#[derive(Debug)]
pub struct AnyField;

/// The end of a list.
pub struct NoField;

/// The field at `INDEX`, and then the `Rest`.
pub struct And<const INDEX: usize, const REPLACE: bool, Rest>(PhantomData<Rest>);

impl FieldList for AnyField {
    const __SET: WriteSet = WriteSet::ANY;
}

impl FieldList for NoField {
    const __SET: WriteSet = WriteSet::NONE;
}

impl<const INDEX: usize, const REPLACE: bool, Rest: FieldList> FieldList
    for And<INDEX, REPLACE, Rest>
{
    const __SET: WriteSet = Rest::__SET.or(WriteSet::named(INDEX, REPLACE));
}

/// Looks up a field by the hash of its name, which is all that `Update!` knows about the field.
#[diagnostic::on_unimplemented(
    message = "the state `{Self}` has no field of this name",
    label = "no such field"
)]
pub trait HasField<const NAME: u64> {
    type And<const REPLACE: bool, Rest: FieldList>: FieldList;
    /// The state's update type for the field list `And<REPLACE, Rest>`.
    type Update<const REPLACE: bool, Rest: FieldList>;
}

/// The list allows this kind of write to the field at `INDEX`. `At` is where in the list it says
/// so, and is there only to keep the impls apart.
pub trait Allows<const INDEX: usize, const REPLACE: bool, At> {}

pub struct Here;
pub struct Later<At>(PhantomData<At>);

impl<const I: usize, const R: bool> Allows<I, R, Here> for AnyField {}
impl<const I: usize, const R: bool, Rest> Allows<I, false, Here> for And<I, R, Rest> {}
impl<const I: usize, Rest> Allows<I, true, Here> for And<I, true, Rest> {}
impl<const I: usize, const R: bool, const J: usize, const Q: bool, Rest, At> Allows<I, R, Later<At>>
    for And<J, Q, Rest>
where
    Rest: Allows<I, R, At>,
{
}
