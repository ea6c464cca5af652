//! Context, tools with state, approval, typed answers, summaries and limits.

mod answers;
mod approval;
mod context;
mod limits;
mod state;
mod summaries;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use graph_agents::{AgentEvent, Message, ToolCall, async_trait};
use graph_runtime::store::{MemoryStore, Store, StoreError};
use graph_runtime::{Event, EventKind};
use graph_testing::hook::{Call, Hook, Hooked, Reply};
use serde_json::Value;

/// What the tools have done, in order.
type Log = Mutex<Vec<String>>;

fn done(log: &Log) -> Vec<String> {
    log.lock().unwrap().clone()
}

/// One reply with all of these calls.
fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Message {
    let calls = calls
        .into_iter()
        .map(|(tool, arguments)| ToolCall::new(tool, arguments));
    calls.fold(Message::assistant(""), Message::with_call)
}

fn agent_event(event: &Event) -> Option<&AgentEvent> {
    match &event.kind {
        EventKind::Custom { payload, .. } => payload.get(),
        _ => None,
    }
}

struct Mortal(AtomicUsize);

#[async_trait]
impl Hook for Mortal {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        if let Call::Write(..) = call {
            let left = self
                .0
                .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1));
            left.map_err(|_| StoreError::LeaseLost)?;
        }
        call.send(store).await
    }
}

/// The store as a process sees it that dies after so many writes.
fn dying(store: &MemoryStore, writes: usize) -> Arc<impl Store + use<>> {
    Arc::new(Hooked::new(store.clone(), Mortal(writes.into())))
}
