//! A process that dies leaves its store as it was after one of its writes. This tries each of them.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use graph_agents::testing::{Scripted, ScriptedModel};
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::{MemoryStore, Store, StoreError};
use graph_testing::hook::{Call, Hook, Hooked, Reply};

/// Takes so many writes, and no more.
struct Mortal(AtomicUsize);

#[async_trait]
impl Hook for Mortal {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        if let Call::Write(..) = call {
            if self.0.load(SeqCst) == 0 {
                return Err(StoreError::LeaseLost);
            }
            self.0.fetch_sub(1, SeqCst);
        }
        call.send(store).await
    }
}

/// The idempotency key of each payment that was attempted.
type Bank = Mutex<Vec<String>>;

/// Pays, in so many seconds.
#[tool]
async fn pay(bank: &Bank, ctx: &ToolContext<'_>, seconds: u64) -> u64 {
    bank.lock().unwrap().push(ctx.idempotency_key());
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    seconds
}

fn swarm(bank: &Arc<Bank>) -> impl Graph<State = Chat, Output = Chat> + graph_runtime::Durable {
    let payment = |seconds: u64| ToolCall::new("pay", json!({ "seconds": seconds }));
    let calls = [
        payment(1),
        payment(2),
        ToolCall::new("transfer_to_bob", json!({})),
    ];
    let calls = Scripted::from(
        calls
            .into_iter()
            .fold(Message::assistant(""), Message::with_call),
    );
    let ada = Agent::new("ada", ScriptedModel::from_fn(move |_| calls.clone()))
        .tool(pay::tool(bank.clone()))
        .tool(Tool::handoff("bob", ""));
    let bob = Agent::new("bob", ScriptedModel::from_fn(|_| "Paid."));
    Swarm.with(Team::new([ada, bob]).unwrap())
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_at_any_write_each_call_has_one_result() {
    let expected = swarm(&Arc::default()).invoke("Pay.".into()).await.unwrap();
    assert_eq!(expected.messages.len(), 6);
    let mut attempts = Vec::new();
    for writes in 1..100 {
        let (store, bank) = (MemoryStore::new(), Arc::default());
        let mortal = Arc::new(Hooked::new(store.clone(), Mortal(writes.into())));
        let first = swarm(&bank).thread(&mortal, "t").unwrap();
        if first.invoke(Chat::say("Pay.")).await.is_ok() {
            break;
        }

        let second = swarm(&bank).thread(&store, "t").unwrap().take_over();
        let chat = second.resume().await.unwrap().done().unwrap();
        assert_eq!(chat, expected, "after {writes} writes");
        let mut keys = bank.lock().unwrap().clone();
        attempts.push(keys.len());
        keys.sort();
        keys.dedup();
        assert_eq!(keys.len(), 2, "after {writes} writes");
    }
    // Both payments were cut off, then only the slower, and from then on neither runs again.
    attempts.dedup();
    assert!(attempts.ends_with(&[4, 3, 2]), "{attempts:?}");
}
