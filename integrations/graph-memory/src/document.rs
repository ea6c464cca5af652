//! A document that has been read.

use std::time::SystemTime;

use serde::de::DeserializeOwned;

use crate::{
    backend::{NEVER, Stored, system_time},
    error::MemoryError,
    namespace::Namespace,
};

/// A JSON value, with its place and its times.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    namespace: Namespace,
    key: String,
    json: String,
    created: SystemTime,
    updated: SystemTime,
    expires: Option<SystemTime>,
    score: Option<f32>,
}

impl Document {
    pub(crate) fn new(stored: Stored, score: Option<f32>) -> Self {
        let (namespace, key) = stored.address.split();
        Self {
            namespace: namespace.within(None),
            key,
            json: stored.json,
            created: system_time(stored.created),
            updated: system_time(stored.updated),
            expires: (stored.expires != NEVER).then(|| system_time(stored.expires)),
            score,
        }
    }

    /// The namespace that holds it.
    pub fn namespace(&self) -> &Namespace {
        &self.namespace
    }

    /// Its key within that namespace.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Reads its value as a `T`.
    ///
    /// # Errors
    ///
    /// [`MemoryError::Invalid`] if the value is not a `T`.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T, MemoryError> {
        serde_json::from_str(&self.json).map_err(|cause| {
            let (key, wanted) = (&self.key, std::any::type_name::<T>());
            MemoryError::Invalid(format!("the document {key:?} is not a `{wanted}`: {cause}"))
        })
    }

    /// When it was first stored.
    pub fn created_at(&self) -> SystemTime {
        self.created
    }

    /// When it was last stored.
    pub fn updated_at(&self) -> SystemTime {
        self.updated
    }

    /// When it expires, if it ever does.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires
    }

    /// How well it matches the query, if there was one. Higher is better. By meaning it is the
    /// cosine, and by words it is above 0 and can be compared only within one search.
    pub fn score(&self) -> Option<f32> {
        self.score
    }
}
