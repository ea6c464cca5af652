//! In a binary of its own, since a subscriber on any thread changes what spans cost on all of them.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use graph_runtime::prelude::*;
use tracing::{Subscriber, field::Field, level_filters::LevelFilter, span};

#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

impl Subscriber for Spans {
    fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
        let mut words = vec![span.metadata().name().to_owned()];
        span.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            words.push(format!("{field}={value:?}"))
        });
        self.0.lock().unwrap().push(words.join(" "));
        span::Id::from_u64(1)
    }

    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn enter(&self, _: &span::Id) {
        self.0.lock().unwrap().push("enter".to_owned());
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn exit(&self, _: &span::Id) {}
}

#[derive(State, Clone, Default)]
struct Walk {}

async fn visit(_: &Walk) -> Result<()> {
    Ok(())
}

graph! { Traced<Walk> { nodes { visit } START -> visit -> END; } }

#[test]
fn graphs_and_nodes_have_tracing_spans() {
    let spans = Spans::default();
    tracing::subscriber::with_default(spans.clone(), || {
        Traced.invoke(Walk::default()).now_or_never()
    });
    assert_eq!(
        spans.0.lock().unwrap()[..4],
        [
            r#"graph name="Traced""#,
            "enter",
            "node name=visit step=1 attempt=1",
            "enter"
        ]
    );
}
