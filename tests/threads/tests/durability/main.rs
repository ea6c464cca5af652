//! Threads on every store. The ignored tests are run by .ci/checks/postgres.sh.

#[macro_use]
mod support;

mod answers;
mod approvals;
mod cost;
mod edits;
mod faults;
mod finished;
mod forged;
mod format;
mod history;
mod inputs;
mod kill;
mod outages;
mod pauses;
mod pruning;
mod replays;
mod rewinds;
mod timers;
mod turns;
mod upgrades;
mod values;
mod writers;
