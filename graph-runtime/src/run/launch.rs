//! What goes into one run of a graph, and what comes out.

#![allow(missing_docs, reason = "public only for generated code")]

use crate::{
    BoxFuture, ErrorKind, RunError, State, Update,
    error::Halt,
    step::{
        erased::{Erased, unpack},
        frontier::Frontier,
        saved::SavedFrontier,
        translate::Translator,
    },
    task::{recorder::StepRecorder, scope::Scope},
};

/// Where a run of one graph begins.
pub struct Launch<S: State> {
    pub(crate) scope: Scope,
    pub(crate) state: S,
    /// The last step that was committed.
    pub(crate) step: u64,
    pub(crate) from: Begin<S>,
    /// All that the graph has written so far, if its parent shares its state.
    pub(crate) for_parent: Option<Update<S>>,
    pub(crate) recorder: Option<(Translator<S>, Box<dyn StepRecorder>)>,
    /// This finishes when the run is to stop.
    pub(crate) stop: Option<BoxFuture<RunError>>,
    /// The run's span, if the caller has made it.
    pub(crate) span: Option<tracing::Span>,
}

pub(crate) enum Begin<S: State> {
    /// The run applies this input and begins at `START`. The input is empty except on a thread.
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
            for_parent: None,
            recorder: None,
            stop: None,
            span: None,
        }
    }

    /// Makes the run go on from the `frontier` that followed `step`.
    pub(crate) fn resume(
        &mut self,
        translator: &Translator<S>,
        step: u64,
        frontier: &SavedFrontier,
    ) -> Result<(), RunError> {
        (self.from, self.step) = (Begin::Resume(translator.load_frontier(frontier)?), step);
        for same_node in frontier.next.chunk_by(|a, b| a.node == b.node) {
            let name = &same_node[0].node;
            let node = translator.find(name)?;
            if translator.layout.nodes[node].name != name {
                self.scope.keep_former_name(step + 1, node, name);
            }
        }
        Ok(())
    }
}

/// How a run of one graph ended.
pub struct RunResult<S: State>(pub(crate) Result<Finished<S, Option<Erased>>, Halt>);

pub(crate) struct Finished<S: State, Exit> {
    pub state: S,
    pub exit: Exit,
    pub for_parent: Update<S>,
}

impl<S: State> RunResult<S> {
    /// Downcasts the run's exit to its real type.
    pub(crate) fn typed<Exit: 'static>(self) -> Result<Finished<S, Exit>, Halt> {
        let finished = self.0?;
        let no_exit = || RunError::new(ErrorKind::Exit, "the run reached no exit");
        Ok(Finished {
            state: finished.state,
            exit: unpack(finished.exit).ok_or_else(no_exit)?,
            for_parent: finished.for_parent,
        })
    }
}
