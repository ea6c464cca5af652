//! Workflows that outlive their process.

pub mod approval;
