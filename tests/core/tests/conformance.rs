//! Builds the conformance cases as real `graph!` source, in a scratch crate. See `conformance/README.md`.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use graph_tests::{Fault, cases};
use serde_json::Value;

/// Writes a crate whose `main.rs` is `code`, and runs cargo on it.
fn cargo(name: &str, code: &str, arguments: &[&str]) -> Output {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("conformance");
    let (folder, runtime) = (scratch.join(name), here.join("../../graph-runtime"));
    let manifest = format!(
        "[workspace]\n[package]\nname = {name:?}\nedition = \"2024\"\n[profile.dev]\ndebug = false\nincremental = false\n\
         [dependencies]\ngraph-runtime.path = {runtime:?}\ngraph-tests.path = {here:?}\n"
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/main.rs"), code).unwrap();
    fs::copy(here.join("../../Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).arg("--offline").current_dir(folder);
    command
        .env("CARGO_TARGET_DIR", scratch.join("target"))
        .output()
        .unwrap()
}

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
    let output = cargo("verdicts", &code, &["check", "--message-format=json"]);

    let mut found = vec![BTreeSet::new(); cases.len()];
    for line in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = &line.unwrap()["message"];
        if message["level"] == "error" {
            let text = message["rendered"].as_str().unwrap();
            let fault = match message["message"].as_str().unwrap() {
                words if words.contains("write conflict") => Fault::WriteConflict,
                words if words.contains("left waiting at the join") => Fault::StalledJoin,
                _ => panic!("{text}"),
            };
            let (_, place) = text.split_once("--> src/main.rs:").expect(text);
            let line: usize = place.split(':').next().unwrap().parse().unwrap();
            found[line - 1].insert(fault);
        }
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        output.status.success(),
        found.iter().all(BTreeSet::is_empty),
        "{stderr}"
    );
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
    let output = cargo("runs", &(modules(true) + &main), &["run"]);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    print!("{}", String::from_utf8_lossy(&output.stdout));
}
