//! One field's part of an update.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{any::Any, mem};

use super::{Refusal, touched::Touched};
use crate::{
    BoxError, Value, ValueError,
    state::{
        change::{EffectKind, Op, difference},
        codec::Codec,
    },
};

/// What an update does to a field of type `T`, whose reducer takes `I`.
#[derive(Clone, Default)]
pub enum Write<T, I> {
    #[default]
    None,
    Reduce(I),
    Set(T),
    /// An optional new value, followed by reducer inputs. They are boxed, since this variant is
    /// rare and updates are moved often.
    Many(Box<(Option<T>, Vec<I>)>),
}

/// Is given a value that an update writes, and may change it.
pub type Visit<'a> = &'a dyn Fn(&mut dyn Any);

/// How a field takes writes.
pub trait Reducer<T: Clone, I> {
    fn op(&self) -> Op;

    fn can_fail(&self) -> bool {
        false
    }

    fn reduce(&self, field: &mut T, input: I) -> Result<(), BoxError>;

    /// Whether this input discards what another task wrote.
    fn overwrites(&self, _input: &I) -> bool {
        false
    }

    /// Adds `input` to `staged`. Whatever can fail happens here, on a copy of the field.
    #[inline]
    fn stage(&self, field: &T, staged: &mut Write<T, I>, input: I) -> Result<(), Refusal> {
        match staged {
            Write::None if self.can_fail() => {
                let mut copy = field.clone();
                self.reduce(&mut copy, input).map_err(Refusal::new)?;
                *staged = Write::Set(copy);
            }
            Write::Set(copy) => self.reduce(copy, input).map_err(Refusal::new)?,
            _ => staged.push(input),
        }
        Ok(())
    }

    #[inline]
    fn commit(&self, field: &mut T, inputs: impl IntoIterator<Item = I>) {
        for input in inputs {
            // An input that could fail was turned into a `Set` by `stage`.
            let _ = self.reduce(field, input);
        }
    }

    /// Commits the inputs, and returns their effects on the field.
    fn record(
        &self,
        field: &mut T,
        inputs: Vec<I>,
        codec: Codec<T>,
    ) -> Result<Vec<(EffectKind, Value)>, ValueError> {
        record_difference(field, codec, |field| self.commit(field, inputs))
    }
}

/// Finds what `change` does by looking at the whole field before and after.
pub(super) fn record_difference<T>(
    field: &mut T,
    codec: Codec<T>,
    change: impl FnOnce(&mut T),
) -> Result<Vec<(EffectKind, Value)>, ValueError> {
    let before = codec.show(field)?;
    change(field);
    Ok(Vec::from_iter(difference(&before, codec.store(field)?)))
}

impl<T, I> Write<T, I> {
    /// Adds an input after whatever is here.
    #[inline]
    pub fn push(&mut self, input: I) {
        match self {
            Self::None => *self = Self::Reduce(input),
            Self::Many(many) => many.1.push(input),
            Self::Reduce(_) | Self::Set(_) => self.push_second(input),
        }
    }

    fn push_second(&mut self, input: I) {
        let (value, mut inputs) = mem::take(self).into_parts();
        inputs.push(input);
        *self = Self::Many(Box::new((value, inputs)));
    }

    #[inline]
    pub fn chain(&mut self, later: Self) {
        match later {
            Self::None => {}
            Self::Reduce(input) => self.push(input),
            Self::Many(many) if many.0.is_none() => many.1.into_iter().for_each(|i| self.push(i)),
            replacement => *self = replacement,
        }
    }

    pub(super) fn into_parts(self) -> (Option<T>, Vec<I>) {
        match self {
            Self::None => (None, Vec::new()),
            Self::Reduce(input) => (None, vec![input]),
            Self::Set(value) => (Some(value), Vec::new()),
            Self::Many(many) => *many,
        }
    }

    pub(super) fn parts_mut(&mut self) -> (Option<&mut T>, &mut [I]) {
        match self {
            Self::None => (None, &mut []),
            Self::Reduce(input) => (None, std::slice::from_mut(input)),
            Self::Set(value) => (Some(value), &mut []),
            Self::Many(many) => (many.0.as_mut(), &mut many.1),
        }
    }

    #[inline]
    pub(super) fn parts(&self) -> (Option<&T>, &[I]) {
        match self {
            Self::None => (None, &[]),
            Self::Reduce(input) => (None, std::slice::from_ref(input)),
            Self::Set(value) => (Some(value), &[]),
            Self::Many(many) => (many.0.as_ref(), &many.1),
        }
    }
}

impl<T: Clone, I> Write<T, I> {
    #[inline]
    pub fn touched(&self, index: usize, reducer: impl Reducer<T, I>) -> Touched {
        match self.parts() {
            (None, []) => Touched::NONE,
            (None, inputs) => Touched::field(index, inputs.iter().any(|i| reducer.overwrites(i))),
            (Some(_), _) => Touched::field(index, true),
        }
    }

    #[inline]
    pub fn stage(
        &mut self,
        later: Self,
        field: &T,
        name: &str,
        reducer: impl Reducer<T, I>,
    ) -> Result<(), Refusal> {
        let staged = match later {
            Self::None => Ok(()),
            Self::Reduce(input) => reducer.stage(field, self, input),
            other => self.stage_other(other, field, reducer),
        };
        staged.map_err(|refusal| refusal.within(name))
    }

    /// The rare cases of `stage`. They are split out so that the match in `stage` needs no jump
    /// table, since an indirect jump for each field would be a large part of a step's time.
    #[inline(never)]
    fn stage_other(
        &mut self,
        later: Self,
        field: &T,
        reducer: impl Reducer<T, I>,
    ) -> Result<(), Refusal> {
        let (value, inputs) = later.into_parts();
        self.chain(value.map_or(Self::None, Self::Set));
        let mut inputs = inputs.into_iter();
        inputs.try_for_each(|input| reducer.stage(field, self, input))
    }

    #[inline]
    pub fn commit(self, field: &mut T, reducer: impl Reducer<T, I>) {
        match self {
            Self::None => {}
            Self::Set(value) => *field = value,
            inputs => inputs.commit_inputs(field, reducer),
        }
    }

    /// The reducer cases of `commit`, split out for the same reason as `stage_other`.
    #[inline(never)]
    fn commit_inputs(self, field: &mut T, reducer: impl Reducer<T, I>) {
        match self {
            Self::Reduce(input) => reducer.commit(field, [input]),
            // Once a write has a new value, staging reduces later inputs into that value. So a
            // staged `Many` holds only inputs.
            many => reducer.commit(field, many.into_parts().1),
        }
    }
}
