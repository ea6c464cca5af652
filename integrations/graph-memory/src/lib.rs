//! Memory across threads for graph-runtime.
