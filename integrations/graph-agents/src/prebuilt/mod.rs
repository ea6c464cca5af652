//! Ready-made nodes and graphs.

mod agent;
mod approval;
mod batch;
mod changes;
mod chat;
mod delegate;
mod demand;
mod finished;
mod handoff;
mod hook;
mod ids;
mod member;
mod prompt;
mod react;
mod speaker;
mod spending;
mod summary;
mod supervisor;
mod swarm;
mod team;
mod tools;
mod view;
mod writing;

pub use agent::{Agent, Turn};
pub use approval::{Approval, Decisions};
pub use chat::{Chat, HasMessages};
pub use hook::{Hook, NextModel, NextTool};
pub use member::Member;
pub use react::{Exit, ReAct};
pub use supervisor::{Supervision, Supervisor};
pub use swarm::Swarm;
pub use team::Team;
pub use tools::Tools;
pub use writing::WritingTools;
