//! What every request shares.

use std::{collections::BTreeMap, sync::Arc};

use graph_runtime::store::Store;

use crate::{
    Limits,
    catalog::{Catalog, ThreadEntry, Timestamp},
    hosted::{Hosted, Snapshot},
    problem::{Problem, Result},
    registry::Registry,
};

pub(crate) struct App {
    pub graphs: BTreeMap<String, Arc<dyn Hosted>>,
    pub catalog: Catalog,
    pub runs: Registry,
    pub limits: Limits,
    pub started_at: Timestamp,
}

impl App {
    pub fn new(
        store: Arc<dyn Store>,
        graphs: BTreeMap<String, Arc<dyn Hosted>>,
        limits: Limits,
    ) -> Self {
        Self {
            graphs,
            catalog: Catalog::new(store),
            runs: Registry::new(&limits),
            limits,
            started_at: Timestamp::now(),
        }
    }

    pub fn graph(&self, name: &str) -> Result<&Arc<dyn Hosted>> {
        self.graphs.get(name).ok_or_else(|| {
            let names: Vec<_> = self.graphs.keys().collect();
            Problem::not_found(format_args!(
                "assistant {name:?}; this server has {names:?}"
            ))
        })
    }

    /// The thread's graph. It has none until its first run, unless it was created with one.
    pub fn graph_of(&self, thread: &ThreadEntry) -> Result<Option<&Arc<dyn Hosted>>> {
        thread
            .graph
            .as_deref()
            .map(|name| self.graph(name))
            .transpose()
    }

    /// The thread's latest state, if it has any.
    pub async fn head(&self, thread: &ThreadEntry) -> Result<Option<Snapshot>> {
        match self.graph_of(thread)? {
            Some(graph) => graph.snapshot(&thread.id, None).await,
            None => Ok(None),
        }
    }

    /// Deletes a thread that the caller has locked. Its entry goes last, so a failure can be retried.
    pub async fn delete_thread(&self, thread: &ThreadEntry) -> Result<()> {
        if let Some(graph) = self.graph_of(thread)? {
            graph.delete(&thread.id).await?;
        }
        self.catalog.delete_thread(&thread.id).await
    }
}
