//! Writes a case as Rust.

use crate::{Case, Edge, Fault, Node};

impl Case {
    /// One line of source: a module of this name, whose `Flow<Trail, Choices>` is the case's graph.
    /// It needs `graph_runtime` and `graph_tests`.
    pub fn source(&self, name: &str, allow_faults: bool) -> String {
        let allowed = self.faults.iter().filter(|_| allow_faults);
        let allowed: String = allowed
            .map(|fault| match fault {
                Fault::WriteConflict => ", write_conflict",
                Fault::StalledJoin => ", stalled_join",
            })
            .collect();
        let functions: String = self.nodes.iter().map(|node| self.function(node)).collect();
        let declare = |node: &Node| {
            format!(
                "{} {},",
                if node.defer { "#[defer]" } else { "" },
                node.name
            )
        };
        let nodes: String = self.nodes.iter().map(declare).collect();
        let edges: String = self.edges.iter().map(Edge::source).collect();
        format!(
            "pub mod {name} {{ use graph_runtime::prelude::*; use graph_tests::{{Choices, Trail}}; {functions} \
             graph! {{ #[allow(uneven_merge{allowed})] pub Flow<Trail, Choices> {{ nodes {{ {nodes} }} {edges} }} }} }}\n"
        )
    }

    fn function(
        &self,
        Node {
            name, overwrites, ..
        }: &Node,
    ) -> String {
        let takes_item = |edge: &Edge| matches!(edge, Edge::Each { to, .. } if to == name);
        let (parameters, item) = if self.edges.iter().any(takes_item) {
            (", _: &Context<Choices>, item: usize", "Some(item)")
        } else {
            ("", "None")
        };
        let fields = overwrites.join(", ");
        let sets: String = overwrites
            .iter()
            .map(|field| format!(".{field}(mark.clone())"))
            .collect();
        format!(
            "async fn {name}(state: &Trail{parameters}) -> Result<Update![Trail: trail, total, {fields}]> {{ \
             let mark = state.mark({name:?}, {item}); \
             Ok(Trail::update(){sets}.trail(vec![mark]).total(state.trail.len())) }} "
        )
    }
}

impl Edge {
    fn source(&self) -> String {
        match self {
            Self::Edge { from, to } => format!("{from} -> {to};"),
            Self::Join { from, to } => format!("[{}] -> {to};", from.join(", ")),
            Self::Each { from, to, count } => {
                format!("{from} -> for item in 0..{count} => {to}(item);")
            }
            Self::Route { from, arms } => {
                let arm = |(index, targets): (usize, &Vec<String>)| {
                    let pattern = if index + 1 == arms.len() {
                        "_".to_owned()
                    } else {
                        index.to_string()
                    };
                    format!("{pattern} => [{}],", targets.join(", "))
                };
                let arms: String = arms.iter().enumerate().map(arm).collect();
                format!("{from} -> match deps.arm({from:?}, state) {{ {arms} }};")
            }
        }
    }
}
