//! The life of a run: it is admitted, waits its turn, has its thread prepared, executes and ends.
//!
//! Each run is a tokio task of its own, which no client can hold up. Its job in the catalog is the truth
//! about it, so a process that finds a job whose owner has died starts such a task and carries on.

mod admit;
mod answers;
mod cancel;
mod end;
mod execute;
mod prepare;
mod recover;
mod remote;
mod saver;
mod take;
mod task;
mod turn;
mod wake;

pub(crate) use admit::admit;
pub(crate) use cancel::{cancel, cancel_all};
pub(crate) use end::{ended, output_of};
pub(crate) use recover::pick_up_all;
pub(crate) use remote::remote_frames;
pub(crate) use saver::{load_feed, mirror_feed, save_feed};
pub(crate) use wake::wake;
