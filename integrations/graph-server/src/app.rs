//! What every request shares.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::FutureExt;
use graph_memory::Memory;
use graph_runtime::store::{Batch, Claim, Key, Lease, ThreadId};
use uuid::Uuid;

use crate::{
    Dialect, Limits,
    catalog::{
        AssistantEntry, AssistantVersion, Catalog, Home, Metadata, ThreadEntry, ThreadKey,
        ThreadStatus, Timestamp,
    },
    dialect::graph_uuid,
    hosted::{Hosted, Hosting, drawing},
    identity::Owner,
    plan::START,
    problem::{Problem, Result},
    registry::Registry,
    snapshot::Snapshot,
};

/// How many records of a thread are copied at a time.
const COPIED: usize = 256;

pub(crate) struct App {
    pub graphs: BTreeMap<String, Arc<dyn Hosted>>,
    pub catalog: Catalog,
    pub runs: Registry,
    pub dialect: Dialect,
    pub limits: Limits,
    pub memory: Option<Memory>,
    started_at: Timestamp,
}

impl AssistantEntry {
    /// Its id, unless it is the assistant that its graph has of itself.
    pub fn created_id(&self) -> Option<Uuid> {
        Some(self.id).filter(|&id| id != graph_uuid(&self.current.graph))
    }
}

impl App {
    pub fn new(
        hosting: Hosting,
        home: Home,
        graphs: BTreeMap<String, Arc<dyn Hosted>>,
        limits: Limits,
    ) -> Self {
        let known = graphs.clone();
        let status_of = move |thread: ThreadEntry| {
            let graph = thread.graph.as_ref().map(|graph| known.get(graph).cloned());
            async move {
                match graph {
                    None => Ok(Some(ThreadStatus::Idle)),
                    Some(None) => Ok(None),
                    Some(Some(graph)) => match graph.snapshot(&thread.id, None).await {
                        Err(problem) if problem.may_pass() => Err(problem),
                        head => Ok(Some(head.map_or(ThreadStatus::Error, |head| {
                            ThreadStatus::of(head.as_ref())
                        }))),
                    },
                }
            }
            .boxed()
        };
        Self {
            graphs,
            catalog: Catalog::new(hosting.store, home, Box::new(status_of)),
            runs: Registry::new(&limits),
            dialect: hosting.dialect,
            limits,
            memory: hosting.memory,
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

    /// The assistant that a graph has of itself, which every owner sees.
    pub fn own_assistant(&self, owner: &Owner, graph: &str) -> Result<AssistantEntry> {
        let current = AssistantVersion {
            number: 1,
            graph: graph.into(),
            name: graph.into(),
            description: drawing::description(self.graph(graph)?.topology()).map(String::from),
            config: Default::default(),
            context: Default::default(),
            metadata: Metadata::of("created_by", "system"),
            created_at: self.started_at,
        };
        Ok(AssistantEntry {
            id: graph_uuid(graph),
            owner: owner.clone(),
            current,
            versions: 1,
            created_at: self.started_at,
            updated_at: self.started_at,
        })
    }

    /// Finds an assistant by its id, or by the name of its graph.
    pub async fn assistant(&self, owner: &Owner, id: &str) -> Result<AssistantEntry> {
        let Some(uuid) = id.parse().ok().filter(|_| !self.graphs.contains_key(id)) else {
            return self.own_assistant(owner, id);
        };
        match self.graphs.keys().find(|name| graph_uuid(name) == uuid) {
            Some(graph) => self.own_assistant(owner, graph),
            None => (self.catalog.assistant(owner, uuid).await?)
                .map_or_else(|| self.own_assistant(owner, id), Ok),
        }
    }

    /// The thread's graph. It has none until its first run, unless it was created with one.
    pub fn graph_of(&self, thread: &ThreadEntry) -> Result<Option<&Arc<dyn Hosted>>> {
        thread
            .graph
            .as_deref()
            .map(|name| self.graph(name))
            .transpose()
    }

    /// The thread's latest state as clients see it, if it has any.
    pub async fn head(&self, thread: &ThreadEntry) -> Result<Option<Snapshot>> {
        let Some(graph) = self.graph_of(thread)? else {
            return Ok(None);
        };
        Ok(graph
            .snapshot(&thread.id, None)
            .await?
            .map(|head| head.shown(graph.wire())))
    }

    /// Notes that the thread has changed, and now has this status.
    pub async fn touch(&self, thread: &ThreadKey, status: ThreadStatus) -> Result<ThreadEntry> {
        let change = |thread: &mut ThreadEntry| {
            thread.status = Some(status);
            Ok(())
        };
        self.catalog.update_thread(thread, change).await
    }

    /// Deletes a thread that the caller has locked. Its entry goes last, so a failure can be retried.
    pub async fn delete_thread(&self, thread: &ThreadEntry) -> Result<()> {
        if let Some(graph) = self.graph_of(thread)? {
            graph.rewind(&thread.id, START).await?;
        }
        self.runs.forget_feed(&thread.id);
        self.catalog.delete_thread(&thread.id).await
    }

    /// Gives a new thread all the checkpoints of another. The newest are read first, so that a run on the
    /// original cannot leave a hole in the copy.
    pub async fn copy_checkpoints(&self, from: &ThreadKey, to: &ThreadKey) -> Result<()> {
        let (store, from) = (&self.catalog.store, ThreadId::new(from.stored())?);
        let lease = Lease::new(ThreadId::new(to.stored())?, Duration::from_secs(10));
        store.acquire(&lease, Claim::IfFree).await?;
        let mut highest = Key::MAX;
        loop {
            let put = store.read(&from, Key::MIN..=highest, COPIED).await?;
            // The lowest record of a page is read again as the highest of the next.
            let next = put
                .last()
                .map(|lowest| lowest.key)
                .filter(|_| put.len() == COPIED);
            store
                .write(
                    &lease,
                    Batch {
                        put,
                        delete: Vec::new(),
                    },
                )
                .await?;
            match next {
                Some(key) => highest = key,
                None => return Ok(store.release(&lease).await?),
            }
        }
    }
}
