//! Small graphs, each with exactly what is reported. Most are one step from another verdict.

use super::{BUDGET, analyze, pairs};
use crate::{
    errors::Errors,
    graph::{self, check::Fault},
};

/// Checks that there is one error for each of `expected`, which holds that text.
#[track_caller]
fn reports_within(budget: usize, source: &str, expected: &[&str]) {
    let mut errors = Errors::default();
    let model = graph::understand(source.parse().unwrap(), &mut errors).unwrap();
    graph::report::faults(&model, &graph::check::check(&model, budget), &mut errors);
    let found = Vec::from_iter(errors.0.iter().map(ToString::to_string));
    let mut pairs = found.iter().zip(expected);
    assert!(
        found.len() == expected.len() && pairs.all(|(found, text)| found.contains(text)),
        "{found:#?}"
    );
}

#[track_caller]
fn reports(nodes: &str, edges: &str, expected: &[&str]) {
    reports_within(BUDGET, &source(nodes, edges), expected);
}

fn source(nodes: &str, edges: &str) -> String {
    let exit = if edges.contains("END(") { "-> X" } else { "" };
    format!("G<S> {exit} {{ nodes {{ {nodes} }} {edges} }}")
}

#[test]
fn faults_in_the_edges_come_with_the_way_there() {
    reports("a", "a -> END;", &["has no entry"]);
    let edges = "START -> END; a -> [b, c] -> END;";
    reports("a, b, c", edges, &["nor can `[b, c]`, which"]);
    let edges = "START -> a -> [b, c]; [b, c] -> d;";
    reports(
        "a, b, c, d",
        edges,
        &["by START -> a -> b -> [b, c] -> d\n"],
    );
    let edges = "START -> a -> b -> c -> b;";
    reports(
        "a, b, c",
        edges,
        &["cycle b -> c -> b\nnote: a run gets there by START -> a -> b\n"],
    );
}

#[test]
fn an_unknown_name_excuses_only_what_it_may_have_meant() {
    let edges = "START -> write -> reveiw; review -> END;";
    reports("write, review", edges, &["did you mean `review`"]);
    let expected = ["did you mean `review`", "`spare` cannot be reached"];
    reports("write, review, spare", edges, &expected);

    let edges = "START -> write -> unlike; review -> END; START -> stuck;";
    reports("write, review, stuck", edges, &["unknown node"]);
    let edges = "START -> unlike; START -> a -> b -> a; c -> d -> c;";
    let expected = ["unknown node", "`c` cannot be reached", "trapped"];
    reports("a, b, c, d", edges, &expected);

    // The join would be impossible, if `rigth` were a node of its own.
    let edges = "START -> if x { left } else { rigth }; [left, rigth] -> END;";
    reports("left, right", edges, &["did you mean `right`"]);
}

#[test]
fn a_cycle_is_endless_only_if_nothing_can_stop_it() {
    let edges = "START -> s -> a -> b -> [a, END];";
    reports("s, a, b", edges, &["the cycle a -> b -> a never stops"]);
    reports("a, b", "START -> a -> b -> if x { a } else { END };", &[]);
    let edges = "START -> a -> [b, c] -> [a, END];";
    reports("a, b, c", edges, &["never stops"]);
    let edges = "START -> a -> b; a -> if x { c } else { END }; [b, c] -> a;";
    reports("a, b, c", edges, &[]);
    let edges = "START -> a -> b; a -> if x { c } else { END }; c -> d; [b, d] -> a;";
    reports("a, b, c, d", edges, &[]);
    reports("a", "START -> END; a -> [a, END];", &["cannot be reached"]);
}

#[test]
fn an_endless_cycle_is_blamed_on_a_plain_edge_of_its_own() {
    let edges = "START -> a -> b -> if x { a } else { END }; b -> a;";
    let (model, analysis) = analyze(&source("a, b", edges), BUDGET);
    let [Fault::EndlessCycle { edge, .. }] = analysis.faults[..] else {
        panic!("{:?}", analysis.faults);
    };
    assert_eq!(edge, model.edges.len() - 1);
}

#[test]
fn a_join_that_never_completes_is_reported_where_that_begins() {
    let edges = "START -> [s, if x { a } else { b }]; s -> END; [a, b] -> [c, d] -> END;";
    for budget in [BUDGET, 0] {
        let expected = ["the join [a, b] can never complete"];
        reports_within(budget, &source("s, a, b, c, d", edges), &expected);
    }
}

#[test]
fn each_stalled_join_is_reported_once_with_a_run() {
    let edges = "START -> s -> match state.x { 0 => [a, b], 1 => a, 2 => b, 3 => [c, d], _ => d }; \
                 [a, b] -> END; [c, d] -> END;";
    let expected = [
        "`b` does not run after START -> s -> a\n",
        "`c` does not run after START -> s -> d\n",
    ];
    reports("s, a, b, c, d", edges, &expected);
    reports(
        "s, #[allow(stalled_join)] a, b, c, d",
        edges,
        &expected[1..],
    );

    let edges = "[c, d] -> END; START -> if x { [a, b, d] } else { [a, d] }; [a, b] -> c;";
    reports(
        "a, b, c, d",
        edges,
        &["`b` does not run after START -> [a, d]\n"],
    );
}

#[test]
fn the_approximation_blames_a_join_with_a_node_in_doubt() {
    let edges = "START -> [a, b] -> if x { [c, d] } else { c }; [c, d] -> END;";
    let expected = ["the join [c, d], and never reach `END`\nnote: `d` does not run\n"];
    reports_within(0, &source("a, b, c, d", edges), &expected);
    reports_within(0, &source("a, b, c, #[allow(stalled_join)] d", edges), &[]);
}

#[test]
fn the_approximation_copes_with_many_joins() {
    let nodes = String::from_iter((0..70).map(|n| format!("a{n}, b{n}, ")));
    let forks = String::from_iter((0..70).map(|n| format!("[a{n}, b{n}] -> ")));
    reports_within(0, &source(&nodes, &format!("START -> {forks} END;")), &[]);
}

#[test]
fn each_fault_of_exits_is_reported_once() {
    let edges = "START -> a -> match state.x { 0 => END, 1 => [END(1), b], _ => [END(1), c] }; \
                 b -> END(2); c -> b;";
    let expected = ["without a typed exit", "two typed exits"];
    for budget in [BUDGET, 0] {
        reports_within(budget, &source("a, b, c", edges), &expected);
    }
}

#[test]
fn tasks_with_arguments_count_apart_unless_a_for_made_them() {
    for budget in [BUDGET, 0] {
        for (nodes, start, expected) in [
            ("a", "[a(1), a(2)]", &["two typed exits"][..]),
            ("#[defer] a", "[a(1), a(2)]", &["two typed exits"]),
            ("a", "[for n in x => a(n), for n in y => a(n)]", &[]),
            ("#[defer] a, #[defer] b", "[a(1), b]; b -> END", &[]),
        ] {
            let edges = format!("START -> {start}; a -> END(0);");
            reports_within(budget, &source(nodes, &edges), expected);
        }
    }
}

#[test]
fn exploring_gives_way_to_too_many_tasks_or_moments() {
    let is_approximate = |tasks: usize, budget| {
        let edges = format!("START -> [{}]; a -> END;", "a(0),".repeat(tasks));
        analyze(&source("a", &edges), budget).1.approximate
    };
    assert!(!is_approximate(8, BUDGET) && is_approximate(9, BUDGET));

    // Five edges, and moments of 8 each with 3, 2 and 0 tasks or arrivals.
    let source = source(
        "a, b, #[defer] c",
        "START -> [a, b, c]; [a, c] -> END; b -> END;",
    );
    assert!(!analyze(&source, 34).1.approximate && analyze(&source, 33).1.approximate);
}

#[test]
fn an_uneven_merge_names_the_early_edge_and_the_late_one() {
    let twice = |early: &str, late: &str| {
        format!(
            "`m` would run twice: parallel branches reach it from `{early}`, and in a later step from `{late}`"
        )
    };
    for (nodes, edges, early, late) in [
        ("a, m", "START -> [a, m]; a -> m -> END;", "START", "a"),
        (
            "a, b, m",
            "START -> [a, b, m]; a | b -> m -> END;",
            "START",
            "a",
        ),
        (
            "a, m",
            "START -> if x { [a, m] } else { END }; a -> m -> END;",
            "START",
            "a",
        ),
        (
            "a, b, c, m",
            "START -> [a, b]; b -> c; a | c -> m -> END;",
            "a",
            "c",
        ),
        (
            "a, b, c, d, m",
            "START -> [a, b, c]; [a, b] -> m; c -> d -> m -> END;",
            "[a, b]",
            "d",
        ),
        (
            "a, b, c, m",
            "START -> [a, b]; b -> c; [b, c] -> m; a -> m -> END;",
            "a",
            "[b, c]",
        ),
    ] {
        reports(nodes, edges, &[&twice(early, late)]);
    }
}

#[test]
fn an_uneven_merge_hides_the_faults_that_it_causes() {
    let edges = "START -> [a, m]; a -> m -> [b, n]; b -> n -> END(1);";
    reports("a, b, m, n", edges, &["`m` would run twice"]);
    assert!(pairs(&analyze(&source("a, b, m, n", edges), BUDGET).1).is_empty());
}

#[test]
fn a_node_may_run_twice_when_that_is_plainly_meant() {
    let edges = "START -> [a, m]; a -> m -> END;";
    for nodes in [
        "a, #[defer] m",
        "#[allow(uneven_merge)] a, m",
        "a, #[allow(uneven_merge)] m",
    ] {
        reports(nodes, edges, &[]);
    }
    reports("a, m", "START -> [a, m(1)]; a -> m(2); m -> END;", &[]);
    reports(
        "a, m",
        "START -> [a, m]; a -> if x { m } else { END }; m -> END;",
        &[],
    );
    let edges = "START -> [a, m]; a -> if x { [m, END] } else { END }; m -> END;";
    reports("a, m", edges, &[]);
    let edges = "START -> [a, b]; a -> if x { m } else { END }; b -> c -> m -> END;";
    reports("a, b, c, m", edges, &[]);
    let edges = "START -> [a, m]; a -> END; m -> if x { b } else { END }; b -> m;";
    reports("a, b, m", edges, &[]);
    let edges = "START -> if x { a } else { [b, d] }; a -> m; b -> if x { m } else { END }; \
                 d -> c -> m -> END;";
    reports("a, b, c, d, m", edges, &[]);
    let edges = "START -> if x { [a, b] } else { [d, e] }; [a, b] -> m; \
                 e -> if x { m } else { END }; d -> c -> m -> END;";
    reports("a, b, c, d, e, m", edges, &[]);
}
