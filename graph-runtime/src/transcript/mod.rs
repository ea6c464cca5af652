//! A run written down for snapshot tests.

mod text;
mod tree;

use std::collections::HashSet;

use serde::Serialize;

use crate::{Edge, EventKind, Run, RunError, Topics, Topology};
use tree::GraphRun;

/// What a run did, step by step, as text (`Display`) and as data (`Serialize`).
///
/// It holds no times or random ids, and lists parallel tasks in declaration order, so the same run
/// always gives the same transcript. Custom events are left out.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Login {
///     token: String,
/// }
///
/// async fn sign_in(_: &Login) -> Result<Update<Login>> {
///     Ok(Login::update().token("secret".into()))
/// }
///
/// graph! { Flow<Login> { nodes { sign_in } START -> sign_in -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let transcript = Flow.transcript(Login::default()).await.redact("token");
/// assert_eq!(transcript.to_string(), "\
/// START -> sign_in
/// step 1
///   sign_in
///     token = \"[redacted]\"
///   sign_in -> END
/// done
/// ");
/// assert!(Flow.topology().untaken([&transcript]).is_empty());
/// # }
/// ```
#[derive(Debug, Serialize)]
#[serde(bound = "")]
pub struct Transcript<T> {
    run: GraphRun,
    ending: Ending,
    #[serde(skip)]
    taken: HashSet<Edge>,
    #[serde(skip)]
    result: Result<T, RunError>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Done,
    Paused,
    Failed(String),
}

impl<T: Send + 'static> Run<T> {
    /// Runs it, and records what happens for a snapshot test.
    pub async fn transcript(self) -> Transcript<T> {
        let topics = Topics::STEPS | Topics::NODES | Topics::UPDATES | Topics::ROUTES;
        let mut events = self.topics(topics).stream();
        let (mut run, mut ending, mut taken) = (GraphRun::default(), Ending::Done, HashSet::new());
        while let Some(event) = events.next().await {
            match event.kind {
                EventKind::Paused => ending = Ending::Paused,
                EventKind::Failed { error } => ending = Ending::Failed(error),
                EventKind::Route { edge } => {
                    taken.insert(edge);
                    run.add(event);
                }
                _ => run.add(event),
            }
        }
        run.settle();
        Transcript {
            run,
            ending,
            taken,
            result: events.finish().await,
        }
    }
}

impl<T> Transcript<T> {
    /// Hides the value of every field with this serde name, however deep: in updates, arguments,
    /// returned values, questions and answers, and the whole answer to a question with this key. Error messages are left as they are.
    #[must_use]
    pub fn redact(mut self, field: &str) -> Self {
        self.run.redact(field);
        self
    }

    /// What awaiting the run would have given.
    pub fn result(&self) -> Result<&T, &RunError> {
        self.result.as_ref()
    }

    /// Like [`result`](Self::result), by value.
    pub fn into_result(self) -> Result<T, RunError> {
        self.result
    }
}

impl Topology {
    /// This graph's edges that none of the transcripts took. They may be runs of a graph that has
    /// this one as a subgraph.
    pub fn untaken<'a, T: 'a>(
        self,
        transcripts: impl IntoIterator<Item = &'a Transcript<T>>,
    ) -> Vec<Edge> {
        let taken = transcripts.into_iter().flat_map(|run| &run.taken);
        let taken: HashSet<_> = taken.collect();
        self.edges().filter(|edge| !taken.contains(edge)).collect()
    }
}
