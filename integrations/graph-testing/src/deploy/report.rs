//! The threads that would not resume, by cause.

use std::fmt;

use graph_runtime::{__private::testing, ErrorKind, RunError, store::ThreadId};

/// The result of a [`DeployCheck`](crate::DeployCheck). Its size does not grow with the store's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeployReport {
    /// How many threads were checked.
    pub checked: usize,
    /// How many of them would not resume.
    pub stuck: usize,
    /// How many are within a subgraph that a node calls or chooses as it runs. No node is run, so that
    /// subgraph's part of the thread was not checked.
    pub partly_checked: usize,
    /// The first [`MAX_LISTED`](Self::MAX_LISTED) causes. A thread counts under the first cause that
    /// it meets, so check again after each fix.
    pub causes: Vec<Cause>,
}

/// One reason why threads would not resume.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// The error that the first such thread would give.
    pub error: String,
    /// What these threads need.
    pub remedy: Remedy,
    /// How many threads have this cause.
    pub count: usize,
    /// The first [`MAX_LISTED`](DeployReport::MAX_LISTED) of them.
    pub threads: Vec<ThreadId>,
    /// The part of the error that does not depend on a thread's own data.
    summary: String,
}

/// What a thread needs before it can resume.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// The graph has no node of this name.
    NodeAlias(String),
    /// The state has no field of this name.
    FieldAlias(String),
    /// The state has another version, or this field has a type that cannot read the stored value.
    Migration(Option<String>),
    /// The step that the thread stopped at does not fit the graph in some other way.
    Restart,
    /// The thread's records are damaged, or are not a thread's at all.
    Restore,
}

impl DeployReport {
    /// The most causes that are listed, and the most threads for each.
    pub const MAX_LISTED: usize = 100;

    pub(super) fn add(&mut self, id: &ThreadId, error: &RunError) {
        self.stuck += 1;
        let remedy = Remedy::of(error);
        let summary = if remedy == Remedy::Restore {
            ""
        } else {
            testing::message(error)
        };
        let mut known = self
            .causes
            .iter()
            .position(|cause| cause.remedy == remedy && cause.summary == summary);
        if known.is_none() && self.causes.len() < Self::MAX_LISTED {
            known = Some(self.causes.len());
            let (error, summary) = (error.to_string(), summary.to_owned());
            self.causes.push(Cause {
                error,
                remedy,
                count: 0,
                threads: Vec::new(),
                summary,
            });
        }
        if let Some(cause) = known.map(|place| &mut self.causes[place]) {
            cause.count += 1;
            cause
                .threads
                .extend((cause.count <= Self::MAX_LISTED).then(|| id.clone()));
        }
    }
}

impl Remedy {
    /// `ErrorKind` does not tell these apart, so this goes by the runtime's words. The tests hold it to them.
    fn of(error: &RunError) -> Self {
        let (message, whole) = (testing::message(error), error.to_string());
        let alias = message
            .split_once("#[alias(")
            .and_then(|(_, rest)| rest.split_once(')'));
        match (error.kind(), alias, error.field()) {
            (ErrorKind::Corrupt, ..) => Self::Restore,
            (ErrorKind::Incompatible, Some((node, _)), _) => Self::NodeAlias(node.to_owned()),
            (ErrorKind::Incompatible, _, Some(field)) if whole.ends_with("has no such field") => {
                Self::FieldAlias(field.to_owned())
            }
            (ErrorKind::Incompatible, _, field) if message.starts_with("the thread's state") => {
                Self::Migration(field.map(str::to_owned))
            }
            _ => Self::Restart,
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MIGRATE: &str = "raise the state's version, and convert from the old type with `#[state(version = .., from = ..)]`";
        match self {
            Self::NodeAlias(node) => write!(f, "give `#[alias({node})]` to the node that takes its place"),
            Self::FieldAlias(field) => {
                let name = field.rsplit('.').next().unwrap_or(field);
                write!(f, "if it was renamed, give the new field `#[serde(alias = {name:?})]`; if it was removed, {MIGRATE}")
            }
            Self::Migration(_) => f.write_str(MIGRATE),
            Self::Restart => f.write_str("let the old program finish the turn, or move the thread on with `edit(..).reroute()` or `restart`"),
            Self::Restore => f.write_str("restore the thread from a backup, or leave it out with `only` if it is not a thread of this graph"),
        }
    }
}

impl fmt::Display for DeployReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        writeln!(
            f,
            "threads checked: {}, would not resume: {}",
            self.checked, self.stuck
        )?;
        if self.partly_checked > 0 {
            writeln!(
                f,
                "checked only up to a subgraph that a node calls: {}",
                self.partly_checked
            )?;
        }
        for Cause {
            error,
            remedy,
            count,
            threads,
            ..
        } in &self.causes
        {
            let shown = Vec::from_iter(threads.iter().take(SHOWN).map(ThreadId::as_str));
            write!(f, "{error}\n  threads: {shown:?}")?;
            if *count > SHOWN {
                write!(f, " and {} more", count - SHOWN)?;
            }
            writeln!(f, "\n  help: {remedy}")?;
        }
        Ok(())
    }
}
