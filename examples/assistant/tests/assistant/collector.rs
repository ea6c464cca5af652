//! Receives OTLP over HTTP, as a collector does.

use std::sync::{Arc, Mutex};

use axum::{Router, body::Bytes, routing::post};
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest, common::v1::any_value::Value, trace::v1::Span,
};
use prost::Message;
use tokio::net::TcpListener;

use crate::Shop;

#[derive(Clone, Default)]
pub struct Collector(Arc<Mutex<Vec<Span>>>);

impl Collector {
    pub async fn of(shop: &mut Shop) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        shop.variables.push(("OTEL_EXPORTER_OTLP_ENDPOINT", url));
        let collector = Self::default();
        let received = collector.0.clone();
        let receive = async move |body: Bytes| {
            let resources = ExportTraceServiceRequest::decode(body)
                .unwrap()
                .resource_spans;
            let scopes = resources.into_iter().flat_map(|it| it.scope_spans);
            received
                .lock()
                .unwrap()
                .extend(scopes.flat_map(|it| it.spans));
        };
        let routes = Router::new().route("/v1/traces", post(receive));
        tokio::spawn(axum::serve(listener, routes).into_future());
        collector
    }

    /// The spans that have come since the last call, in the order in which they started.
    pub fn take(&self) -> Vec<Span> {
        let mut spans = std::mem::take(&mut *self.0.lock().unwrap());
        spans.sort_by_key(|span| span.start_time_unix_nano);
        spans
    }
}

pub fn attribute(span: &Span, key: &str) -> serde_json::Value {
    let found = span.attributes.iter().find(|it| it.key == key);
    match found.and_then(|it| it.value.clone()?.value) {
        Some(Value::StringValue(text)) => text.into(),
        Some(Value::IntValue(number)) => number.into(),
        _ => serde_json::Value::Null,
    }
}
