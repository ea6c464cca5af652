//! One module for each example.

mod essay_writer;
mod react_agent;
mod reflexion;
mod research_handoff;
mod researcher_writer;
mod support_supervisor;
mod trip_planner;
