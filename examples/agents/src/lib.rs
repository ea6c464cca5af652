//! Agent workflows to read and run. Each has the same parts:
//!
//! | File | Holds |
//! | --- | --- |
//! | `src/NAME/mod.rs` | the state, the graph and its nodes |
//! | `src/NAME/stand_in.rs` | the scripted model that runs it offline, if it needs one |
//! | `examples/NAME.rs` | the program: `cargo run --example NAME` |
//! | `tests/examples/NAME.rs` | its transcript snapshot, and tests of its behaviour |
//!
//! `build.rs` draws each graph into `docs/diagrams`.

#![allow(missing_docs, reason = "the examples explain what is not plain")]

pub mod cli;
pub mod library;

pub mod consensus;
pub mod essay_writer;
pub mod hierarchical_teams;
pub mod react_agent;
pub mod reflexion;
pub mod research_handoff;
pub mod researcher_writer;
pub mod support_supervisor;
pub mod tree_search;
pub mod trip_planner;
