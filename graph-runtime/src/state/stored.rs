//! States that can be stored and shown.

use super::{
    State, Update,
    change::{Change, Effect, Op},
    fields::{Fields, nest},
    write::Visit,
};
use crate::{
    Value, ValueError,
    value::{Capture, Repr},
};

type Outcome<T = ()> = Result<T, ValueError>;

/// A [`State`] that can be kept in a thread or shown in a transcript.
///
/// `#[derive(State)]` implements it whenever the struct is `Default` and every field is `Serialize`
/// and `Deserialize`. Fields go by their serde names.
#[diagnostic::on_unimplemented(
    message = "the state `{Self}` cannot be stored or shown",
    note = "it must be `Default`, and each field must be `Serialize` and `Deserialize`"
)]
pub trait Stored: State + Default {
    /// The state as a map by field name.
    fn to_value(&self) -> Result<Value, ValueError> {
        StateCodec::NEW.to_value(self)
    }

    /// An update from a map by field name, such as a request's JSON. Each value goes through its
    /// field's reducer, and an unknown field is an error.
    fn update_from_value(fields: &Value) -> Result<Update<Self>, ValueError> {
        let mut update = Self::update();
        decode_map::<Self>(&mut update, Op::Reduce, fields)?;
        Ok(update)
    }

    /// Like [`update_from_value`](Self::update_from_value), but each value replaces its field.
    fn replacement_from_value(fields: &Value) -> Result<Update<Self>, ValueError> {
        let mut update = Self::update();
        decode_map::<Self>(&mut update, Op::Set, fields)?;
        Ok(update)
    }

    /// A JSON Schema of [`to_value`](Self::to_value), inferred as by [`Value::schema_of`]. A field with
    /// a reducer has that reducer's name under `x-reducer`.
    #[doc(hidden)]
    fn fields_schema() -> Value;

    #[doc(hidden)]
    const __VERSION: u32;

    /// The state that supplies the value of each field that the stored state lacks.
    #[doc(hidden)]
    fn __blank() -> Self;

    /// Reads a state of an earlier version.
    #[doc(hidden)]
    fn __migrate(version: u32, _fields: &Fields) -> Outcome<Self> {
        Err(ValueError::new(format!(
            "it was stored at version {version}, and nothing migrates that to version {}; \
             name the earlier type in `#[state(from = ..)]`",
            Self::__VERSION
        )))
    }

    #[doc(hidden)]
    fn __snapshot(state: &Self, capture: Capture, out: &mut Vec<Effect>) -> Outcome;

    #[doc(hidden)]
    fn __changes(update: &Update<Self>, out: &mut Vec<Change>) -> Outcome;

    /// Calls `visit` with each value that `update` writes.
    #[doc(hidden)]
    fn __visit(update: &mut Update<Self>, visit: Visit<'_>);

    /// Adds one change to `update`.
    #[doc(hidden)]
    fn __decode(
        update: &mut Update<Self>,
        name: &str,
        rest: &[String],
        op: Op,
        value: &Value,
    ) -> Outcome;

    /// Commits `staged`, and adds to `out` the effect on each field.
    #[doc(hidden)]
    fn __record(state: &mut Self, staged: Update<Self>, out: &mut Vec<Effect>) -> Outcome;
}

/// `Default`, with an error that says why it is needed.
#[diagnostic::on_unimplemented(
    message = "the state `{Self}` must be `Default` to be stored or shown",
    label = "a new thread starts from the default state",
    note = "add `#[derive(Default)]` to `{Self}`"
)]
pub trait HasDefault: Default {}

#[diagnostic::do_not_recommend]
impl<S: Default> HasDefault for S {}

/// The error for a stored or given name that no field has.
pub fn unknown_field(name: &str, state: &str) -> ValueError {
    ValueError::new(format!("`{state}` has no such field")).within(name)
}

pub(crate) fn not_stored(graph: &str) -> ValueError {
    ValueError::new(format!(
        "the state of `{graph}` must be `Default`, with fields that are `Serialize` and `Deserialize`"
    ))
}

pub(super) fn decode_map<S: Stored>(update: &mut Update<S>, op: Op, fields: &Value) -> Outcome {
    let not_a_map = || ValueError::new("expected a map of field names to values");
    let Repr::Map(entries) = &fields.0 else {
        return Err(not_a_map());
    };
    entries.iter().try_for_each(|(name, value)| {
        S::__decode(
            update,
            name.as_text().ok_or_else(not_a_map)?,
            &[],
            op,
            value,
        )
    })
}

fn decode<'a, S: Stored>(
    changes: impl Iterator<Item = (&'a Vec<String>, Op, &'a Value)>,
) -> Outcome<Update<S>> {
    let mut update = S::update();
    for (field, op, value) in changes {
        let (name, rest) = field
            .split_first()
            .ok_or(ValueError::new("no field name"))?;
        S::__decode(&mut update, name, rest, op, value)?;
    }
    Ok(update)
}

/// Reads stored fields as an `S`, through its migrations if they are older.
pub fn load<S: Stored>(version: u32, fields: &Fields) -> Outcome<S> {
    if version < S::__VERSION {
        return S::__migrate(version, fields);
    }
    if version > S::__VERSION {
        return Err(ValueError::new(format!(
            "it was stored at version {version}, and this program knows only version {}",
            S::__VERSION
        )));
    }
    let update = decode::<S>(
        fields
            .0
            .iter()
            .map(|(field, value)| (field, Op::Set, value)),
    )?;
    let mut state = S::__blank();
    state.apply(update).map_err(ValueError::new)?;
    Ok(state)
}

/// The functions of [`Stored`] as a value. The step loop needs this form, because it also runs
/// states that are not `Stored`.
pub struct StateCodec<S: State> {
    pub(crate) version: u32,
    pub(crate) load: fn(u32, &Fields) -> Outcome<S>,
    pub(crate) update: fn(&[Change]) -> Outcome<Update<S>>,
    pub(crate) visit: fn(&mut Update<S>, Visit<'_>),
    read_back: fn(&[Effect]) -> Outcome<Update<S>>,
    snapshot: fn(&S, Capture, &mut Vec<Effect>) -> Outcome,
    changes: fn(&Update<S>, &mut Vec<Change>) -> Outcome,
    record: fn(&mut S, Update<S>, &mut Vec<Effect>) -> Outcome,
}

impl<S: Stored> StateCodec<S> {
    pub(crate) const NEW: &'static Self = &Self {
        version: S::__VERSION,
        load: load::<S>,
        update: |changes| decode::<S>(changes.iter().map(|c| (&c.field, c.op, &c.value))),
        read_back: |whole| decode::<S>(whole.iter().map(|e| (&e.field, Op::Set, &e.value))),
        visit: S::__visit,
        snapshot: S::__snapshot,
        changes: S::__changes,
        record: S::__record,
    };
}

impl<S: State> StateCodec<S> {
    /// Encodes the whole state for storing, and checks that it reads back.
    pub(crate) fn snapshot(&self, state: &S) -> Outcome<Vec<Effect>> {
        let effects = self.show_fields(state)?;
        (self.read_back)(&effects).map_err(ValueError::on_reading_back)?;
        Ok(effects)
    }

    pub(crate) fn show_fields(&self, state: &S) -> Outcome<Vec<Effect>> {
        collect(|out| (self.snapshot)(state, Capture::WHOLE, out))
    }

    /// Each field as its [outline](Capture::OUTLINE).
    pub(crate) fn outline(&self, state: &S) -> Outcome<Vec<Effect>> {
        collect(|out| (self.snapshot)(state, Capture::OUTLINE, out))
    }

    pub(crate) fn to_value(&self, state: &S) -> Outcome<Value> {
        let fields = self.show_fields(state)?.into_iter();
        Ok(nest(fields.map(|effect| (effect.field, effect.value))))
    }

    /// Encodes an update for storing, and checks that it reads back.
    pub(crate) fn changes(&self, update: &Update<S>) -> Outcome<Vec<Change>> {
        let changes = self.show_changes(update)?;
        (self.update)(&changes).map_err(ValueError::on_reading_back)?;
        Ok(changes)
    }

    pub(crate) fn show_changes(&self, update: &Update<S>) -> Outcome<Vec<Change>> {
        collect(|out| (self.changes)(update, out))
    }

    pub(crate) fn record(&self, state: &mut S, staged: Update<S>) -> Outcome<Vec<Effect>> {
        collect(|out| (self.record)(state, staged, out))
    }
}

fn collect<T>(fill: impl FnOnce(&mut Vec<T>) -> Outcome) -> Outcome<Vec<T>> {
    let mut out = Vec::new();
    fill(&mut out)?;
    Ok(out)
}

/// A [`StateCodec`] without its type, for code that only shows a state.
pub(crate) trait ShowState: Sync {
    fn show(&self, state: &dyn std::any::Any) -> Option<Value>;
}

impl<S: State> ShowState for StateCodec<S> {
    fn show(&self, state: &dyn std::any::Any) -> Option<Value> {
        self.to_value(state.downcast_ref()?).ok()
    }
}
