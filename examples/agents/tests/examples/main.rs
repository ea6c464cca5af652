//! One module for each example.

mod essay_writer;
