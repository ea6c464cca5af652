//! The conformance cases: reading them, writing them as `graph!` source, and comparing runs with them.
//! Other tests that generate source build it in the same way, with [`Scratch`].

mod case;
mod compare;
mod scratch;
mod source;
mod trail;

pub use case::{Case, Edge, Ending, Fault, Node, Pause, Run, cases};
pub use compare::compare;
pub use scratch::{CompileError, Scratch};
pub use trail::{Choices, Trail};

/// The pages of the manual whose code needs nothing but the core.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/tutorial.md")]
    struct Tutorial;
    #[doc = include_str!("../../../docs/language.md")]
    struct Language;
    #[doc = include_str!("../../../docs/state.md")]
    struct State;
    #[doc = include_str!("../../../docs/runs.md")]
    struct Runs;
    #[doc = include_str!("../../../docs/diagrams.md")]
    struct Diagrams;
}
