//! `.ci/checks/mermaid.sh` gives these snapshots to the real Mermaid, and compares what it draws with
//! the `%% edge` comments, which come from the topology.

use std::fmt::Write;

use graph_runtime::{Topology, prelude::*};

use crate::language::{Walk, show, visit};

fn with_declared_edges(topology: Topology) -> String {
    topology
        .edges()
        .fold(topology.mermaid(0), |mut text, edge| {
            let sources: Vec<_> = edge.sources().iter().map(ToString::to_string).collect();
            let target = edge.target().map_or("END".into(), |node| node.to_string());
            let edge = serde_json::json!([sources, target, edge.label()]);
            // In hex, since Mermaid acts on some text even in a comment.
            let hex = edge
                .to_string()
                .bytes()
                .fold(String::new(), |hex, byte| format!("{hex}{byte:02x}"));
            writeln!(text, "%% edge {hex}").unwrap();
            text
        })
}

graph! {
    Awkward<Walk> {
        nodes {
            end = visit, graph = visit, call = visit, r#type = visit, subgraph = visit, style = visit,
            click = visit, größe = visit, 検索 = visit, o = visit, _x_ = visit, default = visit,
        }
        START -> end -> graph -> call -> r#type -> subgraph -> style -> click -> größe -> 検索 -> o -> _x_ -> default;
        default -> match state.trail.as_str() {
            "\"quoted\" [a] {b} (c)" | "a|b" => end,
            "<b>x</b> &amp; #35; `y`" => graph,
            "日本語 — ✓" => call,
            "%%{init: {}}%% --> ;" => r#type,
            "direction TB style a:#f00; classDef b:#0;" => subgraph,
            "**bold** __x__ $$y$$ fa:fa-car \\n" => style,
            text if text.len() < 3 && state.laps > 1 => click,
            _ => END,
        };
    }
}

graph! { Team<Walk> { nodes { lead = visit, Again } START -> lead -> Again -> END; } }
graph! { Again<Walk> { nodes { visit } START -> visit -> END; } }

graph! {
    /// Every kind of edge.
    Shapes<Walk> -> u32 {
        nodes {
            /// Decides what to do.
            plan = visit,
            read = show,
            team = Team,
            #[defer] report = visit,
        }
        START -> plan -> [team, for n in 0..state.laps => read(n.to_string())];
        [team, read] -> report -> if state.laps > 2 { END(state.laps) } else { plan };
    }
}

#[test]
fn awkward_names_and_labels_stay_text() {
    assert_eq!(Awkward::MERMAID, Awkward.topology().mermaid(0));
    insta::assert_snapshot!("awkward_mmd", with_declared_edges(Awkward.topology()));
}

#[test]
fn forks_joins_fan_outs_and_subgraphs_are_drawn_distinctly() {
    assert_eq!(Shapes::MERMAID, Shapes.topology().mermaid(0));
    insta::assert_snapshot!("folded_mmd", with_declared_edges(Shapes.topology()));
    insta::assert_snapshot!("opened_mmd", Shapes.topology().mermaid(usize::MAX));
}

#[test]
fn the_topology_has_docs_and_children() {
    assert_eq!(
        (Shapes.topology().doc(), Shapes::plan.doc()),
        ("Every kind of edge.", "Decides what to do.")
    );
    assert_eq!(
        (Shapes::team.subgraph(), Shapes::plan.subgraph()),
        (Some(Team.topology()), None)
    );
    assert_eq!(Shapes.topology().node("read"), Some(Shapes::read));
}
