//! Seeded property tests of the whole pipeline, against a naive model of the step rules.

mod cases;
mod sketch;

use std::collections::BTreeSet;

use fastrand::Rng;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

use super::{
    Model,
    check::{Analysis, BUDGET, Fault, check},
    compile, understand,
};
use crate::errors::Errors;
use sketch::{END, Sketch};

fn analyze(source: &str, budget: usize) -> (Model, Analysis) {
    let mut errors = Errors::default();
    let model = understand(source.parse().unwrap(), &mut errors).unwrap();
    assert!(errors.0.is_empty(), "{errors:?} in {source}");
    let analysis = check(&model, budget);
    (model, analysis)
}

fn pairs(analysis: &Analysis) -> BTreeSet<(usize, usize)> {
    let rows = analysis.together.iter().enumerate();
    rows.flat_map(|(a, row)| row.ones().map(move |b| (a, b)))
        .collect()
}

fn stalls(analysis: &Analysis) -> bool {
    analysis
        .faults
        .iter()
        .any(|fault| matches!(fault, Fault::StalledJoin { .. }))
}

fn has_wrong_exits(analysis: &Analysis) -> bool {
    analysis
        .faults
        .iter()
        .any(|fault| matches!(fault, Fault::NoExit { .. } | Fault::TwoExits { .. }))
}

#[test]
fn reachability_verdicts_match_a_naive_search() {
    let mut faulty = 0;
    for seed in 0..1500 {
        let sketch = Sketch::random(&mut Rng::with_seed(seed), false);
        let source = sketch.source();
        let (mut unreachable, mut doomed) = (BTreeSet::new(), BTreeSet::new());
        for fault in analyze(&source, 0).1.faults {
            match fault {
                Fault::Unreachable { node, behind } => {
                    unreachable.extend(behind.into_iter().chain([node]))
                }
                Fault::DeadEnd { node, .. } => _ = doomed.insert(node),
                Fault::Trapped { cycle, .. } => {
                    doomed.extend(cycle.iter().filter_map(|source| match source {
                        super::model::Source::Node(node) => Some(*node),
                        _ => None,
                    }))
                }
                _ => {}
            }
        }

        let reached = sketch.reach(sketch::START);
        let (reached, expected): (Vec<_>, Vec<_>) =
            (0..sketch.len()).partition(|n| reached.contains(n));
        assert_eq!(Vec::from_iter(unreachable), expected, "{source}");
        assert!(
            doomed
                .iter()
                .all(|&node| !sketch.reach(node).contains(&END)),
            "{source}"
        );
        for node in reached {
            let onward = sketch.reach(node);
            assert!(
                onward.contains(&END) || !onward.is_disjoint(&doomed),
                "n{node} in {source}"
            );
        }
        faulty += usize::from(!doomed.is_empty() || !expected.is_empty());
    }
    assert!((300..1400).contains(&faulty), "{faulty}");
}

#[test]
fn no_choice_of_routes_has_a_conflict_or_a_stall_that_was_not_reported() {
    let (mut accepted, mut parallel, mut stalled) = (0, 0, 0);
    let (mut false_pairs, mut false_alarms) = (0, 0);
    for seed in 0..1500 {
        let sketch = Sketch::random(&mut Rng::with_seed(seed), true);
        let source = sketch.source();
        let (exact, rough) = (analyze(&source, BUDGET / 10).1, analyze(&source, 0).1);
        let is_about_runs = |fault: &Fault| {
            matches!(
                fault,
                Fault::StalledJoin { .. } | Fault::NoExit { .. } | Fault::TwoExits { .. }
            )
        };
        if exact.approximate || !exact.faults.iter().all(is_about_runs) {
            continue;
        }

        let truth = sketch.every_run();
        let verdict = (pairs(&exact), stalls(&exact), has_wrong_exits(&exact));
        assert_eq!(
            verdict,
            (truth.together.clone(), truth.stalls, truth.wrong_exits),
            "{source}"
        );
        assert!(pairs(&rough).is_superset(&truth.together), "{source}");
        assert!(stalls(&rough) || !truth.stalls, "{source}");
        assert!(!rough.faults.is_empty() || !truth.wrong_exits, "{source}");
        accepted += usize::from(exact.faults.is_empty());
        parallel += usize::from(!truth.together.is_empty());
        stalled += usize::from(truth.stalls);
        false_pairs += pairs(&rough).len() - truth.together.len();
        false_alarms += usize::from(exact.faults.is_empty() && !rough.faults.is_empty());
    }
    // What the approximation's caution costs today. It must not grow.
    assert!(
        false_pairs <= 138 && false_alarms <= 1,
        "{false_pairs} {false_alarms}"
    );
    assert!(
        accepted > 180 && parallel > 180 && stalled > 12,
        "{accepted} {parallel} {stalled}"
    );
}

#[test]
fn an_uneven_merge_is_reported_exactly_when_branches_differ_in_length() {
    for (left, right, looped) in (0..32)
        .map(|n| (n % 4, n / 4 % 4, n >= 16))
        .filter(|&(l, r, _)| l + r > 0)
    {
        let branch = |name, len| (0..len).map(|n| format!("{name}{n}")).collect::<Vec<_>>();
        let (a, b) = (branch("a", left), branch("b", right));
        let nodes = [&a[..], &b[..]].concat().join(", ");
        let chain = |nodes: &[String]| {
            nodes
                .iter()
                .map(|node| format!("-> {node} "))
                .collect::<String>()
        };
        let after = if looped {
            "if state.again { fork } else { END }"
        } else {
            "END"
        };
        let source = format!(
            "G<S> {{ nodes {{ fork, merge, {nodes} }} START -> fork; fork {}-> merge; fork {}-> merge; merge -> {after}; }}",
            chain(&a),
            chain(&b)
        );
        let faults = analyze(&source, BUDGET).1.faults;
        assert_eq!(
            matches!(faults[..], [Fault::UnevenMerge { .. }]),
            left != right,
            "{faults:?} in {source}"
        );
        assert_eq!(faults.is_empty(), left == right);
    }
}

/// Twenty branches that each go one of three ways, of different lengths and with a loop, all in a loop.
fn twenty_branches(ending: &str, third_arm: &str) -> (Model, Analysis) {
    let each = |template: &str| -> String {
        (0..20)
            .map(|n| template.replace('#', &n.to_string()))
            .collect()
    };
    let nodes = each("r#, a#, b#, bb#, c#, m#, ");
    let branches = each(&format!(
        "r# -> match state.n {{ 0 => a#, 1 => b#, _ => c# }}; b# -> bb#; a# | bb# -> m#; c# -> if state.x {{ r# }} else {{ {third_arm} }};"
    ));
    let (declared, merge) = match ending {
        "join" => ("done", format!("[{}] -> done;", each("m#, "))),
        _ => ("#[defer] done", each("m# -> done; ")),
    };
    let source = format!(
        "G<S> -> X {{ nodes {{ {nodes} fork, {declared} }} START -> fork -> [{}]; {branches} {merge} \
         done -> if state.again {{ fork }} else {{ END(1) }}; }}",
        each("r#, ")
    );
    analyze(&source, BUDGET)
}

#[test]
fn twenty_three_way_branches_raise_no_false_alarm() {
    for ending in ["join", "defer"] {
        let (_, analysis) = twenty_branches(ending, "m#");
        assert!(analysis.approximate);
        assert_eq!(analysis.faults, []);
        let pairs = pairs(&analysis);
        let of_two_branches = |&(a, b): &(usize, usize)| a.max(b) < 120 && a / 6 != b / 6;
        assert!(
            pairs.contains(&(1, 119)) && pairs.iter().all(of_two_branches),
            "{ending}"
        );
    }
}

#[test]
fn the_approximation_still_finds_a_real_fault_and_says_what_it_is() {
    let (model, analysis) = twenty_branches("join", "END");
    let mut errors = Errors::default();
    super::report::faults(&model, &analysis, &mut errors);
    let [error] = &errors.0[..] else {
        panic!("{errors:?}");
    };
    let message = error.to_string();
    assert!(
        message.contains("without a typed exit") && message.contains("approximation"),
        "{message}"
    );
}

/// Drops, repeats, swaps or cuts off tokens, as someone in the middle of typing does.
fn mangle(tokens: TokenStream, rng: &mut Rng) -> TokenStream {
    let spare: Vec<_> = quote!(START END if else match for in nodes r#type , ; | # _ 0 30s "" () [] {} #[defer] -> =>)
        .into_iter()
        .collect();
    let mut out = Vec::new();
    for token in tokens {
        match (rng.u32(..250), token) {
            (0, _) => break,
            (1, _) => {}
            (2, token) => out.extend([token.clone(), token]),
            (3, _) => out.push(spare[rng.usize(..spare.len())].clone()),
            (_, TokenTree::Group(group)) => {
                out.push(
                    proc_macro2::Group::new(group.delimiter(), mangle(group.stream(), rng)).into(),
                );
            }
            (_, token) => out.push(token),
        }
    }
    out.into_iter().collect()
}

#[test]
fn half_typed_input_never_panics_and_always_expands_to_rust() {
    let graph = quote! {
        /// Docs.
        #[allow(uneven_merge, dead_code)]
        pub G<S, D> -> X {
            nodes {
                #[retry(3, backoff = 1.5s, when = f)] #[timeout(deps.limit)] #[on_error(g)] a,
                #[defer] #[alias(old)] b = Child.with(deps).map(|p, n| p, |c| c),
                #[concurrency(2)] c,
            }
            START -> a;
            a((x, y)) -> match x { A | B if y => [b, for n in 0..y => c(n)], _ => END(1) };
            [b, c] -> if let Some(z) = state.z { END(z) } else { a };
        }
    };
    let state = quote! {
        #[state(version = 2, from = Old)] #[serde(rename_all = "camelCase")]
        struct S<T> { #[reduce(with = f, input = u8)] a: T, #[reduce(upsert)] #[serde(with = "m")] b: Vec<Self> }
    };
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let random = Sketch::random(rng, seed % 2 == 0).source().parse().unwrap();
        for input in [mangle(random, rng), mangle(graph.clone(), rng)] {
            let code = compile(&quote!(rt), input.clone());
            assert!(
                !code.is_empty() && syn::parse2::<syn::File>(code).is_ok(),
                "{input}"
            );
        }
        assert!(!crate::derive_state(mangle(state.clone(), rng)).is_empty());
    }
}

#[test]
fn sizes_past_the_limits_are_refused_with_one_error() {
    let nodes: String = (0..2001).map(|n| format!("n{n},")).collect();
    let nested = format!("{}a{}", "[".repeat(70), "]".repeat(70));
    for (nodes, target, message) in [
        (&*nodes, "n0", "at most 2000 nodes"),
        ("a", &nested, "more than 64 deep"),
    ] {
        let mut errors = Errors::default();
        super::analyze(
            format!("G<S> {{ nodes {{ {nodes} }} START -> {target}; }}")
                .parse()
                .unwrap(),
            &mut errors,
        );
        assert!(
            matches!(&errors.0[..], [error] if error.to_string().contains(message)),
            "{errors:?}"
        );
    }
}

#[test]
fn a_trait_in_place_of_a_type_is_refused() {
    for ty in [quote!(dyn Model + Send), quote!(impl Model), quote!(Model+)] {
        for code in [
            crate::graph(quote!((rt) G<S, #ty> { nodes { a } START -> a -> END; })),
            {
                let update = crate::update(quote!((rt) #ty: a));
                quote!(type Narrow = #update;)
            },
            crate::derive_state(quote!(struct S { a: #ty })),
        ] {
            assert!(code.to_string().contains("found a trait"), "{ty}");
            assert!(syn::parse2::<syn::File>(code).is_ok(), "{ty}");
        }
    }
}

#[test]
fn a_field_without_a_name_is_left_to_rustc() {
    let code = crate::derive_state("struct S { _: u8 }".parse().unwrap());
    assert!(syn::parse2::<syn::File>(code).is_ok());
}
