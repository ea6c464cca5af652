//! The sizes and periods that the client, the workflow and the activities must agree on.

use std::time::Duration;

/// The most tasks of one run that are scheduled at once. Temporal allows 2,000.
pub(crate) const MAX_SCHEDULED_TASKS: usize = 500;

/// Once this many questions are open, no new task starts until some are answered.
pub(crate) const MAX_OPEN_QUESTIONS: usize = 1000;

/// How often an activity sends a heartbeat. A cancellation reaches the activity in the reply to one.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
