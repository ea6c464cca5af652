//! The first conformance cases give their recorded steps, pauses and states.

use std::{collections::BTreeSet, env, fs};

use futures::{StreamExt, TryStreamExt, stream};
use graph_runtime::{ErrorKind, Result};
use graph_temporal::{Fleet, Outcome, RemoteRun, Worker};
use graph_tests::{Case, Choices, Edge, Ending, Pause, Run, Trail};
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;

use crate::crew::{Crew, Lab, histories};

const CASES: usize = 32;

macro_rules! list {
    ($($case:ident::$graph:ident)*) => {
        fn add_graphs(worker: Worker, mut choices: impl FnMut() -> Choices) -> Worker {
            worker $(.graph($case::$graph.with(choices())))*
        }

        fn remote_runs(fleet: &Fleet, id: &str) -> Result<Vec<(graph_runtime::Topology, RemoteRun<Trail>)>> {
            use graph_runtime::Workflow;
            Ok(vec![$(($case::$graph.topology(), fleet.run($case::$graph, format!("{id}-{}", stringify!($case)))?)),*])
        }
    };
}

// Kept in the repository, since a build script would burden every user of the crate.
include!("conformance_graphs.in");

fn cases() -> Vec<Case> {
    graph_tests::cases().into_iter().take(CASES).collect()
}

/// The choices are deps, so a worker serves one of each case's recorded runs.
pub fn graphs(worker: Worker, _: &Lab) -> Worker {
    let Ok(run) = env::var("RECORDED_RUN") else {
        return worker;
    };
    let (run, mut cases) = (run.parse::<usize>().unwrap(), cases().into_iter());
    add_graphs(worker, || cases.next().unwrap().runs[run].choices.clone())
}

#[test]
fn the_graphs_are_those_of_the_cases() {
    let (mut source, mut names) = (String::new(), String::new());
    for (index, case) in cases().iter().enumerate() {
        // Workers know graphs by name.
        let module = case.source(&case.name, true);
        source += &module.replace("pub Flow<", &format!("pub Flow{index}<"));
        names += &format!(" {}::Flow{index}", case.name);
    }
    source += &format!("list!({names});\n");
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/temporal/conformance_graphs.in"
    );
    if env::var_os("GRAPH_REGENERATE").is_some() {
        fs::write(file, &source).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == source,
        "run this test with GRAPH_REGENERATE=1"
    );
}

#[test]
fn the_cases_cover_every_kind_of_edge_and_ending() {
    let cases = cases();
    let kinds = cases
        .iter()
        .flat_map(|case| &case.edges)
        .map(|edge| match edge {
            Edge::Edge { .. } => "plain",
            Edge::Join { .. } => "join",
            Edge::Each { .. } => "for",
            Edge::Route { arms, .. } if arms.iter().any(|arm| arm.len() > 1) => "route to a fork",
            Edge::Route { .. } => "route",
        });
    assert_eq!(kinds.collect::<BTreeSet<_>>().len(), 5);
    assert!(
        cases
            .iter()
            .flat_map(|case| &case.nodes)
            .any(|node| node.defer)
    );
    let runs = || cases.iter().flat_map(|case| &case.runs[..2]);
    for ending in [Ending::Done, Ending::StalledJoin, Ending::WriteConflict] {
        assert!(runs().any(|run| run.outcome == ending), "{ending:?}");
    }
    assert!(runs().any(|run| !run.pauses.is_empty()));
}

/// The nodes of each step's activities, as Temporal recorded them.
async fn steps(case: &Case, id: &str, committed: u64) -> Result<Vec<Vec<String>>> {
    let mut steps = vec![Vec::new(); usize::try_from(committed)?];
    for history in histories(id).await? {
        for event in history.events {
            if let Some(Attributes::ActivityTaskScheduledEventAttributes(activity)) =
                event.attributes
                && let Some((step, task)) = activity.activity_id.split_once(':')
            {
                let step: usize = step.parse()?;
                steps.resize(steps.len().max(step), Vec::new());
                steps[step - 1].push(task.split('[').next().unwrap().to_owned());
            }
        }
    }
    for step in &mut steps {
        step.sort_by_key(|name| case.nodes.iter().position(|node| node.name == *name));
    }
    Ok(steps)
}

async fn compare(case: &Case, recorded: &Run, run: RemoteRun<Trail>) -> Result<()> {
    let mut pauses = Vec::new();
    let mut result = run.invoke(<Trail as graph_runtime::State>::update()).await;
    while let Ok(Outcome::Paused(status)) = result {
        pauses.push(Pause {
            trail_length: status.state.trail.len(),
            next: status.next,
        });
        assert!(
            pauses.len() <= recorded.pauses.len(),
            "{}: {pauses:?}",
            case.name
        );
        result = run.resume().await;
    }
    let status = run.status().await?;
    let (ending, state) = match result {
        Ok(outcome) => (Ending::Done, outcome.done().unwrap()),
        Err(error) if error.kind() == ErrorKind::StalledJoin => (Ending::StalledJoin, status.state),
        Err(error) if error.kind() == ErrorKind::WriteConflict => {
            (Ending::WriteConflict, status.state)
        }
        Err(error) => panic!("{}: {error:?}", case.name),
    };
    assert_eq!(
        (
            &steps(case, run.id(), status.step).await?,
            &pauses,
            ending,
            &state
        ),
        (
            &recorded.steps,
            &recorded.pauses,
            recorded.outcome,
            &recorded.state
        ),
        "{}",
        case.name
    );
    Ok(())
}

async fn compare_all(index: usize) -> Result<()> {
    let mut crew = Crew::empty().await?;
    for name in ["a", "b"] {
        crew.hire(name, &[("RECORDED_RUN", &index.to_string())])?;
    }
    let (cases, runs) = (cases(), remote_runs(&crew.fleet, &crew.queue)?);
    assert_eq!(runs.len(), CASES);
    let comparisons = cases.iter().zip(runs).map(|(case, (graph, run))| {
        let recorded = &case.runs[index];
        let breakpoints = recorded
            .pause_before
            .iter()
            .map(|node| graph.node(node).unwrap());
        compare(
            case,
            recorded,
            breakpoints.fold(run, RemoteRun::pause_before),
        )
    });
    stream::iter(comparisons)
        .buffer_unordered(4)
        .try_collect()
        .await
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn the_first_run_of_each_case() -> Result<()> {
    compare_all(0).await
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn the_second_run_of_each_case() -> Result<()> {
    compare_all(1).await
}
