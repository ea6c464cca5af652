//! How one field is stored and shown. The derive makes a column for each.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{any::Any, convert::Infallible};

use serde::{Deserialize, Serialize};

use super::{
    Update,
    change::{Change, Effect, EffectKind, Op},
    codec::{Codec, Serde},
    stored::{StateCodec, Stored, decode_map},
    upsert::{Keyed, ListEdit},
    write::{Reducer, Visit, Write, record_difference},
};
use crate::{Value, ValueError, value::Capture};

type Outcome<T = ()> = Result<T, ValueError>;

/// An item of an `upsert` list whose keys can be stored.
pub trait SerdeKeys: Keyed {
    const KEYS: Codec<Vec<Self::Key>>;
}

impl<T: Keyed<Key: Serialize + Deserialize<'static>>> SerdeKeys for T {
    const KEYS: Codec<Vec<T::Key>> = Codec::STANDARD;
}

type EncodeInput<T, I> = fn(Codec<T>, Op, &I) -> Outcome<(Op, Value)>;
type DecodeInput<T, I> = fn(Codec<T>, Op, &Value) -> Outcome<Write<T, I>>;

/// A field of type `T` whose reducer takes `I`.
pub struct Column<T, I> {
    name: &'static str,
    codec: Codec<T>,
    encode: EncodeInput<T, I>,
    decode: DecodeInput<T, I>,
}

impl<T> Column<T, Infallible> {
    pub fn plain(name: &'static str, codec: Codec<T>) -> Self {
        Self {
            name,
            codec,
            encode: |_, _, never| match *never {},
            decode: |codec, _, value| codec.read(value).map(Write::Set),
        }
    }
}

impl<T> Column<T, T> {
    pub fn reduced(name: &'static str, codec: Codec<T>) -> Self {
        Self {
            name,
            codec,
            encode: |codec, op, input| Ok((op, codec.show(input)?)),
            decode: |codec, _, value| codec.read(value).map(Write::Reduce),
        }
    }
}

impl<T, I: Serde> Column<T, I> {
    pub fn with_input(name: &'static str, codec: Codec<T>) -> Self {
        Self {
            name,
            codec,
            encode: |_, op, input| Ok((op, Codec::STANDARD.show(input)?)),
            decode: |_, _, value| I::CODEC.read(value).map(Write::Reduce),
        }
    }
}

impl<T: SerdeKeys> Column<Vec<T>, ListEdit<T>> {
    pub fn upsert(name: &'static str, codec: Codec<Vec<T>>) -> Self {
        Self {
            name,
            codec,
            encode: |codec, op, edit| match edit {
                ListEdit::Put(items) => Ok((op, codec.show(items)?)),
                ListEdit::Remove(_) => {
                    Ok((Op::Remove, T::KEYS.show(&edit.removed_keys().to_vec())?))
                }
            },
            decode: |codec, op, value| match op {
                Op::Remove => Ok(Write::Reduce(ListEdit::remove(T::KEYS.read(value)?))),
                _ => Ok(Write::Reduce(ListEdit::Put(codec.read(value)?))),
            },
        }
    }
}

impl<T: Clone, I> Column<T, I> {
    fn named<R>(&self, outcome: Outcome<R>) -> Outcome<R> {
        outcome.map_err(|error| error.within(self.name))
    }

    fn effect(&self, (kind, value): (EffectKind, Value)) -> Effect {
        let field = vec![self.name.to_owned()];
        Effect { field, kind, value }
    }

    pub fn snapshot(&self, field: &T, capture: Capture, out: &mut Vec<Effect>) -> Outcome {
        let value = self.named((self.codec.serialize)(field, capture))?;
        out.push(self.effect((EffectKind::Set, value)));
        Ok(())
    }

    pub fn changes(
        &self,
        write: &Write<T, I>,
        reducer: impl Reducer<T, I>,
        out: &mut Vec<Change>,
    ) -> Outcome {
        let (value, inputs) = write.parts();
        let set = value.map(|value| Ok((Op::Set, self.codec.show(value)?)));
        let inputs = inputs.iter();
        let reduced = inputs.map(|input| (self.encode)(self.codec, reducer.op(), input));
        for change in set.into_iter().chain(reduced) {
            let (op, value) = self.named(change)?;
            let field = vec![self.name.to_owned()];
            out.push(Change { field, op, value });
        }
        Ok(())
    }

    pub fn decode(
        &self,
        write: &mut Write<T, I>,
        rest: &[String],
        op: Op,
        value: &Value,
    ) -> Outcome {
        write.chain(self.named(match (rest, op) {
            ([_, ..], _) => Err(ValueError::new("it is no longer a nested state")),
            ([], Op::Set) => self.codec.read(value).map(Write::Set),
            ([], _) => (self.decode)(self.codec, op, value),
        })?);
        Ok(())
    }

    pub fn record(
        &self,
        field: &mut T,
        staged: Write<T, I>,
        reducer: impl Reducer<T, I>,
        out: &mut Vec<Effect>,
    ) -> Outcome {
        let effects = match staged {
            Write::None => return Ok(()),
            // The result of a fallible `with` reducer also arrives as a `Set`, but often only
            // extends the field. It goes to the last arm, which stores just the difference.
            Write::Set(value) if reducer.op() != Op::Reduce => {
                *field = value;
                self.codec
                    .store(field)
                    .map(|value| vec![(EffectKind::Set, value)])
            }
            Write::Reduce(_) | Write::Many(_) if self.codec.standard => {
                reducer.record(field, staged.into_parts().1, self.codec)
            }
            _ => record_difference(field, self.codec, |field| staged.commit(field, reducer)),
        };
        out.extend(self.named(effects)?.into_iter().map(|e| self.effect(e)));
        Ok(())
    }
}

pub fn visit_field<T: Any, I: Any>(write: &mut Write<T, I>, visit: Visit<'_>) {
    let (value, inputs) = write.parts_mut();
    value.into_iter().for_each(|value| visit(value));
    inputs.iter_mut().for_each(|input| visit(input));
}

pub fn visit_upsert<T: Any>(write: &mut Write<Vec<T>, ListEdit<T>>, visit: Visit<'_>) {
    let (value, edits) = write.parts_mut();
    let put = edits.iter_mut().filter_map(|edit| match edit {
        ListEdit::Put(items) => Some(items),
        ListEdit::Remove(_) => None,
    });
    value.into_iter().chain(put).for_each(|items| visit(items));
}

pub fn visit_nested<T: Stored>(write: &mut Write<T, Update<T>>, visit: Visit<'_>) {
    let (value, updates) = write.parts_mut();
    value.into_iter().for_each(|value| visit(value));
    updates
        .iter_mut()
        .for_each(|update| T::__visit(update, visit));
}

/// A nested state, stored as its own fields under this name.
pub struct NestedColumn(pub &'static str);

impl NestedColumn {
    /// Runs `add`, and prefixes this column's name to the field path of each entry that it adds to
    /// `out`.
    fn around<E>(
        &self,
        out: &mut Vec<E>,
        field: fn(&mut E) -> &mut Vec<String>,
        add: impl FnOnce(&mut Vec<E>) -> Outcome,
    ) -> Outcome {
        let start = out.len();
        add(out).map_err(|error| error.within(self.0))?;
        for added in &mut out[start..] {
            field(added).insert(0, self.0.to_owned());
        }
        Ok(())
    }

    pub fn snapshot<T: Stored>(
        &self,
        field: &T,
        capture: Capture,
        out: &mut Vec<Effect>,
    ) -> Outcome {
        self.around(
            out,
            |e| &mut e.field,
            |out| T::__snapshot(field, capture, out),
        )
    }

    pub fn changes<T: Stored>(
        &self,
        write: &Write<T, Update<T>>,
        _: impl Reducer<T, Update<T>>,
        out: &mut Vec<Change>,
    ) -> Outcome {
        let (value, updates) = write.parts();
        let add = |out: &mut Vec<Change>| {
            let mut effects = Vec::new();
            value.map_or(Ok(()), |value| {
                T::__snapshot(value, Capture::WHOLE, &mut effects)
            })?;
            out.extend(effects.into_iter().map(|effect| Change {
                field: effect.field,
                op: Op::Set,
                value: effect.value,
            }));
            updates
                .iter()
                .try_for_each(|update| T::__changes(update, out))
        };
        self.around(out, |change| &mut change.field, add)
    }

    pub fn decode<T: Stored>(
        &self,
        write: &mut Write<T, Update<T>>,
        rest: &[String],
        op: Op,
        value: &Value,
    ) -> Outcome {
        let mut update = T::update();
        let decoded = match rest {
            [] => decode_map::<T>(&mut update, op, value),
            [name, rest @ ..] => T::__decode(&mut update, name, rest, op, value),
        };
        write.push(update);
        decoded.map_err(|error| error.within(self.0))
    }

    pub fn record<T: Stored>(
        &self,
        field: &mut T,
        staged: Write<T, Update<T>>,
        _: impl Reducer<T, Update<T>>,
        out: &mut Vec<Effect>,
    ) -> Outcome {
        let (value, updates) = staged.into_parts();
        if let Some(value) = value {
            *field = value;
            let whole = StateCodec::NEW.snapshot(field);
            self.around(
                out,
                |effect| &mut effect.field,
                |out| whole.map(|whole| out.extend(whole)),
            )?;
        }
        let mut updates = updates.into_iter();
        let add = |out: &mut _| updates.try_for_each(|update| T::__record(field, update, out));
        self.around(out, |effect| &mut effect.field, add)
    }
}
