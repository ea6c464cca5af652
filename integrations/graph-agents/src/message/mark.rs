//! What a message that the library wrote stands for.

use serde::{Deserialize, Serialize};

/// The part that a message plays, if it is not an ordinary one. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {}
