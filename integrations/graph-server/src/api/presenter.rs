//! Writes a snapshot as LangGraph's `ThreadState`.

use serde_json::{Value, json};

use crate::{
    Dialect,
    catalog::ThreadEntry,
    snapshot::{Snapshot, Task},
};

pub(super) struct Presenter<'a> {
    pub thread: &'a ThreadEntry,
    pub dialect: Dialect,
    /// Whether a task has the state of its subgraph.
    pub subgraphs: bool,
    /// Only the thread as it is now has a phase.
    pub is_head: bool,
}

impl Presenter<'_> {
    pub fn checkpoint(&self, namespace: &[String], id: Option<u64>) -> Value {
        json!({
            "thread_id": self.thread.id.name,
            "checkpoint_ns": namespace.join("|"),
            "checkpoint_id": id.map(|id| self.dialect.checkpoint_id(id)),
            "checkpoint_map": null,
        })
    }

    /// The snapshot must have been [`shown`](Snapshot::shown).
    pub fn state(&self, snapshot: &Snapshot) -> Value {
        let mut state = json!({
            "values": null,
            "next": snapshot.next(),
            "tasks": Value::from_iter(snapshot.tasks.iter().map(|task| self.task(task))),
            "interrupts": Vec::from_iter(snapshot.questions()),
            "checkpoint": self.checkpoint(&snapshot.namespace, Some(snapshot.id)),
            "parent_checkpoint": snapshot.parent.map(|id| self.checkpoint(&snapshot.namespace, Some(id))),
            "created_at": snapshot.created_at.to_string(),
            "metadata": self.metadata(snapshot),
        });
        // `json!` would copy them.
        state["values"] = snapshot.values().into();
        let id = |id| self.dialect.checkpoint_id(id);
        let ids = || json!({ "checkpoint_id": id(snapshot.id), "parent_checkpoint_id": snapshot.parent.map(id) });
        self.dialect.extend(state, ids)
    }

    pub fn metadata(&self, snapshot: &Snapshot) -> Value {
        let metadata = json!({
            "source": snapshot.source(self.dialect),
            "step": snapshot.shown_step(),
            "nodes": snapshot.nodes,
            "phase": self.is_head.then_some(snapshot.phase),
            "error": snapshot.error,
        });
        let ThreadEntry {
            id,
            graph,
            assistant,
            ..
        } = self.thread;
        self.dialect.extend(metadata, || {
            let assistant = graph.as_ref().map(|graph| self.dialect.assistant_id(graph, *assistant));
            json!({ "parents": {}, "thread_id": id.name, "graph_id": graph, "assistant_id": assistant })
        })
    }

    fn task(&self, task: &Task) -> Value {
        let child = task.child.as_ref();
        let shown = json!({
            "id": task.id,
            "name": task.name,
            "error": task.error,
            "interrupts": task.questions,
            "checkpoint": child.map(|child| self.checkpoint(&child.namespace, None)),
            "state": child.filter(|_| self.subgraphs).map(|child| self.state(child)),
            "result": null,
        });
        self.dialect
            .extend(shown, || json!({ "path": ["__pregel_pull", task.name] }))
    }

    pub fn never_run(&self) -> Value {
        json!({
            "values": {},
            "next": [],
            "tasks": [],
            "interrupts": [],
            "checkpoint": self.checkpoint(&[], None),
            "parent_checkpoint": null,
            "created_at": null,
            "metadata": {},
        })
    }
}
