//! What a rehearsal found, and how to fix it.

use std::{error::Error, fmt};

use graph_runtime::{Question, RunError, ValueError};

/// The result of a [`Rehearsal`](crate::Rehearsal). It displays each finding with its likely fix.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a rehearsal does not fail on the faults that it finds; call `assert_sound`"]
pub struct Report {
    /// How many crashes were tried.
    pub crashes: usize,
    /// What needs a fix.
    pub faults: Vec<Finding>,
    /// The repeats that no program can avoid, and that an idempotency key makes harmless.
    pub covered: Vec<Finding>,
}

/// One problem of one node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The node, after the subgraph nodes that it is in, as in `checkout/pay`. It is empty if no node
    /// can be blamed.
    pub node: String,
    /// What goes wrong.
    pub problem: Problem,
    /// Each crash that brings it about. There are none if it happens even without a crash.
    pub crashes: Vec<Crash>,
}

/// What goes wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// This effect is not inside `once`, so it happens again whenever its node runs again.
    OutsideOnce(String),
    /// This effect is inside `once`, but the run can stop before `once` has stored its result, and
    /// the repeat does not have the same idempotency key.
    UncoveredGap(String),
    /// This effect is repeated in that same gap, with the same idempotency key. It is not a fault.
    CoveredGap(String),
    /// This effect happens more often than without a crash, in another task or outside any.
    Repeated(String),
    /// The question with this key is asked in other words.
    QuestionChanges(String),
    /// These fields end with other values than without a crash.
    StateDiffers(Vec<String>),
    /// These fields differ between two runs without a crash, so they could not be compared.
    Unrepeatable(Vec<String>),
    /// The resumed run stops with this error.
    CannotResume(String),
}

/// One point at which the process died.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crash {
    /// The write to the store that it died at, from 1.
    pub write: usize,
    /// Whether that write was stored.
    pub is_stored: bool,
    /// The last step that the outermost graph had begun, or 0.
    pub step: u64,
    /// The nodes that had started in that step, unless the step was over.
    pub nodes: Vec<String>,
}

impl Report {
    /// Checks that the rehearsal found no fault.
    ///
    /// # Panics
    ///
    /// If it found any, with the whole report as the message.
    #[track_caller]
    pub fn assert_sound(&self) {
        assert!(self.faults.is_empty(), "{self}");
    }
}

impl Problem {
    pub(super) fn effect(&self) -> Option<&str> {
        match self {
            Self::OutsideOnce(name)
            | Self::UncoveredGap(name)
            | Self::CoveredGap(name)
            | Self::Repeated(name) => Some(name),
            _ => None,
        }
    }

    fn fix(&self) -> Option<&'static str> {
        Some(match self {
            Self::OutsideOnce(_) => {
                "put it in `ctx.once(..)`, and give the service `ctx.idempotency_key()`"
            }
            Self::UncoveredGap(_) => {
                "give the service `ctx.idempotency_key()`, which is the same each time"
            }
            Self::CoveredGap(_) => return None,
            Self::Repeated(_) => {
                "await it inside `ctx.once(..)`, and decide on it from the state alone"
            }
            Self::QuestionChanges(_) => {
                "make the question from the state, or from a result of `ctx.once(..)`"
            }
            Self::StateDiffers(_) | Self::CannotResume(_) => {
                "keep what the node relies on in the state or in `ctx.once(..)`, since the deps' memory is lost in a crash"
            }
            Self::Unrepeatable(_) => {
                "give the test a fixed clock and fixed ids, or `ignore` those fields"
            }
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const GAP: &str = "if the run stops before `once` has stored it";
        let listed = |fields: &[String]| format!("`{}`", fields.join("`, `"));
        match self {
            Self::OutsideOnce(name) => {
                write!(f, "`{name}` happens twice, because it is outside `once`")
            }
            Self::UncoveredGap(name) => write!(f, "`{name}` happens twice {GAP}"),
            Self::CoveredGap(name) => write!(f, "`{name}` is sent again with the same key {GAP}"),
            Self::Repeated(name) => write!(f, "`{name}` happens more often than without a crash"),
            Self::QuestionChanges(key) => write!(f, "the question `{key}` changes"),
            Self::StateDiffers(fields) => {
                write!(f, "the final state differs in {}", listed(fields))
            }
            Self::Unrepeatable(fields) => write!(f, "two runs differ in {}", listed(fields)),
            Self::CannotResume(error) => write!(f, "the resumed run stops: {error}"),
        }
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.is_stored { "after" } else { "before" };
        write!(f, "{side} write {}", self.write)?;
        match self.nodes[..] {
            [] => Ok(()),
            _ => write!(f, ", in step {} ({})", self.step, self.nodes.join(", ")),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node.as_str() {
            "" => writeln!(f, "{}", self.problem)?,
            node => writeln!(f, "in `{node}`, {}", self.problem)?,
        }
        if self.crashes.is_empty() {
            writeln!(f, "  even without a crash")?;
        }
        for crash in &self.crashes {
            writeln!(f, "  on a crash {crash}")?;
        }
        self.problem
            .fix()
            .map_or(Ok(()), |fix| writeln!(f, "  help: {fix}"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "crashes tried: {}, faults found: {}",
            self.crashes,
            self.faults.len()
        )?;
        self.faults
            .iter()
            .try_for_each(|fault| write!(f, "fault: {fault}"))?;
        self.covered
            .iter()
            .try_for_each(|gap| write!(f, "covered: {gap}"))
    }
}

/// Why a graph could not finish the turns of a [`Rehearsal`](crate::Rehearsal).
#[derive(Debug)]
#[non_exhaustive]
pub enum RehearsalError {
    /// The run failed.
    Run(RunError),
    /// The script has no answer to this question.
    Unanswered(Box<Question>),
    /// An answer or the final state could not be serialized.
    Unstorable(ValueError),
    /// The run made more than [`MAX_WRITES`](Self::MAX_WRITES) writes.
    TooLong,
}

impl RehearsalError {
    /// The most writes to the store that a rehearsed run may make. Each costs two more runs.
    pub const MAX_WRITES: usize = 2_000;
}

impl From<RunError> for RehearsalError {
    fn from(error: RunError) -> Self {
        Self::Run(error)
    }
}

impl fmt::Display for RehearsalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(error) => error.fmt(f),
            Self::Unanswered(question) => {
                let Question {
                    node, key, value, ..
                } = &**question;
                write!(
                    f,
                    "`{node}` asks {value}, and the rehearsal has no `.answer({key:?}, ..)`"
                )
            }
            Self::Unstorable(error) => write!(f, "a value cannot be stored: {error}"),
            Self::TooLong => write!(
                f,
                "the run makes more than {} writes to the store; shorten it, or give an answer that ends its loop",
                Self::MAX_WRITES
            ),
        }
    }
}

impl Error for RehearsalError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Run(error) => error.source(),
            _ => None,
        }
    }
}
