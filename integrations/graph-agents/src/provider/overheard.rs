//! Reads the events of a stream for the bad news that genai drops or garbles.

use std::sync::{Arc, Mutex};

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef};

use super::failure::Failure;
use super::unlogged;
use crate::lock;

/// More than an error shows.
const MAX_REFUSAL_BYTES: usize = 4096;

pub(super) struct Overheard {
    secrets: Arc<[String]>,
    failure: Mutex<Option<Failure>>,
    /// OpenAI's models refuse in a field of their own, piece by piece.
    refusal: Mutex<String>,
}

impl Overheard {
    pub fn new(secrets: Arc<[String]>) -> Self {
        Self {
            secrets,
            failure: Mutex::default(),
            refusal: Mutex::default(),
        }
    }

    pub fn failure(&self) -> Option<Failure> {
        let refusal = lock(&self.refusal);
        let refused = || (!refusal.is_empty()).then(|| Failure::withheld(&refusal));
        lock(&self.failure).take().or_else(refused)
    }
}

impl ChatFrameSink for Overheard {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        if self
            .secrets
            .iter()
            .any(|secret| frame.data.contains(secret))
        {
            unlogged::mute();
        }
        let Some(event) = frame.json() else { return };

        let refusal = match event["type"].as_str() {
            Some("response.refusal.delta") => &event["delta"],
            _ => &event["choices"][0]["delta"]["refusal"],
        };
        let mut so_far = lock(&self.refusal);
        if so_far.len() < MAX_REFUSAL_BYTES {
            so_far.push_str(refusal.as_str().unwrap_or_default());
        }

        let response = &event["response"];
        let filtered = (response["incomplete_details"]["reason"].as_str())
            .filter(|reason| *reason == "content_filter")
            .or(event["promptFeedback"]["blockReason"].as_str());
        if let Some(reason) = filtered {
            *lock(&self.failure) = Some(Failure::withheld(reason));
        } else if event["type"] == "response.failed" {
            *lock(&self.failure) = Some(Failure::reported(response));
        }
    }
}
