//! Ready-made nodes and graphs.

mod agent;
mod chat;
mod demand;
mod hook;
mod react;
mod supervisor;
mod swarm;
mod team;
mod tools;
mod view;

pub use agent::{Agent, Turn};
pub use chat::{Chat, HasMessages};
pub use hook::{Hook, NextModel, NextTool};
pub use react::{Exit, ReAct};
pub use supervisor::{Supervision, Supervisor};
pub use swarm::Swarm;
pub use team::{Member, Team};
pub use tools::Tools;
