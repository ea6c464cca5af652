//! The form of a file of cases.

use std::{collections::BTreeSet, env, fs, path::Path};

use serde::Deserialize;

use crate::{Choices, Trail};

/// The cases in the file that `GRAPH_CONFORMANCE_CASES` names, or else our own.
///
/// # Panics
/// If the file cannot be read as cases.
pub fn cases() -> Vec<Case> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let file = env::var_os("GRAPH_CONFORMANCE_CASES");
    let file = root.join(file.unwrap_or("tests/core/conformance/cases.jsonl".into()));
    let text = fs::read_to_string(&file).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
    let cases = serde_json::Deserializer::from_str(&text).into_iter();
    let cases: Result<_, _> = cases.collect();
    cases.unwrap_or_else(|e| panic!("{}: {e}", file.display()))
}

/// One graph over [`Trail`], and what it does.
#[derive(Debug, Deserialize)]
pub struct Case {
    /// Its name.
    pub name: String,
    /// In declaration order.
    pub nodes: Vec<Node>,
    /// Its edges.
    pub edges: Vec<Edge>,
    /// Exactly what the compiler must report. Uneven merges are not labelled.
    pub faults: BTreeSet<Fault>,
    /// Recorded runs.
    pub runs: Vec<Run>,
}

/// A node. It appends its [mark](Trail::mark) to the trail, and adds the trail's length to the total.
#[derive(Debug, Deserialize)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// The plain fields that it sets to its mark.
    pub overwrites: Vec<String>,
    /// Whether it has `#[defer]`.
    pub defer: bool,
}

/// An edge, between names of nodes, `START` and `END`.
#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Edge {
    /// `from -> to`
    Edge { from: String, to: String },
    /// `[from] -> to`
    Join { from: Vec<String>, to: String },
    /// `from -> for item in 0..count => to(item)`
    Each {
        from: String,
        to: String,
        count: usize,
    },
    /// To every node of the arm that [`Choices`] picks.
    Route {
        from: String,
        arms: Vec<Vec<String>>,
    },
}

/// A compile error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Two tasks of a step can clash.
    WriteConflict,
    /// A run can be left at a join.
    StalledJoin,
}

/// One recorded run.
#[derive(Debug, Deserialize)]
pub struct Run {
    /// The arms to take.
    pub choices: Choices,
    /// The tasks of each step. After a write conflict, the last is the one that clashed.
    pub steps: Vec<Vec<String>>,
    /// How it ended.
    pub outcome: Ending,
    /// The last state committed.
    pub state: Trail,
    /// Its breakpoints.
    pub pause_before: Vec<String>,
    /// Each stop at one.
    pub pauses: Vec<Pause>,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Well.
    Done,
    /// At a join.
    StalledJoin,
    /// In a clash.
    WriteConflict,
}

/// A stop at a breakpoint.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Pause {
    /// The tasks that are next.
    pub next: Vec<String>,
    /// The length of the trail.
    pub trail_length: usize,
}
