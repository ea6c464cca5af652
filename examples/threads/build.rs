//! Keeps the diagrams of these examples up to date.

fn main() -> std::io::Result<()> {
    graph_runtime::build::write_diagrams("../../docs/diagrams")?;
    graph_runtime::build::update_markdown("../../README.md")?;
    graph_runtime::build::update_markdown("../../docs/diagrams.md")
}
