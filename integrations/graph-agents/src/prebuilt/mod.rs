//! Ready-made nodes and graphs.

mod agent;
mod changes;
mod chat;
mod demand;
mod finished;
mod handoff;
mod hook;
mod ids;
mod member;
mod react;
mod supervisor;
mod swarm;
mod team;
mod tools;
mod view;

pub use agent::{Agent, Turn};
pub use chat::{Chat, HasMessages};
pub use hook::{Hook, NextModel, NextTool};
pub use member::Member;
pub use react::{Exit, ReAct};
pub use supervisor::{Supervision, Supervisor};
pub use swarm::Swarm;
pub use team::Team;
pub use tools::Tools;
