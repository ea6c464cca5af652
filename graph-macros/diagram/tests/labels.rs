//! Labels stay text. `.ci/checks/mermaid.sh` draws these diagrams in a browser, on each version of
//! Mermaid that the manual claims, and compares the labels with the `%% edge` comments.

use std::{fmt::Write, fs, path::Path};

use graph_diagram::{Body, Diagram, Edge, EdgeKind, Node, Source, Target};

/// Each of these means something in Markdown, HTML or Mermaid.
const KNOWN: &[&str] = &[
    "_",
    "_x_",
    "__x__",
    "___",
    "(_,_)",
    "Ok(_) | Err(_)",
    "snake_case_name",
    "a__b c__d",
    "\"https://example.com/a_b\"",
    "ftp://x.y",
    "www.example.com",
    "WWW.x.org",
    "ann@example.com",
    "[a](b)",
    "![a](b)",
    "[a]: b",
    "fs[0](x)",
    "- x",
    "+ x",
    "-",
    "---",
    "-1",
    "1. x",
    "1) x",
    "1.",
    "# x",
    "> x",
    "*x*",
    "~~x~~",
    "`x`",
    "<i>x</i>",
    "$$x$$",
    "a\\nb",
    "fa:fa-car",
    "&lt;",
    "#35;",
];

const PIECES: &[&str] = &[
    "_", "_", "__", "x", "é", "1", " ", "(", ")", "[", "]", ":", ".", "-", "+", "!", "=", "/", "'",
    "\"", "*", "|", "www", "http://", "style", ",", "{", "}",
];

fn diagram(labels: &[String]) -> String {
    let node = |index| Node {
        name: format!("n{index}"),
        deferred: false,
        fanned_out: false,
        body: Body::Function,
    };
    let edge = |(index, label): (usize, &String)| Edge {
        from: Source::Start,
        to: Target::Node(index),
        kind: EdgeKind::default(),
        label: label.clone(),
    };
    let diagram = Diagram {
        nodes: (0..labels.len()).map(node).collect(),
        joins: Vec::new(),
        edges: labels.iter().enumerate().map(edge).collect(),
    };
    diagram.to_string()
}

/// The label of the diagram's only edge.
fn escaped(label: &str) -> String {
    let diagram = diagram(&[label.to_owned()]);
    diagram
        .split("|\"")
        .nth(1)
        .unwrap()
        .split("\"|")
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn markdown_is_escaped_and_ordinary_code_is_not() {
    for plain in [
        "_",
        "Some(_)",
        "state.is_empty() == is_done",
        "-1",
        "1.5",
        "A::B",
    ] {
        assert_eq!(escaped(plain), plain);
    }
    assert_eq!(escaped("(_,_) a_b"), "(#95;,#95;) a_b");
    assert_eq!(escaped("https://www.a.b"), "https#58;//www#46;a.b");
    assert_eq!(escaped("[a](b)"), "[a]#40;b)");
    assert_eq!(escaped("1. a"), "1#46; a");
    assert_eq!(escaped("- a"), "#45; a");
}

#[test]
#[ignore = "writes diagrams for .ci/checks/mermaid.sh to draw"]
fn write_labels_for_the_browser() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut mixed = || {
        let pieces = (0..random.usize(1..9)).map(|_| *random.choice(PIECES).unwrap());
        pieces.collect::<String>().trim().to_owned()
    };
    let mut labels: Vec<_> = KNOWN.iter().map(ToString::to_string).collect();
    labels.extend((0..160).map(|_| mixed()));
    let mut text = diagram(&labels);
    for (index, label) in labels.iter().enumerate() {
        let edge = format!("[[], \"n{index}\", {label:?}]");
        let hex: String = edge.bytes().map(|byte| format!("{byte:02x}")).collect();
        writeln!(text, "%% edge {hex}").unwrap();
    }
    fs::write(
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("labels.mmd"),
        text,
    )
    .unwrap();
}
