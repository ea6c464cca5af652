//! The reducers that `#[reduce(..)]` names.
//!
//! Each reducer is made by a function whose bounds say which field types it fits. The reducer's own
//! type does not repeat those bounds, so a reducer on the wrong type gives only one error. It holds
//! function pointers instead, which the optimiser turns into direct calls.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    convert::Infallible,
    hash::{BuildHasher, Hash},
    time::Duration,
};

use super::{
    Refusal, State, Update,
    change::{EffectKind, Op},
    codec::Codec,
    write::{Reducer, Write},
};
use crate::{BoxError, Value, ValueError};

/// A reducer that is just a function.
pub struct Fold<T, I, R = ()> {
    op: Op,
    fold: fn(&mut T, I) -> R,
    can_fail: bool,
    verdict: fn(R) -> Result<(), BoxError>,
}

impl<T, I, R: Verdict> Fold<T, I, R> {
    #[inline]
    fn new(op: Op, fold: fn(&mut T, I) -> R) -> Self {
        Self {
            op,
            fold,
            can_fail: R::CAN_FAIL,
            verdict: R::into_result,
        }
    }
}

impl<T: Clone, I, R> Reducer<T, I> for Fold<T, I, R> {
    fn op(&self) -> Op {
        self.op
    }

    #[inline]
    fn can_fail(&self) -> bool {
        self.can_fail
    }

    #[inline]
    fn reduce(&self, field: &mut T, input: I) -> Result<(), BoxError> {
        (self.verdict)((self.fold)(field, input))
    }
}

#[diagnostic::on_unimplemented(
    message = "a reducer cannot return `{Self}`",
    note = "change the field in place, and return `()` or a `Result<(), E>`"
)]
pub trait Verdict {
    const CAN_FAIL: bool;
    fn into_result(self) -> Result<(), BoxError>;
}

impl Verdict for () {
    const CAN_FAIL: bool = false;

    #[inline]
    fn into_result(self) -> Result<(), BoxError> {
        Ok(())
    }
}

impl<E: Into<BoxError>> Verdict for Result<(), E> {
    const CAN_FAIL: bool = true;

    #[inline]
    fn into_result(self) -> Result<(), BoxError> {
        self.map_err(Into::into)
    }
}

#[inline]
pub fn plain<T>() -> Fold<T, Infallible> {
    Fold::new(Op::Set, |_, _| {})
}

#[inline]
pub fn with<T, I, R: Verdict>(reduce: fn(&mut T, I) -> R) -> Fold<T, I, R> {
    Fold::new(Op::Reduce, reduce)
}

/// A reducer that adds its input's parts to the field, so the input alone describes the change.
pub struct Grow<T> {
    op: Op,
    extend: fn(&mut T, T),
    /// Removes the parts of an input that would not change the field, so that they are not stored.
    drop_known: fn(&T, &mut T),
}

impl<T: Clone> Reducer<T, T> for Grow<T> {
    fn op(&self) -> Op {
        self.op
    }

    #[inline]
    fn reduce(&self, field: &mut T, input: T) -> Result<(), BoxError> {
        (self.extend)(field, input);
        Ok(())
    }

    /// Folds a step's inputs into one as they come, so that a wide step keeps no list of them.
    #[inline]
    fn stage(&self, _: &T, staged: &mut Write<T, T>, input: T) -> Result<(), Refusal> {
        match staged {
            Write::Reduce(so_far) | Write::Set(so_far) => (self.extend)(so_far, input),
            Write::None | Write::Many(_) => staged.push(input),
        }
        Ok(())
    }

    fn record(
        &self,
        field: &mut T,
        inputs: Vec<T>,
        codec: Codec<T>,
    ) -> Result<Vec<(EffectKind, Value)>, ValueError> {
        let Some(mut all) = inputs.into_iter().reduce(|mut all, input| {
            (self.extend)(&mut all, input);
            all
        }) else {
            return Ok(Vec::new());
        };
        (self.drop_known)(field, &mut all);
        let added = codec.store(&all)?;
        (self.extend)(field, all);
        Ok(vec![(EffectKind::Extend, added)])
    }
}

#[diagnostic::on_unimplemented(
    message = "`append` needs a `Vec` or a `VecDeque`, not `{Self}`",
    label = "does not fit the field's type",
    note = "use `concat` for text, `merge` for maps and sets, or `with = your_function`"
)]
pub trait List: Clone + IntoIterator + Extend<Self::Item> {}

#[diagnostic::do_not_recommend]
impl<T: Clone> List for Vec<T> {}
#[diagnostic::do_not_recommend]
impl<T: Clone> List for VecDeque<T> {}

#[inline]
pub fn append<T: List>() -> Grow<T> {
    Grow {
        op: Op::Append,
        extend: |field: &mut T, items: T| field.extend(items),
        drop_known: |_, _| {},
    }
}

#[diagnostic::on_unimplemented(
    message = "`merge` needs a map or a set, not `{Self}`",
    label = "does not fit the field's type",
    note = "it fits `HashMap`, `BTreeMap`, `HashSet` and `BTreeSet`; use `append` for lists"
)]
pub trait Table: Clone + IntoIterator + Extend<Self::Item> {
    /// Removes from the input the members that a set already has. A set is stored as a list, which
    /// would otherwise hold such a member twice.
    fn drop_known(&self, _input: &mut Self) {}
}

#[diagnostic::do_not_recommend]
impl<K: Clone + Eq + Hash, V: Clone, H: Clone + BuildHasher> Table for HashMap<K, V, H> {}
#[diagnostic::do_not_recommend]
impl<K: Clone + Eq + Hash, H: Clone + BuildHasher> Table for HashSet<K, H> {
    fn drop_known(&self, input: &mut Self) {
        input.retain(|member| !self.contains(member));
    }
}
#[diagnostic::do_not_recommend]
impl<K: Clone + Ord, V: Clone> Table for BTreeMap<K, V> {}
#[diagnostic::do_not_recommend]
impl<K: Clone + Ord> Table for BTreeSet<K> {
    fn drop_known(&self, input: &mut Self) {
        input.retain(|member| !self.contains(member));
    }
}

#[inline]
pub fn merge<T: Table>() -> Grow<T> {
    Grow {
        op: Op::Merge,
        extend: |field: &mut T, entries: T| field.extend(entries),
        drop_known: T::drop_known,
    }
}

/// A field with `#[reduce(add)]`: a number, a `Duration`, or an amount of your own.
///
/// ```
/// use graph_runtime::{Addable, prelude::*};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Pence(u32);
///
/// impl Addable for Pence {
///     fn checked_add(&self, other: Self) -> Option<Self> {
///         self.0.checked_add(other.0).map(Pence)
///     }
/// }
///
/// #[derive(State, Clone)]
/// struct Bill {
///     #[reduce(add)]
///     total: Pence,
/// }
///
/// let mut bill = Bill { total: Pence(5) };
/// bill.apply(Bill::update().total(Pence(2)))?;
/// assert!(bill.apply(Bill::update().total(Pence(u32::MAX))).is_err());
/// assert_eq!(bill.total, Pence(7));
/// # Ok::<(), RunError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`add` needs a number or a `Duration`, not `{Self}`",
    label = "does not fit the field's type",
    note = "use `append` for lists, `concat` for text, or `with = your_function`",
    note = "a number type of your own can implement `Addable`"
)]
pub trait Addable: Clone {
    /// The sum, or `None` if it overflows, which fails the step.
    fn checked_add(&self, other: Self) -> Option<Self>;
}

macro_rules! numbers {
    ($($ty:ty)*: |$a:ident, $b:ident| $sum:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Addable for $ty {
            #[inline]
            fn checked_add(&self, $b: Self) -> Option<Self> {
                let $a = *self;
                $sum
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize Duration: |a, b| a.checked_add(b));
numbers!(f32 f64: |a, b| Some(a + b).filter(|sum| sum.is_finite() || !a.is_finite() || !b.is_finite()));

#[inline]
pub fn add<T: Addable>() -> Fold<T, T, Result<(), &'static str>> {
    Fold::new(Op::Add, |field: &mut T, input| {
        *field = field.checked_add(input).ok_or("the sum overflows")?;
        Ok(())
    })
}

#[diagnostic::on_unimplemented(
    message = "`min` and `max` need values that can be compared, and `{Self}` cannot",
    label = "does not fit the field's type",
    note = "derive `PartialEq` and `PartialOrd` for it"
)]
pub trait Comparable: Clone {
    /// Whether this is better than `current`. NaN never is, and anything is better than NaN.
    fn beats(&self, current: &Self, least: bool) -> bool;
}

#[diagnostic::do_not_recommend]
impl<T: Clone + PartialOrd> Comparable for T {
    fn beats(&self, current: &Self, least: bool) -> bool {
        let better = if least {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        self.partial_cmp(current) == Some(better) || current.partial_cmp(current).is_none()
    }
}

#[inline]
pub fn best<T: Comparable, const LEAST: bool>() -> Fold<T, T> {
    Fold::new(if LEAST { Op::Min } else { Op::Max }, |field, input: T| {
        if input.beats(field, LEAST) {
            *field = input;
        }
    })
}

/// `min` or `max` for an `Option` field, where `None` means that there is no value yet. `Option`'s
/// own order would make `None` the least value of all.
#[inline]
pub fn best_some<T: Comparable, const LEAST: bool>() -> Fold<Option<T>, Option<T>> {
    Fold::new(best::<T, LEAST>().op, |field, input: Option<T>| {
        if let Some(input) = input
            && field.as_ref().is_none_or(|now| input.beats(now, LEAST))
        {
            *field = Some(input);
        }
    })
}

#[diagnostic::on_unimplemented(
    message = "`concat` needs a `String`, not `{Self}`",
    label = "does not fit the field's type",
    note = "use `append` for lists"
)]
pub trait Text: Clone {
    fn string(&mut self) -> &mut String;
}

#[diagnostic::do_not_recommend]
impl Text for String {
    fn string(&mut self) -> &mut String {
        self
    }
}

pub struct Concat<T> {
    separator: &'static str,
    string: fn(&mut T) -> &mut String,
}

impl<T: Clone> Reducer<T, T> for Concat<T> {
    fn op(&self) -> Op {
        Op::Concat
    }

    fn reduce(&self, field: &mut T, mut input: T) -> Result<(), BoxError> {
        let (field, input) = ((self.string)(field), (self.string)(&mut input));
        if !field.is_empty() && !input.is_empty() {
            field.push_str(self.separator);
        }
        field.push_str(input);
        Ok(())
    }

    fn record(
        &self,
        field: &mut T,
        inputs: Vec<T>,
        _: Codec<T>,
    ) -> Result<Vec<(EffectKind, Value)>, ValueError> {
        let before = (self.string)(field).len();
        self.commit(field, inputs);
        let added = Value::text(&(self.string)(field)[before..]);
        Ok(vec![(EffectKind::Extend, added)])
    }
}

#[inline]
pub fn concat<T: Text>(separator: &'static str) -> Concat<T> {
    Concat {
        separator,
        string: T::string,
    }
}

struct Nested;

impl<T: State> Reducer<T, Update<T>> for Nested {
    fn op(&self) -> Op {
        Op::Reduce
    }

    fn reduce(&self, field: &mut T, staged: Update<T>) -> Result<(), BoxError> {
        T::__commit(field, staged);
        Ok(())
    }

    fn overwrites(&self, update: &Update<T>) -> bool {
        T::__touched(update).overwrites_any()
    }

    /// Stages the nested state field by field, so that a fallible reducer copies only its own
    /// field.
    fn stage(
        &self,
        field: &T,
        staged: &mut Write<T, Update<T>>,
        update: Update<T>,
    ) -> Result<(), Refusal> {
        if let Write::Reduce(inner) = staged {
            return T::__stage(field, inner, update);
        }
        let mut inner = T::update();
        if let Write::Set(copy) = staged {
            T::__stage(copy, &mut inner, update)?;
            T::__commit(copy, inner);
        } else {
            T::__stage(field, &mut inner, update)?;
            *staged = Write::Reduce(inner);
        }
        Ok(())
    }
}

pub fn nested<T: State>() -> impl Reducer<T, Update<T>> {
    Nested
}
