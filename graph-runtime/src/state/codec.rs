//! How one type becomes a [`Value`], and is read back from one.

#![allow(missing_docs, reason = "public only for generated code")]

use serde::{Deserialize, Serialize};

use crate::{
    Value, ValueError,
    value::{Capture, Reader},
};

type Outcome<T> = Result<T, ValueError>;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored or shown",
    label = "this needs serde",
    note = "add `#[derive(Serialize, Deserialize)]` to `{Self}`",
    note = "the derives need `serde = {{ version = \"1\", features = [\"derive\"] }}`"
)]
pub trait Serde: Sized {
    // The serde traits are not supertraits, because rustc cannot choose between two `for<'_>`
    // bounds that imply the same supertrait.
    const CODEC: Codec<Self>;

    fn schema() -> Value;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + Deserialize<'static>> Serde for T {
    const CODEC: Codec<T> = Codec {
        serialize: |data, out| data.serialize(out),
        deserialize: |input| T::deserialize(input),
        standard: true,
    };

    fn schema() -> Value {
        Value::schema_of::<T>()
    }
}

/// The functions that convert a type to and from a [`Value`]: the type's own serde impls, or those
/// that `#[serde(with)]` names.
pub struct Codec<T> {
    pub serialize: fn(&T, Capture) -> Outcome<Value>,
    pub deserialize: fn(Reader<'_>) -> Outcome<T>,
    /// Whether these are the type's own impls. Only then is a list known to serialize item by item,
    /// so that new items can be stored without the rest.
    pub standard: bool,
}

impl<T> Clone for Codec<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Codec<T> {}

impl<T: Serde> Codec<T> {
    pub const STANDARD: Self = T::CODEC;
}

impl<T> Codec<T> {
    pub(crate) fn show(self, data: &T) -> Outcome<Value> {
        (self.serialize)(data, Capture::WHOLE)
    }

    /// Like `show`, but fails if the value cannot be read back.
    pub(crate) fn store(self, data: &T) -> Outcome<Value> {
        let value = self.show(data)?;
        self.read(&value).map_err(ValueError::on_reading_back)?;
        Ok(value)
    }

    pub(crate) fn read(self, value: &Value) -> Outcome<T> {
        (self.deserialize)(value.reader())
    }
}
