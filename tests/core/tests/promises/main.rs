//! Holds the verdict on each promise equal to a naive enumeration of runs, on random graphs, and runs
//! the graphs that are accepted. rustc compiles them all, since the verdicts come from consts.
//!
//! `PROMISE_SEED=n` tries other graphs.

mod naive;
mod sketch;

use std::{collections::HashMap, env};

use fastrand::Rng;
use graph_tests::Scratch;
use naive::Step;
use sketch::{FIELDS, Promise, Sketch};

const STAGE: &str = include_str!("stage.rs");
const GRAPHS: usize = 100;
/// Building a graph takes far longer than checking it.
const GRAPHS_RUN: usize = 40;

/// The error on each refused promise, by the number of its graph and its own.
type Refusals = HashMap<(usize, usize), String>;

/// Graphs whose only faults are their promises, and that are small enough to be explored.
fn sketches() -> Vec<Sketch> {
    let seed = env::var("PROMISE_SEED").map_or(0, |seed| seed.parse().unwrap());
    let rng = &mut Rng::with_seed(seed);
    let is_sound = |sketch: &Sketch| {
        let source = sketch.source(0, false, &|_| true);
        let body = &source.trim_end()["graph! {".len()..source.len() - 2];
        let code = graph_compiler::graph(format!("(rt) {body}").parse().unwrap()).to_string();
        !code.contains("compile_error") && code.contains("approximate : false")
    };
    let random = std::iter::repeat_with(|| Sketch::random(rng));
    random.filter(is_sound).take(GRAPHS).collect()
}

fn refusals(sketches: &[Sketch], crowd: bool) -> Refusals {
    let (mut code, mut lines) = (format!("{STAGE}fn main() {{}}\n"), HashMap::new());
    for (number, sketch) in sketches.iter().enumerate() {
        let first = code.lines().count() + 2;
        lines.extend((0..sketch.promises.len()).map(|index| (first + index, (number, index))));
        code += &sketch.source(number, crowd, &|_| true);
    }
    let name = if crowd { "approximated" } else { "explored" };
    let mut refusals = Refusals::new();
    for error in Scratch::new(env!("CARGO_TARGET_TMPDIR"), name, &code).check() {
        assert!(error.message.contains(" promise: "), "{error:?}");
        assert!(error.message.contains("\nhelp: "), "{error:?}");
        assert_eq!(refusals.insert(lines[&error.line], error.message), None);
    }
    refusals
}

/// The nodes of each step of the run in an error.
fn run_shown(message: &str) -> Vec<Vec<usize>> {
    let steps = message.lines().filter(|line| line.starts_with("  step "));
    let node = |word: &str| word.strip_prefix('n')?.parse().ok();
    steps
        .map(|line| line.split([' ', ',']).filter_map(node).collect())
        .collect()
}

/// Checks that each promise is refused exactly if a run breaks it, and with a shortest such run.
fn compare_with_every_run(number: usize, sketch: &Sketch, refusals: &Refusals) {
    let (runs, complete_to) = sketch.every_run();
    let source = sketch.source(number, false, &|_| true);
    for (index, promise) in sketch.promises.iter().enumerate() {
        let mut breaking = runs
            .iter()
            .filter(|run| sketch.breaks(promise, run))
            .peekable();
        let shortest = breaking.peek().map(|run| run.len());
        let Some(message) = refusals.get(&(number, index)) else {
            assert_eq!(shortest, None, "{promise:?} was accepted in {source}");
            continue;
        };
        let shown = run_shown(message);
        assert!(message.contains("broken promise"), "{message} in {source}");
        if shortest.is_none() && shown.len() > complete_to {
            continue;
        }
        let is_shown = |run: &Vec<Step>| {
            run.iter()
                .map(|step| Vec::from_iter(step.keys().copied()))
                .eq(shown.clone())
        };
        assert_eq!(
            shortest,
            Some(shown.len()),
            "{promise:?}: {message} in {source}"
        );
        assert!(breaking.any(is_shown), "{promise:?}: {message} in {source}");
    }
}

/// Runs the graphs with their accepted promises, and checks those against the steps that are taken and
/// the values that the fields have.
fn run_accepted(sketches: &[Sketch], refusals: &Refusals) {
    let (mut code, mut calls) = (STAGE.to_owned(), String::new());
    let holds = |number, index| !refusals.contains_key(&(number, index));
    for (number, sketch) in sketches.iter().enumerate() {
        code += &sketch.source(number, false, &|index| holds(number, index));
        calls += &format!("print_runs({number}, |dice| Flow{number}.with(dice).boxed()).await;");
    }
    code += &format!("#[tokio::main(flavor = \"current_thread\")] async fn main() {{ {calls} }}");

    let mut starts = 0;
    for line in Scratch::new(env!("CARGO_TARGET_TMPDIR"), "accepted", &code)
        .run()
        .lines()
    {
        let mut parts = line.split("; ");
        let number: usize = parts.next().unwrap().parse().unwrap();
        let (sketch, mut steps) = (&sketches[number], Vec::new());
        for part in parts {
            let words = part
                .split(' ')
                .map(|word| word.trim_start_matches('n').parse().unwrap());
            let words: Vec<usize> = words.collect();
            let (values, tasks) = words.split_at(FIELDS);
            let mut step = Step::new();
            tasks
                .iter()
                .for_each(|&node| *step.entry(node).or_default() += 1);
            steps.push(step);
            for (index, promise) in sketch.promises.iter().enumerate() {
                if holds(number, index) && tasks.contains(&promise.0) {
                    starts += 1;
                    assert!(!sketch.breaks(promise, &steps), "{promise:?} in {line}");
                    if let Promise::Needs(fields) = &promise.1 {
                        assert!(
                            fields.iter().all(|&field| values[field] > 0),
                            "{promise:?} in {line}"
                        );
                    }
                }
            }
        }
    }
    assert!(starts > 3000, "{starts}");
}

fn kind(promise: &Promise) -> usize {
    match promise {
        Promise::After { unchanged, .. } => usize::from(!unchanged.is_empty()),
        Promise::AtMostOnce => 2,
        Promise::Needs(_) => 3,
    }
}

#[test]
fn verdicts_are_exact_when_explored_and_sound_when_approximated_and_runs_keep_them() {
    let sketches = sketches();
    let (exact, rough) = (refusals(&sketches, false), refusals(&sketches, true));
    let (mut refused, mut accepted, mut unproved) = ([0; 4], [0; 4], [0; 4]);
    for (number, sketch) in sketches.iter().enumerate() {
        compare_with_every_run(number, sketch, &exact);
        for (index, (_, promise)) in sketch.promises.iter().enumerate() {
            let (key, kind) = ((number, index), kind(promise));
            if let Some(message) = exact.get(&key) {
                let source = sketch.source(number, true, &|other| other == index);
                assert!(rough.contains_key(&key), "{message} passed in {source}");
                refused[kind] += 1;
            } else {
                accepted[kind] += 1;
                unproved[kind] += usize::from(rough.contains_key(&key));
            }
        }
    }
    let counts =
        format!("{refused:?} refused, {accepted:?} accepted, {unproved:?} of those unproved");
    println!("{counts}");
    assert!(
        refused.iter().chain(&accepted).all(|&count| count > 50),
        "{counts}"
    );
    // The approximation is of use only while it proves most of what is true.
    assert!(
        (0..4).all(|kind| 3 * unproved[kind] < accepted[kind]),
        "{counts}"
    );

    run_accepted(&sketches[..GRAPHS_RUN], &exact);
}
