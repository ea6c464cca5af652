//! Whatever a thread's records hold, each call on the thread returns.

#![no_main]

mod damage;
#[path = "../../../tests/threads/src/fixture.rs"]
mod fixture;
mod rounds;

use std::{fmt::Debug, hint::black_box, sync::LazyLock};

use arbitrary::Arbitrary;
use graph_runtime::{
    CheckpointId, Ending, NodeId, Stored, Thread,
    prelude::*,
    store::{Batch, Claim, Key, Lease, MemoryStore, Record, Store, ThreadId},
};
use libfuzzer_sys::fuzz_target;

use damage::{Damage, Tree};
use fixture::Office;
use rounds::{Round, Rounds};

#[derive(Arbitrary, Debug)]
enum Call {
    Resume { answer: bool },
    Invoke,
    Restart,
    Edit { at: u8, reroute: bool },
    StandIn { node: u8 },
    EditSubgraph,
    Prune { keep: u8 },
    Close,
}

fuzz_target!(|input: (u8, [Call; 2], Vec<Damage>)| {
    let (sample, calls, damage) = input;
    let (id, mut trees) = SAMPLES[usize::from(sample) % SAMPLES.len()].clone();
    for damage in damage.iter().take(16) {
        damage.apply(&mut trees);
    }
    block_on(async {
        let store = holding(&id, damage::seal(trees)).await?;
        if id.as_str().starts_with(rounds::PREFIX) {
            let nodes = [Rounds::deal, Rounds::play, Rounds::round];
            exercise(Rounds.thread(&store, id.as_str())?, &calls, &nodes).await;
        } else {
            let thread = Office.with("now").thread(&store, id.as_str())?;
            let nodes = [Office::fill, Office::item, Office::desk, Office::last];
            exercise(thread, &calls, &nodes).await;
        }
        Ok(())
    });
});

/// Real threads, each stopped at another point.
static SAMPLES: LazyLock<Vec<(ThreadId, Vec<Tree>)>> = LazyLock::new(|| {
    block_on(async {
        let (store, mut samples) = (MemoryStore::new(), Vec::new());
        fixture::write(&store).await?;
        rounds::write(&store).await?;
        for id in store.list("", None, usize::MAX).await? {
            let records = store.read(&id, Key::MIN..=Key::MAX, usize::MAX).await?;
            samples.push((id, records.iter().map(Tree::of).collect()));
        }
        Ok(samples)
    })
});

fn block_on<T>(work: impl Future<Output = Result<T>>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().build().unwrap();
    runtime.block_on(work).unwrap()
}

async fn holding(id: &ThreadId, put: Vec<Record>) -> Result<MemoryStore> {
    let (store, delete) = (MemoryStore::new(), Vec::new());
    let lease = Lease::new(id.clone(), Lease::MAX_TTL);
    store.acquire(&lease, Claim::IfFree).await?;
    store.write(&lease, Batch { delete, put }).await?;
    store.release(&lease).await?;
    Ok(store)
}

async fn exercise<S: Stored + Debug, Output: Ending<S> + Debug>(
    thread: Thread<S, Output>,
    calls: &[Call],
    nodes: &[NodeId],
) {
    let history = thread.history(None, 4).await.unwrap_or_default();
    if let Some(checkpoint) = history.get(1) {
        show(thread.status_at(checkpoint.id).await);
    }
    for call in calls {
        let (status, nothing) = (thread.status().await.ok(), Update::<S>::default());
        let question = status.as_ref().and_then(|status| status.questions.first());
        let subgraph = status.as_ref().and_then(|status| status.subgraphs.last());
        match *call {
            Call::Resume { answer } => match question.filter(|_| answer) {
                Some(question) => show(thread.resume().answer(&question.id, "yes").await),
                None => show(thread.resume().transcript().await.to_string()),
            },
            Call::Invoke => show(thread.invoke(nothing).await),
            Call::Restart => show(thread.restart(nothing).await),
            Call::Edit { at, reroute } => {
                let mut edit = thread.edit(nothing);
                if at < 8 {
                    edit = edit.at(CheckpointId(at.into()));
                }
                show(if reroute { edit.reroute() } else { edit }.await);
            }
            Call::StandIn { node } => {
                let node = nodes[usize::from(node) % nodes.len()];
                show(thread.edit(nothing).as_node(node).returning(1).await);
            }
            Call::EditSubgraph => {
                let path = subgraph.map(|at| at.path.clone()).unwrap_or_default();
                let update = rounds::Game::update().score(1);
                show(thread.edit_subgraph(&path, Round, update).await);
            }
            Call::Prune { keep } => show(thread.prune(usize::from(keep % 4)).await),
            Call::Close => show(thread.close().await),
        }
    }
    show(thread.status().await);
}

fn show(result: impl Debug) {
    black_box(format!("{result:?}"));
}
