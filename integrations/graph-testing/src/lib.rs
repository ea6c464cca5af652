//! Tests [`graph_runtime`] workflows before they ship. Add it under `[dev-dependencies]`.
//!
//! | To | See |
//! | --- | --- |
//! | count, fail or delay the calls to a store | [`hook`] |

pub mod hook;
