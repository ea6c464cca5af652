//! The studio's files, compiled into the binary.

use axum::{
    Router,
    extract::OriginalUri,
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};

macro_rules! files {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../studio/", $name)))),*]
    };
}

const PAGE: &str = include_str!("../studio/index.html");

const FILES: &[(&str, &str)] = &files! {
    "actions.js" "activity.js" "api.js" "dialogs.js" "dom.js" "feed.js" "fields.js" "format.js"
    "graph.js" "history.js" "lanes.js" "layout.js" "main.js" "model.js" "questions.js" "threads.js"
    "toolbar.js" "value.js" "base.css" "graph.css" "panels.css" "icon.svg"
    "vendor/dagre.js" "vendor/dagre.LICENSE"
};

/// Even if text did become markup, it could neither run nor call out.
const POLICY: &str =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) fn router() -> Router {
    let pages = Router::new()
        .route("/", get(root))
        .route("/studio", get(async || file("index.html", PAGE)));
    FILES.iter().fold(pages, |router, &(name, content)| {
        router.route(
            &format!("/studio/{name}"),
            get(async move || file(name, content)),
        )
    })
}

/// The page's links are relative, which needs a slash after the prefix of a nested router.
async fn root(OriginalUri(uri): OriginalUri) -> Response {
    match uri.path().rsplit('/').next() {
        Some("") | None => file("index.html", PAGE),
        Some(prefix) => Redirect::temporary(&format!("./{prefix}/studio")).into_response(),
    }
}

fn file(name: &str, content: &'static str) -> Response {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, content).into_response()
}
