use std::fmt;
use std::sync::Arc;

use graph_runtime::{Result, TaskContext};

type Write = dyn Fn(&TaskContext) -> Result<String> + Send + Sync;

/// The instructions of an agent or a supervisor.
#[derive(Clone)]
pub(super) enum Prompt {
    Fixed(String),
    /// Written anew for each request.
    Written(Arc<Write>),
}

impl Prompt {
    pub fn text(&self, ctx: &TaskContext) -> Result<String> {
        match self {
            Self::Fixed(text) => Ok(text.clone()),
            Self::Written(write) => write(ctx),
        }
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(text) => text.fmt(f),
            Self::Written(_) => f.write_str(".."),
        }
    }
}
