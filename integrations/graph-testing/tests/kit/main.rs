//! The tests of the kit, one module for each feature.

mod contract;
mod deploy;
mod rehearsal;
mod stubs;
mod transcripts;
