//! The language and the runtime, as a user meets them.

#![deny(warnings, clippy::pedantic)]
#![allow(
    clippy::unused_async,
    reason = "a node is async whether or not it waits"
)]

mod subgraphs;
