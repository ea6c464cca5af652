//! Embeddings from providers.
