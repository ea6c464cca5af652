//! Runs the cases' graphs, and compares them with the record.

use graph_runtime::{prelude::*, store::MemoryStore};

use crate::{Choices, Ending, Pause, Run, Trail, cases};

/// Checks every run of every case. `graphs` has one for each case, in order.
///
/// # Panics
/// If any differs.
#[tokio::main(flavor = "multi_thread", worker_threads = 2)]
pub async fn compare(graphs: &[fn(Choices) -> BoxedGraph<Trail>]) {
    let cases = cases();
    assert_eq!(cases.len(), graphs.len());
    let (mut runs, mut pauses) = (0, 0);
    for (case, graph) in cases.iter().zip(graphs) {
        for (index, run) in case.runs.iter().enumerate() {
            let (graph, name) = (
                graph(run.choices.clone()),
                format!("{}, run {index}", case.name),
            );
            in_memory(&graph, run, &name).await;
            on_a_thread(&graph, run, &name).await;
            runs += 1;
            pauses += run.pauses.len();
        }
    }
    println!("{runs} runs with {pauses} pauses match");
}

async fn in_memory(graph: &BoxedGraph<Trail>, run: &Run, name: &str) {
    let mut steps = Vec::new();
    let result = watch(graph.invoke(Trail::default()), &mut steps).await;
    let ending = ending(result.as_ref().err(), name);
    let state = result
        .or_else(|error| error.into_state().ok_or(()))
        .unwrap();
    assert_eq!(
        (&steps, ending, &state),
        (&run.steps, run.outcome, &run.state),
        "{name}"
    );
}

async fn on_a_thread(graph: &BoxedGraph<Trail>, run: &Run, name: &str) {
    let mut thread = graph.thread(&MemoryStore::new(), name).unwrap();
    for node in &run.pause_before {
        thread = thread.pause_before(graph.topology().node(node).unwrap());
    }
    let (mut steps, mut pauses) = (Vec::new(), Vec::new());
    let mut result = watch(thread.invoke(Trail::update()), &mut steps).await;
    while let Ok(Outcome::Paused(status)) = result {
        pauses.push(Pause {
            trail_length: status.state.trail.len(),
            next: status.next,
        });
        assert!(pauses.len() <= run.pauses.len(), "{name}: {pauses:?}");
        result = watch(thread.resume(), &mut steps).await;
    }
    let ending = ending(result.as_ref().err(), name);
    let state = thread.status().await.unwrap().state;
    assert_eq!(
        (&steps, &pauses, ending, &state),
        (&run.steps, &run.pauses, run.outcome, &run.state),
        "{name}, on a thread"
    );
}

async fn watch<T: Send + 'static>(
    run: graph_runtime::Run<T>,
    steps: &mut Vec<Vec<String>>,
) -> Result<T, RunError> {
    let mut events = run.topics(Topics::STEPS).stream();
    while let Some(event) = events.next().await {
        if let EventKind::StepStart { tasks, .. } = event.kind {
            steps.push(tasks.iter().map(|task| task.node().to_string()).collect());
        }
    }
    events.finish().await
}

fn ending(error: Option<&RunError>, name: &str) -> Ending {
    match error.map(RunError::kind) {
        None => Ending::Done,
        Some(ErrorKind::StalledJoin) => Ending::StalledJoin,
        Some(ErrorKind::WriteConflict) => Ending::WriteConflict,
        Some(_) => panic!("{name}: {error:?}"),
    }
}
