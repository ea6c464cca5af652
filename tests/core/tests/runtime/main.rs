//! The language and the runtime, as a user meets them.

// Generated code must be clean under strict lints too.
#![deny(warnings, clippy::pedantic)]
#![allow(
    clippy::unused_async,
    reason = "a node is async whether or not it waits"
)]

mod agent_twins;
mod closures;
mod context;
mod corners;
mod cost;
mod diagrams;
mod effects;
mod events;
mod failures;
mod hygiene;
mod language;
mod parallel;
mod promises;
mod safe_twins;
mod state;
mod subgraphs;
mod transcripts;
