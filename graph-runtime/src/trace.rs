//! The spans of runs and nodes. With the feature `opentelemetry`, they also follow its GenAI conventions.

#![cfg_attr(not(feature = "opentelemetry"), allow(unused_variables))]

use std::{collections::BTreeMap, fmt::Display};

#[cfg(feature = "opentelemetry")]
use opentelemetry::trace::{SpanContext, Status, TraceContextExt, TraceFlags, TraceState};
use serde::{Deserialize, Serialize};
use tracing::{Level, Span, level_filters::LevelFilter};
#[cfg(feature = "opentelemetry")]
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::error::Halt;

/// The trace id and span id of a run, which its thread stores for the next run to link to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct RunSpan([u64; 2], u64);

pub(crate) fn graph_span(graph: &str) -> Span {
    let span = tracing::info_span!("graph", name = graph);
    #[cfg(feature = "opentelemetry")]
    if !span.is_disabled() {
        span.set_attribute("gen_ai.operation.name", "invoke_workflow");
        span.set_attribute("gen_ai.agent.name", graph.to_owned());
        span.context()
            .span()
            .update_name(format!("invoke_workflow {graph}"));
    }
    span
}

pub(crate) fn node_span(node: &'static str, task: impl Display, step: u64, attempt: u32) -> Span {
    let span = tracing::info_span!("node", name = %task, step, attempt);
    #[cfg(feature = "opentelemetry")]
    if !span.is_disabled() {
        span.context().span().update_name(format!("node {node}"));
    }
    span
}

/// Whether any subscriber may want spans.
#[inline]
pub(crate) fn is_on() -> bool {
    LevelFilter::current() >= Level::INFO
}

/// One span for each node of a long run, which its later plain steps enter. A subscriber takes far longer
/// to make a span than such a step takes.
#[derive(Default)]
pub(crate) struct SharedSpans(BTreeMap<usize, Span>);

impl SharedSpans {
    /// Up to this step, each attempt has a span of its own.
    pub const AFTER_STEP: u64 = 32;

    /// There are none if each attempt is to have its own span, as it is at the debug level and when the
    /// `run` is exported.
    pub fn of(run: &Span) -> Option<Box<Self>> {
        let is_plain_log = is_on() && !tracing::span_enabled!(Level::DEBUG) && !is_exported(run);
        is_plain_log.then(Box::default)
    }

    pub fn node(&mut self, index: usize, name: &str) -> &Span {
        (self.0.entry(index)).or_insert_with(|| tracing::info_span!("node", name = %name))
    }
}

fn is_exported(span: &Span) -> bool {
    #[cfg(feature = "opentelemetry")]
    return span.context().span().span_context().is_valid();
    #[cfg(not(feature = "opentelemetry"))]
    false
}

/// Names the thread of the run that has `span`, and links the run to the one that it `resumes`. Gives
/// the span's own ids, if it is exported.
pub(crate) fn on_thread(span: &Span, thread: &str, resumes: Option<RunSpan>) -> Option<RunSpan> {
    #[cfg(feature = "opentelemetry")]
    {
        span.set_attribute("gen_ai.conversation.id", thread.to_owned());
        if let Some(RunSpan([high, low], id)) = resumes {
            let trace = (u128::from(high) << 64 | u128::from(low)).into();
            let (flags, state) = (TraceFlags::SAMPLED, TraceState::NONE);
            span.add_link(SpanContext::new(trace, id.into(), flags, true, state));
        }
        let own = span.context().span().span_context().clone();
        if own.is_sampled() {
            let trace = u128::from_be_bytes(own.trace_id().to_bytes());
            let id = u64::from_be_bytes(own.span_id().to_bytes());
            return Some(RunSpan([(trace >> 64) as u64, trace as u64], id));
        }
    }
    None
}

/// Marks `span` if its work failed. The error's message is left out, since it may hold content.
pub(crate) fn end<T>(span: &Span, result: &Result<T, Halt>) {
    #[cfg(feature = "opentelemetry")]
    if let Err(Halt::Failed(error)) = result {
        span.set_attribute("error.type", format!("{:?}", error.kind()));
        span.set_status(Status::error(""));
    }
}
