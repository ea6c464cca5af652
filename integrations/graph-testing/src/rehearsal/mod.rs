//! Runs a graph again and again, and kills it at each point where a process could die.

mod effects;
mod judge;
mod mortal;
mod report;
mod script;
mod trial;

use std::{collections::BTreeSet, fmt};

use graph_runtime::{Durable, Graph, Update, Value, Workflow};
use serde::Serialize;

pub use effects::Effects;
pub use report::{Crash, Finding, Problem, RehearsalError, Report};

use judge::Judge;
use mortal::Death;
use script::Script;
use trial::Trial;

/// Finds out what a crash would do to a workflow, wherever it came.
///
/// It runs the graph on a thread without a crash, and then twice more for each write to the store:
/// the process dies once just before the write, and once just after it. Each time, a new process
/// resumes the thread, and the result is compared with that of the undisturbed run.
///
/// ```
/// use graph_runtime::prelude::*;
/// use graph_testing::{Effects, Problem, Rehearsal};
///
/// #[derive(State, Clone, Default)]
/// struct Order {}
///
/// async fn pay(_: &Order, ctx: &Context<Effects>) -> Result<()> {
///     ctx.deps().record("charge");
///     Ok(())
/// }
///
/// graph! { Shop<Order, Effects> { nodes { pay } START -> pay -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let report = Rehearsal::new(|effects| Shop.with(effects)).turn(Order::update()).run().await?;
/// assert_eq!(report.faults[0].node, "pay");
/// assert_eq!(report.faults[0].problem, Problem::OutsideOnce("charge".into()));
/// # Ok(()) }
/// ```
#[must_use = "a rehearsal does nothing until it is run"]
pub struct Rehearsal<G: Workflow, F> {
    make: F,
    script: Script<G::State>,
    ignored: BTreeSet<String>,
}

impl<G: Graph + Durable, F: Fn(Effects) -> G> Rehearsal<G, F> {
    /// `make` builds the graph with its deps, as your program does when it starts. It is called for
    /// each process, so whatever the deps hold in memory is lost in a crash. Have your stand-in
    /// services record what they do in the [`Effects`], which outlives the crash.
    pub fn new(make: F) -> Self {
        Self {
            make,
            script: Script::default(),
            ignored: BTreeSet::new(),
        }
    }

    /// Adds a turn with this input. Without any, there is one turn with an empty input.
    pub fn turn(mut self, input: Update<G::State>) -> Self {
        self.script.turns.push(input);
        self
    }

    /// Adds an answer for the questions that have this key. They get a key's answers in order, and
    /// its last answer serves all later ones.
    pub fn answer(mut self, key: &str, answer: impl Serialize) -> Self {
        self.script.add_answer(key, Value::of(&answer));
        self
    }

    /// Leaves a field of the state out of the comparison, such as a time or a random id.
    pub fn ignore(mut self, field: &str) -> Self {
        self.ignored.insert(field.to_owned());
        self
    }

    /// Tries every crash. It fails if the graph cannot finish its turns even without one.
    pub async fn run(self) -> Result<Report, RehearsalError> {
        self.script.check()?;
        let play = |death| Trial::play(&self.make, &self.script, death);
        let (first, second) = (play(None).await.finished()?, play(None).await.finished()?);
        let mut judge = Judge::new(&first, &second, self.ignored);
        // A question that changes by itself stops every run, so no crash can be judged after it.
        if first.changed_question.is_none() {
            for write in 1..=first.store_writes {
                for is_stored in [false, true] {
                    judge.hear(&play(Some(Death { write, is_stored })).await);
                }
            }
        }
        Ok(judge.report())
    }
}

impl<G: Workflow, F> fmt::Debug for Rehearsal<G, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rehearsal").finish_non_exhaustive()
    }
}
