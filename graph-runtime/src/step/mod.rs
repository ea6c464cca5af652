//! The step rules: from the tasks that ran to those that run next. They are pure, and the same for
//! every graph, so the step loop, an edit and the driver all use them.

pub mod erased;
pub(crate) mod frontier;
pub(crate) mod gather;
pub mod next;
pub(crate) mod saved;
pub mod task;
pub(crate) mod translate;
