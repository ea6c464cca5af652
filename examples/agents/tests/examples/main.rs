//! One module for each example.

mod consensus;
mod essay_writer;
mod hierarchical_teams;
mod react_agent;
mod reflexion;
mod rehearsals;
mod research_handoff;
mod researcher_writer;
mod support_supervisor;
mod tree_search;
mod trip_planner;
