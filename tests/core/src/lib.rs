//! The conformance cases: reading them, writing them as `graph!` source, and comparing runs with them.

mod case;
mod compare;
mod source;
mod trail;

pub use case::{Case, Edge, Ending, Fault, Node, Pause, Run, cases};
pub use compare::compare;
pub use trail::{Choices, Trail};
