//! One module for each example.

mod essay_writer;
mod researcher_writer;
mod trip_planner;
