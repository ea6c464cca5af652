//! Embeddings from a provider.
