//! A thread's state and history, and edits to them.

use std::sync::Arc;

use axum::{
    Json, Router,
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    AtThread, Reply, Shared,
    extract::{Body, NoQuery, Path, Query},
    listing::{Limit, Select},
};
use crate::{
    app::App,
    catalog::ThreadName,
    hosted::{Snapshot, Task},
    json::Fields,
    plan::Edit,
    problem::{Problem, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/threads/{thread_id}/state", get(read).post(edit))
        .route("/threads/{thread_id}/state/checkpoint", post(read_posted))
        .route("/threads/{thread_id}/state/{checkpoint_id}", get(read))
        .route("/threads/{thread_id}/history", post(history))
}

/// A checkpoint as clients name it: its id, the object that holds the id, or a config around that.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Checkpoint(Option<u64>);

impl TryFrom<Value> for Checkpoint {
    type Error = String;

    fn try_from(named: Value) -> Result<Self, String> {
        let named = named.get("configurable").unwrap_or(&named);
        if named["checkpoint_ns"]
            .as_str()
            .is_some_and(|namespace| !namespace.is_empty())
        {
            return Err(
                "not supported: a subgraph's checkpoint; read the thread with `subgraphs`".into(),
            );
        }
        match if named.is_object() {
            &named["checkpoint_id"]
        } else {
            named
        } {
            Value::Null => Ok(Self(None)),
            id => (id.as_str().and_then(|id| id.parse().ok()))
                .map(|id| Self(Some(id)))
                .ok_or_else(|| format!("{id} is not a checkpoint's id, which is a number as text")),
        }
    }
}

impl Checkpoint {
    /// The checkpoint that either field of a request names.
    pub fn or(self, other: Self) -> Result<Option<u64>> {
        match (self.0, other.0) {
            (Some(one), Some(other)) if one != other => {
                Err(Problem::invalid("`checkpoint` and `checkpoint_id` differ"))
            }
            (one, other) => Ok(one.or(other)),
        }
    }
}

fn checkpoint(thread: &ThreadName, namespace: &str, id: Option<u64>) -> Value {
    let id = id.map(|id| id.to_string());
    json!({ "thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": id, "checkpoint_map": null })
}

struct Presenter<'a> {
    thread: &'a ThreadName,
    subgraphs: bool,
    /// Only the thread as it is now has a phase.
    is_head: bool,
}

impl Presenter<'_> {
    fn state(&self, snapshot: &Snapshot, namespace: &str) -> Value {
        let mut next: Vec<_> = snapshot.tasks.iter().map(|task| &task.name).collect();
        next.dedup();
        json!({
            "values": snapshot.values,
            "next": next,
            "tasks": snapshot.tasks.iter().map(|task| self.task(task, namespace)).collect::<Value>(),
            "interrupts": snapshot.questions().collect::<Vec<_>>(),
            "checkpoint": checkpoint(self.thread, namespace, Some(snapshot.id)),
            "parent_checkpoint": snapshot.parent.map(|id| checkpoint(self.thread, namespace, Some(id))),
            "created_at": snapshot.created_at.to_string(),
            "metadata": {
                "source": snapshot.source,
                "step": snapshot.step,
                "nodes": snapshot.nodes,
                "phase": self.is_head.then_some(snapshot.phase),
                "error": snapshot.error,
            },
        })
    }

    fn task(&self, task: &Task, outer: &str) -> Value {
        let separator = if outer.is_empty() { "" } else { "|" };
        let namespace = format!("{outer}{separator}{}", task.id);
        let child = task.child.as_ref();
        json!({
            "id": task.id,
            "name": task.name,
            "error": task.error,
            "interrupts": task.questions,
            "checkpoint": child.map(|_| checkpoint(self.thread, &namespace, None)),
            "state": child.filter(|_| self.subgraphs).map(|child| self.state(child, &namespace)),
            "result": null,
        })
    }

    fn never_run(&self) -> Value {
        json!({
            "values": {},
            "next": [],
            "tasks": [],
            "interrupts": [],
            "checkpoint": checkpoint(self.thread, "", None),
            "parent_checkpoint": null,
            "created_at": null,
            "metadata": {},
        })
    }
}

#[derive(Deserialize)]
struct AtCheckpoint {
    thread_id: ThreadName,
    checkpoint_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Read {
    checkpoint: Checkpoint,
    subgraphs: bool,
    select: Select,
}

async fn read(app: Shared, Path(at): Path<AtCheckpoint>, Query(mut read): Query<Read>) -> Reply {
    if let Some(id) = at.checkpoint_id {
        let unknown = |_| Problem::not_found(format_args!("checkpoint {id:?}"));
        read.checkpoint = Checkpoint(Some(id.parse().map_err(unknown)?));
    }
    state(&app, &at.thread_id, read).await
}

async fn read_posted(
    app: Shared,
    Path(at): Path<AtThread>,
    _: NoQuery,
    Body(read): Body<Read>,
) -> Reply {
    state(&app, &at.thread_id, read).await
}

async fn state(app: &App, thread: &ThreadName, read: Read) -> Reply {
    let snapshot = match app.graph_of(&app.catalog.thread(thread).await?)? {
        Some(graph) => graph.snapshot(thread, read.checkpoint.0).await?,
        None => None,
    };
    let presenter = Presenter {
        thread,
        subgraphs: read.subgraphs,
        is_head: read.checkpoint.0.is_none(),
    };
    let state = match (snapshot, read.checkpoint.0) {
        (Some(snapshot), _) => presenter.state(&snapshot, ""),
        (None, Some(id)) => return Err(Problem::not_found(format_args!("checkpoint {id}"))),
        (None, None) => presenter.never_run(),
    };
    read.select.apply(state).map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct History {
    limit: Limit,
    before: Checkpoint,
    select: Select,
}

async fn history(
    app: Shared,
    Path(at): Path<AtThread>,
    _: NoQuery,
    Body(page): Body<History>,
) -> Reply {
    let thread = &at.thread_id;
    let whole = ["values", "tasks", "interrupts"]
        .iter()
        .any(|field| page.select.wants(field));
    let snapshots = match app.graph_of(&app.catalog.thread(thread).await?)? {
        Some(graph) => {
            graph
                .history(thread, page.before.0, page.limit.0, whole)
                .await?
        }
        None => Vec::new(),
    };
    let presenter = Presenter {
        thread,
        subgraphs: false,
        is_head: false,
    };
    let states = snapshots
        .into_iter()
        .map(|snapshot| page.select.apply(presenter.state(&snapshot, "")));
    states.collect::<Result<_>>().map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Update {
    values: Option<Fields>,
    as_node: Option<String>,
    checkpoint: Checkpoint,
    checkpoint_id: Checkpoint,
}

async fn edit(
    app: Shared,
    Path(at): Path<AtThread>,
    _: NoQuery,
    Body(update): Body<Update>,
) -> Reply {
    let thread = &at.thread_id;
    let edit = Edit {
        values: update.values.unwrap_or_default(),
        at: update.checkpoint.or(update.checkpoint_id)?,
        as_node: update.as_node,
    };
    let editing = async {
        let graph = app.graph_of(&app.catalog.thread(thread).await?)?;
        let graph = graph.ok_or_else(|| {
            Problem::invalid("the thread has no graph yet; create it with a `graph_id`")
        })?;
        let id = graph.edit(thread, edit).await?;
        app.catalog.update_thread(thread, |_| Ok(())).await?;
        Ok(id)
    };
    let id = app.catalog.while_idle(thread, editing).await?;
    Ok(Json(
        json!({ "checkpoint": checkpoint(thread, "", Some(id)) }),
    ))
}
