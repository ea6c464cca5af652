//! In a binary of its own, since a subscriber on any thread changes what spans cost on all of them.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use graph_runtime::prelude::*;
use tracing::{Subscriber, field::Field, level_filters::LevelFilter, span};
use tracing_subscriber::fmt::format::FmtSpan;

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

#[derive(State, Clone, Default)]
struct Laps {
    #[reduce(add)]
    count: u32,
}

async fn lap(_: &Laps, ctx: &Context) -> Result<Update<Laps>> {
    tokio::task::yield_now().await;
    tracing::info!("in {}", ctx.id());
    Ok(Laps::update().count(1))
}

graph! {
    Race<Laps> {
        nodes { ping = lap, pong = lap }
        START -> ping -> pong -> if state.count < 100 { ping } else { END };
    }
}

/// The lines that `Race` logs, with one more for each span that it makes.
async fn log_at(level: LevelFilter) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_span_events(FmtSpan::NEW);
    let subscriber = subscriber
        .without_time()
        .with_level(false)
        .with_target(false)
        .with_ansi(false);
    let _default =
        tracing::subscriber::set_default(subscriber.with_writer(file.reopen().unwrap()).finish());
    Race.invoke(Laps::default()).await.unwrap();
    let log = std::fs::read_to_string(file).unwrap();
    log.lines()
        .map(|line| line.replace(r#"graph{name="Race"}:"#, ""))
        .collect()
}

#[tokio::test]
async fn the_later_steps_of_a_long_run_share_a_span_for_each_node_except_at_the_debug_level() {
    let made = |log: &[String]| log.iter().filter(|line| line.ends_with("new")).count();
    let info = log_at(LevelFilter::INFO).await;
    assert_eq!(info[2], "node{name=ping step=1 attempt=1}: in ping");
    assert_eq!(
        info[info.len() - 2..],
        ["node{name=ping}: in ping", "node{name=pong}: in pong"]
    );
    assert_eq!(made(&info), 1 + 32 + 2);

    let debug = log_at(LevelFilter::DEBUG).await;
    assert_eq!(
        debug.last().unwrap(),
        "node{name=pong step=100 attempt=1}: in pong"
    );
    assert_eq!(made(&debug), 1 + 100);
}
