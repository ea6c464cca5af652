//! Keeps the diagrams in the docs up to date.

fn main() -> std::io::Result<()> {
    graph_runtime::build::write_diagrams("../../docs/diagrams")
}
