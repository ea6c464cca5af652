//! Words each fault, and places it on the user's token.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::{
    check::{Analysis, Fault, Steps},
    model::{Model, Source, Target},
};
use crate::errors::Errors;

pub fn faults(model: &Model, analysis: &Analysis, errors: &mut Errors) {
    for fault in &analysis.faults {
        let (span, problem, mut help) = describe(model, fault);
        let is_estimate = matches!(
            fault,
            Fault::StalledJoin { .. }
                | Fault::NoExit { .. }
                | Fault::TwoExits { .. }
                | Fault::UnevenMerge { .. }
        );
        if analysis.approximate && is_estimate {
            help.push_str(
                "\nnote: the graph has too many routes to try them all, so this was found by a cautious approximation",
            );
        }
        errors.at(span, problem, help);
    }
}

fn describe(model: &Model, fault: &Fault) -> (Span, String, String) {
    let name = |node: usize| &model.nodes[node].name;
    let at = |node: usize| model.nodes[node].ident.span();
    let walk = |sources: &[Source]| {
        arrows(
            sources
                .iter()
                .map(|&source| model.source_name(source))
                .collect(),
        )
    };
    let graph = &model.header.name;
    let exit_span = model
        .header
        .exit
        .as_ref()
        .map_or(graph.span(), Spanned::span);
    match fault {
        Fault::NoEntry => {
            let first = model.nodes.first().map_or("first_node", |node| &node.name);
            let problem = format!("`{graph}` has no entry: no edge leaves `START`");
            (
                graph.span(),
                problem,
                format!("add one, such as `START -> {first};`"),
            )
        }
        Fault::Unreachable { node, behind } => {
            let mut problem = format!("`{}` cannot be reached from `START`", name(*node));
            if !behind.is_empty() {
                problem += &format!(
                    "\nnote: nor can `{}`, which only it leads to",
                    model.list(behind)
                );
            }
            (
                at(*node),
                problem,
                format!(
                    "add an edge such as `.. -> {};`, or remove the node",
                    name(*node)
                ),
            )
        }
        Fault::DeadEnd { node, path } => (
            at(*node),
            format!(
                "`{}` has no path to `END`: no edge leaves it\nnote: a run gets there by {}",
                name(*node),
                walk(path)
            ),
            format!("add an edge, such as `{} -> END;`", name(*node)),
        ),
        Fault::Trapped { path, cycle } => {
            let mut nodes = cycle.iter().filter_map(|source| match source {
                Source::Node(node) => Some(*node),
                Source::Start | Source::Join(_) => None,
            });
            let first = nodes.next().unwrap_or_default();
            let mut problem = format!(
                "`{}` has no path to `END`: it is trapped in the cycle {}",
                name(first),
                walk(cycle)
            );
            if !path.is_empty() {
                problem += &format!("\nnote: a run gets there by {}", walk(path));
            }
            (
                at(first),
                problem,
                format!("give it a way out, such as `{}`", way_out(model, cycle)),
            )
        }
        Fault::EndlessCycle { cycle, edge } => (
            model.edges[*edge].span,
            format!(
                "the cycle {} never stops\nnote: all its edges are always taken, and `END` ends only the branch that reaches it",
                walk(cycle)
            ),
            format!("make one a route, such as `{}`", way_out(model, cycle)),
        ),
        Fault::ImpossibleJoin { join } => {
            let members = &model.joins[*join].members;
            let either: Vec<_> = members.iter().map(|&node| name(node).as_str()).collect();
            (
                model.joins[*join].span,
                format!(
                    "the join {} can never complete: no run reaches all of its nodes",
                    model.list(members)
                ),
                format!(
                    "to go on after whichever has run, write `{} -> ..`",
                    either.join(" | ")
                ),
            )
        }
        Fault::StalledJoin {
            join,
            missing,
            steps,
        } => {
            let join = &model.joins[*join];
            let mut problem = format!(
                "a run can be left waiting at the join {}, and never reach `END`",
                model.list(&join.members)
            );
            if !missing.is_empty() {
                problem += &format!(
                    "\nnote: `{}` does not run{}",
                    model.list(missing),
                    run(model, " after", steps)
                );
            }
            let help = "to wait for whichever branches run, lead plain edges to a `#[defer]` node\n\
                        note: `#[allow(stalled_join)]` leaves this check to the run";
            (join.span, problem, help.to_owned())
        }
        Fault::NoExit { steps } => (
            exit_span,
            format!(
                "a run of `{graph}` can finish without a typed exit{}",
                run(model, "\nnote: one such run is", steps)
            ),
            "end each run with exactly one `END(value)`".to_owned(),
        ),
        Fault::TwoExits { steps } => (
            exit_span,
            format!(
                "a run of `{graph}` can reach two typed exits{}",
                run(model, "\nnote: one such run is", steps)
            ),
            "join the branches before `END(value)`, or end all but one with a plain `END`"
                .to_owned(),
        ),
        Fault::UnevenMerge { early, late } => {
            let (early, late) = (&model.edges[*early], &model.edges[*late]);
            let (first, second) = (model.source_name(early.from), model.source_name(late.from));
            let node = match late.to {
                Target::Node(node) => name(node).as_str(),
                Target::End => "END",
            };
            let join = match (early.from, late.from) {
                (Source::Node(_), Source::Node(_)) => {
                    format!("join them with `[{first}, {second}] -> {node};`, or ")
                }
                _ => String::new(),
            };
            (
                late.span,
                format!(
                    "`{node}` would run twice: parallel branches reach it from `{first}`, and in a later step from `{second}`"
                ),
                format!(
                    "to run it once, {join}mark it `#[defer]`\nnote: `#[allow(uneven_merge)]` lets it run twice"
                ),
            )
        }
    }
}

/// `a -> b -> c`, without the middle if it is long.
fn arrows(mut parts: Vec<String>) -> String {
    const ENDS: usize = 6;
    if parts.len() > 2 * ENDS + 1 {
        parts.splice(ENDS..parts.len() - ENDS, ["..".to_owned()]);
    }
    parts.join(" -> ")
}

fn run(model: &Model, introduction: &str, steps: &Steps) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let steps = steps.iter().map(|step| model.list(step));
    format!(
        "{introduction} {}",
        arrows(["START".to_owned()].into_iter().chain(steps).collect())
    )
}

/// The last edge of a cycle that leads to a node, rewritten as a route.
fn way_out(model: &Model, cycle: &[Source]) -> String {
    let mut links = cycle
        .windows(2)
        .rev()
        .filter(|link| matches!(link[1], Source::Node(_)));
    let names = links
        .next()
        .map(|link| (model.source_name(link[0]), model.source_name(link[1])));
    let (from, to) = names.unwrap_or_default();
    format!("{from} -> if state.done {{ END }} else {{ {to} }};")
}
