//! Exports traces over OTLP.

use graph_runtime::Result;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

/// Starts to export, if the environment names a collector. Shut the provider down before the program
/// ends, to send the last spans.
pub fn export_traces() -> Result<Option<SdkTracerProvider>> {
    let variables = [
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    ];
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !variables.into_iter().any(is_set) {
        return Ok(None);
    }
    // The exporter's HTTP client needs a default, and this fails only if there is one already.
    #[allow(deprecated, reason = "ring lacks only post-quantum algorithms")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let exporter = SpanExporter::builder().with_http().build()?;
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(exporter)
        .build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("assistant"));
    // Log events can quote content, so only the spans of these crates are exported.
    let crates = [
        ("graph_runtime", Level::INFO),
        ("graph_agents", Level::INFO),
    ];
    let subscriber = tracing_subscriber::registry()
        .with(Targets::new().with_targets(crates))
        .with(layer.with_filter(tracing_subscriber::filter::filter_fn(|it| it.is_span())));
    tracing::subscriber::set_global_default(subscriber)?;
    Ok(Some(provider))
}
