//! A workflow's state, and the updates that nodes make to it.

pub mod change;
pub mod checks;
pub mod codec;
pub mod column;
pub mod conflict;
mod excerpt;
pub mod fields;
mod message;
pub mod promise;
pub mod reducers;
pub mod schema;
pub mod stored;
pub mod touched;
pub mod upsert;
pub mod write;
pub mod write_set;

use std::fmt;

use crate::{BoxError, ErrorKind, RunError, value::dotted};
use touched::Touched;
use write_set::{AnyField, FieldList, WriteSet};

/// What a graph works on: a struct with `#[derive(State)]`.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Essay {
///     draft: String,
///     #[reduce(add)]
///     revisions: u32,
/// }
///
/// let mut essay = Essay { draft: "first".into(), revisions: 1 };
/// essay.apply(Essay::update().draft("second".into()).revisions(1))?;
/// assert_eq!((essay.draft.as_str(), essay.revisions), ("second", 2));
/// # Ok::<(), RunError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a state",
    label = "not a state",
    note = "add `#[derive(State, Clone)]` to the struct"
)]
pub trait State: Clone + Send + Sync + 'static {
    /// The update builder that the derive generates. Refer to it as [`Update`].
    type Update<W: FieldList>: Writes<State = Self>;

    /// An update that writes nothing yet. It has a method for each field.
    fn update<W: FieldList>() -> Update<Self, W> {
        Default::default()
    }

    /// Applies an update through the reducers, whole or not at all, as a step does.
    fn apply(&mut self, update: Update<Self>) -> Result<(), RunError> {
        let mut staged = Self::update();
        Self::__stage(self, &mut staged, update)?;
        Self::__commit(self, staged);
        Ok(())
    }

    #[doc(hidden)]
    const __FIELDS: &'static [Field];

    /// The fields that `update` really writes.
    #[doc(hidden)]
    fn __touched(update: &Update<Self>) -> Touched;

    /// Appends the writes of `later` to `update`.
    #[doc(hidden)]
    fn __chain(update: &mut Update<Self>, later: Update<Self>);

    /// Adds `update` to `staged`, running only the reducers that can fail, on copies.
    #[doc(hidden)]
    fn __stage(
        state: &Self,
        staged: &mut Update<Self>,
        update: Update<Self>,
    ) -> Result<(), Refusal>;

    #[doc(hidden)]
    fn __commit(state: &mut Self, staged: Update<Self>);
}

/// The changes that a node makes to the state `S`.
///
/// `Update<S>` may write any field, and [`Update![S: a, b]`](crate::Update!) only those named. Start
/// one with [`State::update`]. For each field `f` it has these methods, as visible as the field:
///
/// | Method | On | Effect |
/// | --- | --- | --- |
/// | `f(value)` | every field | sets a plain field, or gives the value to the field's reducer |
/// | `replace_f(value)` | reduced fields | sets the field outright |
/// | `remove_f(keys)` | `upsert` fields | removes the items with those keys |
pub type Update<S, W = AnyField> = <S as State>::Update<W>;

/// What every [`Update`] can do, whichever fields it may write.
pub trait Writes: Default + Clone + fmt::Debug + Send + Sync + 'static {
    /// The state that it updates.
    type State: State;

    /// The same writes as an `Update<S>`, which is what [`State::apply`] takes.
    fn widen(self) -> Update<Self::State>;

    /// One update that does what this one does, and then what `later` does.
    ///
    /// ```
    /// use graph_runtime::prelude::*;
    ///
    /// #[derive(State, Clone)]
    /// struct Tally {
    ///     #[reduce(add)]
    ///     count: u32,
    /// }
    ///
    /// let mut tally = Tally { count: 9 };
    /// let reset: Update<Tally> = Tally::update().replace_count(1);
    /// tally.apply(reset.followed_by(Tally::update().count(2)))?;
    /// assert_eq!(tally.count, 3);
    /// # Ok::<(), RunError>(())
    /// ```
    fn followed_by(self, later: Update<Self::State>) -> Update<Self::State> {
        let mut both = self.widen();
        Self::State::__chain(&mut both, later);
        both
    }

    #[doc(hidden)]
    const __ALLOWED: WriteSet;
}

/// What the checks know about one field.
#[derive(Debug)]
pub struct Field {
    /// Its name in Rust.
    pub name: &'static str,
    /// Whether a write to the field, other than a `replace`, discards another task's write.
    pub overwrites: bool,
    /// Whether its reducer is `append` or `merge`.
    pub grows: bool,
}

/// Whether a write to a nested state with these fields can discard another task's write.
pub const fn any_overwrites(fields: &[Field]) -> bool {
    match fields {
        [] => false,
        [first, rest @ ..] => first.overwrites || any_overwrites(rest),
    }
}

/// A reducer's refusal of a write. It is boxed, so that staging a write returns its result in a register.
#[derive(Debug)]
pub struct Refusal(Box<Refused>);

#[derive(Debug)]
struct Refused {
    field: Option<String>,
    cause: BoxError,
}

impl Refusal {
    #[cold]
    #[inline(never)]
    fn new(cause: BoxError) -> Self {
        Self(Box::new(Refused { field: None, cause }))
    }

    #[cold]
    #[inline(never)]
    fn within(mut self, name: &str) -> Self {
        self.0.field = Some(dotted(name, self.0.field.as_deref()));
        self
    }
}

impl From<Refusal> for RunError {
    #[cold]
    fn from(refusal: Refusal) -> Self {
        let Refused { field, cause } = *refusal.0;
        let field = field.unwrap_or_default();
        let message = format!("the reducer of `{field}` refused a write");
        Self::new(ErrorKind::Reducer, message)
            .about_field(field)
            .caused_by(cause)
    }
}

impl RunError {
    pub(crate) fn with_state<S: State>(mut self, state: Option<S>) -> Self {
        self.0.state = state.map(|state| Box::new(state) as _);
        self
    }

    /// The last state that the failed run committed, if `S` is that run's state.
    ///
    /// There is no state if a reducer panicked, or if the run's thread could not store a step. In
    /// the second case, read the last committed state from the thread.
    pub fn state<S: State>(&self) -> Option<&S> {
        self.0.state.as_ref()?.downcast_ref()
    }

    /// Like [`state`](Self::state), by value.
    pub fn into_state<S: State>(self) -> Option<S> {
        self.0.state?.downcast().ok().map(|state| *state)
    }
}

/// The `Debug` of an update names its fields, since their values need not be `Debug`.
pub fn debug_update<U: Writes>(update: &U, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let touched = U::State::__touched(&update.clone().widen());
    let fields = U::State::__FIELDS.iter().enumerate();
    let written = fields.filter(|&(index, _)| touched.writes(index));
    f.write_str("Update ")?;
    f.debug_set()
        .entries(written.map(|(_, field)| field.name))
        .finish()
}
