//! A compiled graph behind a trait object, and what goes in and out of one run of it.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    pin::Pin,
    sync::{Arc, LazyLock},
};

use super::{frontier::Frontier, next::Next, recorder::Recorder, runner, scope::Scope};
use crate::{
    RunError, State, Update,
    error::Halt,
    layout::{Layout, Source},
    machine::{Codecs, Datum, Machine},
};

pub(crate) type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

pub trait Engine<S: State>: Send + Sync {
    fn layout(&self) -> &'static Layout;
    fn codecs(&self) -> Codecs<S>;
    fn route(&self, from: Source, returned: Option<Datum>, state: &S, next: &mut Next<'_>);
    /// Boxed once for each run, which also keeps `Send` inference from cycling between graphs.
    fn run(&self, launch: Launch<S>) -> BoxFuture<Landing<S>>;
    #[cfg(feature = "driver")]
    fn pieces(&self) -> &dyn crate::driver::pieces::Pieces<S>;
}

/// Where a run of one graph begins.
pub struct Launch<S: State> {
    pub(crate) scope: Scope,
    pub(crate) state: S,
    /// The last step that was committed.
    pub(crate) step: u64,
    pub(crate) from: Begin<S>,
    /// All that it has written, if its parent shares its state.
    pub(crate) handed: Option<Update<S>>,
    pub(crate) log: Option<Box<dyn Recorder<S>>>,
    /// Finishes when the run is to stop.
    pub(crate) stop: Option<BoxFuture<RunError>>,
}

pub(crate) enum Begin<S: State> {
    /// At `START`, once this input has been applied. Only a thread's turn has one that writes.
    Start(Update<S>),
    Resume(Frontier),
}

impl<S: State> Launch<S> {
    pub(crate) fn new(scope: Scope, state: S) -> Self {
        Self {
            scope,
            state,
            step: 0,
            from: Begin::Start(Default::default()),
            handed: None,
            log: None,
            stop: None,
        }
    }
}

/// How a run of one graph ended.
pub struct Landing<S: State>(pub(crate) Result<Finish<S, Option<Datum>>, Halt>);

pub(crate) struct Finish<S: State, Exit> {
    pub state: S,
    pub exit: Exit,
    pub handed: Update<S>,
}

impl<S: State> Landing<S> {
    pub(crate) fn typed<Exit: 'static>(self) -> Result<Finish<S, Exit>, Halt> {
        let Finish {
            state,
            exit,
            handed,
        } = self.0?;
        let no_exit = || RunError::new(crate::ErrorKind::Exit, "the run reached no exit");
        let exit = crate::machine::unpack(exit).ok_or_else(no_exit)?;
        Ok(Finish {
            state,
            exit,
            handed,
        })
    }
}

pub struct Compiled<M: Machine>(pub(crate) Arc<M::Deps>);

impl<M: Machine> Compiled<M> {
    pub(crate) fn new(deps: Arc<M::Deps>) -> Self {
        Self(deps)
    }
}

/// The deps of a graph that has none. All runs share them, which saves each an allocation.
pub fn no_deps() -> Arc<()> {
    static NONE: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
    NONE.clone()
}

pub fn engine<M: Machine>(deps: Arc<M::Deps>) -> Arc<dyn Engine<M::State>> {
    Arc::new(Compiled::<M>(deps))
}

impl<M: Machine> Engine<M::State> for Compiled<M> {
    fn layout(&self) -> &'static Layout {
        M::LAYOUT
    }

    fn codecs(&self) -> Codecs<M::State> {
        M::codecs()
    }

    fn route(&self, from: Source, returned: Option<Datum>, state: &M::State, next: &mut Next<'_>) {
        M::route(from, returned, state, &self.0, next);
    }

    fn run(&self, launch: Launch<M::State>) -> BoxFuture<Landing<M::State>> {
        runner::start::<M>(self.0.clone(), launch)
    }

    #[cfg(feature = "driver")]
    fn pieces(&self) -> &dyn crate::driver::pieces::Pieces<M::State> {
        self
    }
}
