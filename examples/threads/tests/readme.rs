//! The README's diagram is drawn from `examples/plan.rs`, so the two must hold the same graph.

#[test]
fn the_readme_shows_the_graph_that_its_diagram_is_drawn_from() {
    let graph = |text: &'static str| {
        let lines = text.lines().skip_while(|line| *line != "graph! {");
        Vec::from_iter(lines.take_while(|line| *line != "}"))
    };
    let shown = graph(include_str!("../../../README.md"));
    assert!(!shown.is_empty());
    assert_eq!(shown, graph(include_str!("../examples/plan.rs")));
}
