//! Bundles the page, in place of a front end's own build and web server.

use std::{
    net::SocketAddr,
    path::Path,
    process::{Command, Stdio},
};

use graph_runtime::Result;
use graph_server::axum::{Router, response::Html, routing::get};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/chat/page");

pub fn build(api: SocketAddr) -> Result<Router> {
    // npm writes this file last, so an installation that was cut short is done again.
    let installed = Path::new(FOLDER).join("node_modules/.package-lock.json");
    if !installed.exists() {
        eprintln!("Installing the page's packages, which happens only once.");
        npm(&["install", "--no-audit", "--no-package-lock"])?;
    }
    let script = npm(&["run", "--silent", "bundle"])?;
    let html = include_str!("page/index.html").replace("API_URL", &format!("http://{api}"));
    let javascript = [("content-type", "text/javascript")];
    Ok(Router::new()
        .route("/", get(Html(html)))
        .route("/chat.js", get((javascript, script))))
}

fn npm(arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
        .args(arguments)
        .current_dir(FOLDER)
        .stderr(Stdio::inherit())
        .output()
        .map_err(|cause| format!("cannot run npm, which the page needs: {cause}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!("`npm {}` failed", arguments.join(" ")).into()),
    }
}
