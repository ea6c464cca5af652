//! Solves a programming problem, and repairs the code until its tests pass.

use std::fs;

use graph_code_examples::{CodeFlow, Problem, SAMPLE, Work, stand_in};
use graph_examples::cli;
use graph_runtime::prelude::*;

fn main() {
    let [file] = cli::options(
        "Writes code for a problem, and runs it against tests in an embedded interpreter.",
        [(
            "problem",
            "sample",
            "a JSON file like examples/code/data/largest_run.json",
        )],
    );
    let problem = read(&file).unwrap_or_else(|error| cli::fail(2, format!("{file}: {error}")));
    cli::run(async {
        let flow = CodeFlow.with(cli::model_or(stand_in())?);
        let run = flow.invoke(Work {
            problem,
            ..Work::default()
        });
        let mut events = run.topics(Topics::UPDATES).stream();
        while let Some(event) = events.next().await {
            if let (Some(task), EventKind::Update { update, .. }) = (event.task, event.kind) {
                eprintln!("{task}: {update:?}");
            }
        }
        let best = events.finish().await?.best.ok_or("no code was tried")?;
        println!("{}", best.code);
        match best.faults() {
            (0, 0) => eprintln!("It passes every test."),
            (0, added) => {
                eprintln!("It passes the given tests, but fails {added} of the model's own.")
            }
            (given, _) => {
                return Err(format!("the best code fails {given} of the given tests").into());
            }
        }
        Ok(())
    });
}

fn read(file: &str) -> Result<Problem> {
    let problem: Problem = match file {
        "sample" => serde_json::from_str(SAMPLE)?,
        _ => serde_json::from_str(fs::read_to_string(file)?.trim_start_matches('\u{feff}'))?,
    };
    if problem.tests.is_empty() {
        return Err("the problem needs at least one test".into());
    }
    Ok(problem)
}
