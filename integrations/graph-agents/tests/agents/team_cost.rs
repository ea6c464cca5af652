//! What one more turn of a team writes to its store.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::{MemoryStore, Store, StoreError};
use graph_runtime::{Durable, async_trait};
use graph_testing::hook::{self, Call, Hooked, Reply};

#[derive(Default)]
struct Written(AtomicUsize);

#[async_trait]
impl hook::Hook for Written {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        if let Call::Write(_, batch) = &call {
            self.0.fetch_add(
                batch.put.iter().map(|record| record.bytes.len()).sum(),
                SeqCst,
            );
        }
        call.send(store).await
    }
}

async fn assert_steady<S: HasMessages>(graph: impl Graph<State = S> + Durable) -> Result<()> {
    let mut bytes = Vec::new();
    for earlier in [10, 1000] {
        let store = Arc::new(Hooked::new(MemoryStore::new(), Written::default()));
        let thread = graph.thread(&store, "t")?;
        let old = (0..earlier)
            .map(|n| Message::user("An old remark. ".repeat(30)).with_id(format!("{n}")));
        _ = thread
            .invoke(S::add_messages(old.collect()).widen())
            .await?;
        store.0.store(0, SeqCst);
        _ = thread
            .invoke(S::add_messages(vec![Message::user("More?")]).widen())
            .await?;
        assert!(thread.status().await?.state.messages().len() >= earlier + 3);
        bytes.push(store.0.load(SeqCst));
    }
    assert!(bytes[1] < bytes[0] + 100, "{bytes:?}");
    Ok(())
}

fn team() -> Result<Team> {
    Team::new([Agent::new("guide", ScriptedModel::from_fn(|_| "Quite so."))])
}

fn supervision() -> Result<Supervision> {
    let model = ScriptedModel::from_fn(|request| {
        let next = if request.last_text().contains("Quite so.") {
            "FINISH"
        } else {
            "guide"
        };
        json!({ "next": next, "message": "Go on." })
    });
    Supervision::new(model, team()?)
}

#[derive(State, Clone, Default)]
struct Ticket {
    #[reduce(append)]
    talk: Vec<Message>,
}

has_messages!(Ticket, talk);

graph! { Desk<Ticket, Member> { nodes { member = deps } START -> member -> END; } }

graph! {
    Department<Chat, Supervision> -> Exit {
        nodes { team = Supervisor.with(deps.clone()) }
        START -> team -> END(Exit::Answered);
    }
}

#[tokio::test]
async fn a_turn_writes_as_much_after_a_thousand_messages_as_after_ten() -> Result<()> {
    assert_steady(Swarm.with(team()?)).await?;
    assert_steady(Supervisor.with(supervision()?)).await?;
    let department = Member::new("department", "", Department.with(supervision()?));
    assert_steady(Desk.with(department)).await
}
