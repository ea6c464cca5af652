//! Builds the conformance cases as real `graph!` source, in a scratch crate. See `conformance/README.md`.

use std::collections::BTreeSet;

use graph_tests::{Fault, Scratch, cases};

const TEMPORARY: &str = env!("CARGO_TARGET_TMPDIR");

/// One case on each line, so that an error's line tells its case.
fn modules(allow_faults: bool) -> String {
    let cases = cases().into_iter().enumerate();
    cases
        .map(|(index, case)| case.source(&format!("case{index}"), allow_faults))
        .collect()
}

#[test]
fn the_compiler_reports_exactly_the_recorded_faults() {
    let cases = cases();
    let code = modules(false) + "fn main() {}";
    let mut found = vec![BTreeSet::new(); cases.len()];
    for error in Scratch::new(TEMPORARY, "verdicts", &code).check() {
        found[error.line - 1].insert(match &error.message {
            words if words.contains("write conflict") => Fault::WriteConflict,
            words if words.contains("left waiting at the join") => Fault::StalledJoin,
            _ => panic!("{error:?}"),
        });
    }
    let wrong = cases
        .iter()
        .zip(&found)
        .filter(|(case, found)| case.faults != **found);
    let wrong: Vec<_> = wrong
        .map(|(case, found)| (&case.name, &case.faults, found))
        .collect();
    assert!(wrong.is_empty(), "(case, recorded, found): {wrong:?}");
    println!("{} verdicts match", cases.len());
}

#[test]
fn every_run_matches_the_recorded_steps_pauses_and_state() {
    let graphs = (0..cases().len())
        .map(|index| format!("|choices| case{index}::Flow.with(choices).boxed(),"));
    let graphs: String = graphs.collect();
    let main =
        format!("fn main() {{ use graph_runtime::Graph; graph_tests::compare(&[{graphs}]); }}");
    let code = modules(true) + &main;
    print!("{}", Scratch::new(TEMPORARY, "runs", &code).run());
}
