//! The ways in which servers of one protocol differ in what they accept.
//!
//! A prefix or a model's name gives a first guess. But any server can be reached by its URL alone,
//! so a refusal that names a field is answered once more, in the form that it asks for.

use std::sync::atomic::{AtomicU16, Ordering};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quirk {
    /// It wants `max_completion_tokens` in place of `max_tokens`.
    NewTokenLimit,
    /// It wants `max_tokens`, whatever the model.
    OldTokenLimit,
    NoStreamOptions,
    /// It refuses a schema that it cannot enforce in full.
    StrictSchema,
    /// It has a mode for JSON, but takes no schema.
    JsonMode,
    NoFormat,
    /// Every earlier reply must carry its reasoning, even if that is empty or the prompt has changed.
    WantsReasoning,
    NoReasoningContent,
    /// The first call of each earlier reply must carry a signature.
    WantsSignature,
    /// It refuses the stored reasoning of this conversation.
    NoReplay,
    /// The id of a call must be nine letters or digits.
    NineCharacterIds,
    /// It calls the seed `random_seed`, and keeps reasoning in a message's content.
    Mistral,
    /// Its thinking is turned on and off by a field of its own.
    ThinkingSwitch,
    /// Its streams may end without a finish reason.
    MayOmitReason,
    /// A user's message may not come straight after a tool's result.
    ReplyAfterResults,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Quirks(u16);

impl Quirks {
    pub const NONE: Self = Self(0);

    pub const fn with(self, quirk: Quirk) -> Self {
        Self(self.0 | 1 << quirk as u16)
    }

    pub fn has(self, quirk: Quirk) -> bool {
        self.with(quirk).0 == self.0
    }
}

/// The quirks that a server is known to have, which all its requests share.
pub(super) struct Known(AtomicU16);

impl Known {
    pub fn new(quirks: Quirks) -> Self {
        Self(quirks.0.into())
    }

    pub fn get(&self) -> Quirks {
        Quirks(self.0.load(Ordering::Relaxed))
    }

    pub fn learn(&self, quirks: Quirks) {
        self.0.fetch_or(quirks.0, Ordering::Relaxed);
    }
}

/// A quirk, and the words by which a refusal shows it.
pub(super) struct Remedy {
    pub quirk: Quirk,
    /// Whether the refusal is about the server, and not just about this request.
    pub lasts: bool,
    subjects: &'static [&'static str],
    verdicts: &'static [&'static str],
}

const ANY: &[&str] = &[""];
const UNSUPPORTED: &[&str] = &[
    "unsupported",
    "not support",
    "unrecognized",
    "unknown",
    "not permitted",
    "not allowed",
    "instead",
];
const FORMAT: &[&str] = &["response_format", "json_schema", "output_config.format"];
const REPLAYED: &[&str] = &[
    "signature",
    "encrypted",
    "thinking",
    "reasoning",
    "extra_content",
    "'rs_",
];

/// The narrower remedies come first.
const REMEDIES: &[Remedy] = &[
    lasting(Quirk::NewTokenLimit, &["max_tokens"], UNSUPPORTED),
    lasting(
        Quirk::OldTokenLimit,
        &["max_completion_tokens"],
        UNSUPPORTED,
    ),
    lasting(Quirk::NoStreamOptions, &["stream_options"], ANY),
    lasting(Quirk::NineCharacterIds, &["length of 9"], ANY),
    lasting(Quirk::ReplyAfterResults, &["'user' after role 'tool'"], ANY),
    lasting(Quirk::StrictSchema, &["invalid schema"], ANY),
    lasting(Quirk::JsonMode, FORMAT, &["unavailable"]),
    once(Quirk::JsonMode, FORMAT),
    once(Quirk::NoFormat, FORMAT),
    lasting(
        Quirk::NoReasoningContent,
        &["reasoning_content"],
        UNSUPPORTED,
    ),
    lasting(
        Quirk::WantsReasoning,
        &["reasoning_content", "passed back"],
        ANY,
    ),
    lasting(
        Quirk::WantsSignature,
        &["thought_signature", "thought signature", "thoughtsignature"],
        ANY,
    ),
    once(Quirk::NoReplay, REPLAYED),
];

const fn lasting(quirk: Quirk, subjects: &'static [&str], verdicts: &'static [&str]) -> Remedy {
    Remedy {
        quirk,
        lasts: true,
        subjects,
        verdicts,
    }
}

const fn once(quirk: Quirk, subjects: &'static [&str]) -> Remedy {
    Remedy {
        lasts: false,
        ..lasting(quirk, subjects, ANY)
    }
}

/// The remedies that `complaint`, which is in lower case, points to.
pub(super) fn remedies(complaint: &str) -> impl Iterator<Item = &'static Remedy> {
    let has = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
    REMEDIES
        .iter()
        .filter(move |remedy| has(remedy.subjects) && has(remedy.verdicts))
}
