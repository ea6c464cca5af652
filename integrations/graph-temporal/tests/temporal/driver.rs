//! What the activities rely on in the runtime's driver, and a server cannot be made to show on cue.

use std::sync::Arc;

use graph_runtime::{
    driver::{self, Breakpoints, Driver, TaskOutcome, TaskSetup},
    prelude::*,
    store::{MemoryStore, ThreadId},
};

#[derive(State, Clone, Default)]
struct Notes {
    #[reduce(append)]
    log: Vec<String>,
}

async fn mark(_: &Notes, ctx: &Context) -> Result<Update![Notes: log]> {
    Ok(Notes::update().log(vec![ctx.id().to_string()]))
}

graph! { Inner<Notes> { nodes { mark } START -> mark -> END; } }
graph! { Outer<Notes> { nodes { inner = Inner } START -> inner -> END; } }
graph! { Before<Notes> { nodes { a = mark, b = mark } START -> [a, b] -> END; } }
graph! { After<Notes> { nodes { b = mark, a = mark } START -> [a, b] -> END; } }

fn start(graph: &Driver) -> Result<Vec<u8>> {
    let input = driver::input::<Notes>(&Notes::update())?;
    Ok(graph.start(&input, &Breakpoints::default())?.bytes)
}

#[tokio::test]
async fn a_repeated_activity_does_not_slip_past_a_breakpoint() -> Result<()> {
    let (outer, store) = (Driver::new(Outer), Arc::new(MemoryStore::new()));
    let step = outer.load(&start(&outer)?)?;
    for (turn, pauses) in [(0, true), (0, true), (1, false)] {
        let mut setup = TaskSetup::new(store.clone(), ThreadId::new("task")?, 1);
        setup.turn = turn;
        setup.breakpoints.add_before(Inner::mark);
        let outcome = step.run(0, setup).await?;
        assert_eq!(matches!(outcome, TaskOutcome::Paused { .. }), pauses);
    }
    Ok(())
}

#[tokio::test]
async fn tasks_keep_their_numbers_when_an_upgrade_reorders_the_nodes() -> Result<()> {
    let (before, after) = (Driver::new(Before), Driver::new(After));
    let checkpoint = start(&before)?;
    let mut results = Vec::new();
    for (task, graph) in [&before, &after].into_iter().enumerate() {
        let setup = TaskSetup::new(Arc::new(MemoryStore::new()), ThreadId::new("task")?, 1);
        if let TaskOutcome::Finished(result) = graph.load(&checkpoint)?.run(task, setup).await? {
            results.push(result);
        }
    }
    let (step, none) = (after.load(&checkpoint)?, Breakpoints::default());
    assert_eq!(
        step.commit(&results[..1], &none).unwrap_err().kind(),
        ErrorKind::Incompatible
    );
    let end = step.commit(&results, &none)?;
    assert_eq!(
        driver::state::<Notes>(After.topology(), &end.bytes)?.log,
        ["b", "a"]
    );
    Ok(())
}
