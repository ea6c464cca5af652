//! Tools with state, approval, typed answers, summaries and limits.
