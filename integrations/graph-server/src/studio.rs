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
    "format.js" "icon.svg" "main.js"
    "model/actions.js" "model/address.js" "model/api.js" "model/branches.js" "model/breakpoints.js"
    "model/feed.js" "model/follow.js" "model/listing.js" "model/messages.js" "model/model.js"
    "model/poller.js" "model/schema.js" "model/sync.js" "model/thread.js"
    "views/app.js" "views/approval.js" "views/chat.js" "views/commands.js" "views/composer.js"
    "views/dialogs.js" "views/editor.js" "views/fields.js" "views/graph.js" "views/history.js"
    "views/inputs.js" "views/layout.js" "views/markdown.js" "views/questions.js" "views/threads.js"
    "views/timeline.js" "views/toolbar.js" "views/ui.js" "views/value.js"
    "styles/base.css" "styles/chat.css" "styles/forms.css" "styles/frame.css" "styles/graph.css"
    "styles/panels.css"
    "vendor/dagre.LICENSE" "vendor/dagre.js" "vendor/hooks.js" "vendor/htm.LICENSE" "vendor/htm.js"
    "vendor/marked.LICENSE" "vendor/marked.js" "vendor/preact.LICENSE" "vendor/preact.js"
};

/// Even if text did become markup, it could neither run nor call out.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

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
