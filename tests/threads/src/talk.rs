//! A conversation that is long enough for a process to keep its state between turns.

use graph_runtime::{CheckpointId, prelude::*};

use crate::AnyStore;

#[derive(State, Clone, Debug, Default, PartialEq)]
pub struct Talk {
    #[reduce(append)]
    pub lines: Vec<String>,
}

async fn count(talk: &Talk) -> Result<Update<Talk>> {
    Ok(Talk::update().lines(vec![format!("{} lines", talk.lines.len())]))
}

graph! { pub Counting<Talk> { nodes { count } START -> count -> END; } }

/// An input of one line of 20 kB, which starts with `word`.
pub fn say(word: &str) -> Update<Talk> {
    Talk::update().lines(vec![format!("{word:20000}")])
}

/// Changes the thread in the named way. Most of the ways end at the number of the checkpoint that was its
/// newest, provided that it had taken two turns.
pub async fn meddle(store: &AnyStore, id: &str, how: &str) -> Result<()> {
    let (thread, first_turn) = (Counting.thread(store, id)?, CheckpointId(2));
    match how {
        "turn" => _ = thread.invoke(say("other")).await?,
        "edit" => _ = thread.edit(say("other")).await?,
        "fork" => _ = thread.edit(say("other")).at(first_turn).await?,
        "prune" => thread.prune(1).await?,
        "delete" => thread.delete().await?,
        "rewind" => {
            thread.rewind(first_turn).await?;
            _ = thread.invoke(say("other")).await?;
        }
        "recreate" => {
            thread.delete().await?;
            _ = thread.invoke(say("new")).await?;
            _ = thread.invoke(say("other")).await?;
        }
        _ => return Err(format!("there is no way to meddle called {how:?}").into()),
    }
    Ok(())
}
