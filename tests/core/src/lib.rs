//! Turns the conformance cases into `graph!` source.
