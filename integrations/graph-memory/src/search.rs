//! A search for documents.

use std::collections::HashMap;

use serde::Serialize;

use crate::{
    backend::{Backend, Scope},
    document::Document,
    embedder::{Embedder, embed},
    error::{MemoryError, Result},
    filter::{Condition, Filter, Is, Path},
    namespace::{Address, Namespace},
    put::MAX_TEXT_BYTES,
    ranking,
};

/// What [`Memory::search`](crate::Memory::search) looks for.
///
/// ```
/// use graph_memory::{Is, Search};
///
/// let search = Search::under(["users", "ann"])
///     .query("what did I think of the café?")
///     .filter(["review", "stars"], Is::AtLeast, 4)
///     .limit(3);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    namespace: Namespace,
    query: Option<Query>,
    conditions: Vec<Result<Condition, String>>,
    offset: usize,
    limit: usize,
}

#[derive(Clone, Debug)]
enum Query {
    Best(String),
    Words(String),
}

impl Search {
    /// The documents in this namespace and in those below it, in order of namespace and key.
    pub fn under(namespace: impl Into<Namespace>) -> Self {
        Self {
            namespace: namespace.into(),
            query: None,
            conditions: Vec::new(),
            offset: 0,
            limit: 10,
        }
    }

    /// Gives the best matches for a person's own text first: by meaning if the memory has an
    /// embedder, and otherwise by [words](Self::words). Blank text matches nothing.
    pub fn query(mut self, text: impl Into<String>) -> Self {
        self.query = Some(Query::Best(text.into()));
        self
    }

    /// Like [`query`](Self::query), but always by words. A match has at least one of the text's words.
    /// No character or word is an operator.
    pub fn words(mut self, text: impl Into<String>) -> Self {
        self.query = Some(Query::Words(text.into()));
        self
    }

    /// Keeps only documents in which the field that these names lead to compares so with `value`.
    /// Every filter must hold.
    pub fn filter(
        mut self,
        path: impl IntoIterator<Item: AsRef<str>>,
        is: Is,
        value: impl Serialize,
    ) -> Self {
        let path = Path::new(path);
        // Going through text, as a document does, gives an `f32` the same digits as it has there.
        let value = serde_json::to_string(&value).and_then(|json| serde_json::from_str(&json));
        let condition = value.map(|value| Condition { path, is, value });
        (self.conditions).push(condition.map_err(|why| format!("a filter is not JSON: {why}")));
        self
    }

    /// Skips this many documents.
    pub fn offset(mut self, documents: usize) -> Self {
        self.offset = documents;
        self
    }

    /// Gives at most this many documents. The default is 10.
    pub fn limit(mut self, documents: usize) -> Self {
        self.limit = documents;
        self
    }

    pub(crate) async fn run(
        self,
        backend: &dyn Backend,
        embedder: Option<&dyn Embedder>,
        partition: Option<&str>,
    ) -> Result<Vec<Document>> {
        let mut scope = Scope::under(&self.namespace.within(partition))?;
        let conditions: Result<_, _> = self.conditions.into_iter().collect();
        scope.filter = Filter(conditions.map_err(MemoryError::Invalid)?);
        let wanted = self.offset.saturating_add(self.limit);
        let ranked = match (&self.query, embedder) {
            (None, _) => {
                let page = backend.list(&scope, self.offset, self.limit).await?;
                return load(backend, &scope, page.into_iter().map(|at| (at, None))).await;
            }
            (Some(Query::Best(text) | Query::Words(text)), _) if text.len() > MAX_TEXT_BYTES => {
                return Err(MemoryError::Invalid("the query is over 256 KiB".into()));
            }
            (Some(Query::Best(text)), Some(embedder)) => {
                by_meaning(backend, &scope, embedder, text, wanted).await?
            }
            (Some(Query::Best(text) | Query::Words(text)), _) => {
                ranking::by_words(backend, &scope, text, wanted).await?
            }
        };
        let page = ranked.into_iter().skip(self.offset).take(self.limit);
        load(backend, &scope, page.map(|(at, score)| (at, Some(score)))).await
    }
}

async fn by_meaning(
    backend: &dyn Backend,
    scope: &Scope,
    embedder: &dyn Embedder,
    text: &str,
    wanted: usize,
) -> Result<Vec<(Address, f32)>> {
    let text = text.replace('\0', " ");
    let texts = Vec::from_iter(Some(text.trim()).filter(|text| !text.is_empty()));
    let Some(query) = embed(embedder, &texts).await?.pop() else {
        return Ok(Vec::new());
    };
    let nearest = backend.nearest(scope, query, wanted).await?;
    (nearest.map(ranking::best_first)).ok_or(MemoryError::NeedsReindex)
}

/// Reads the documents in order, but for any that have left the scope since they were found.
async fn load(
    backend: &dyn Backend,
    scope: &Scope,
    page: impl Iterator<Item = (Address, Option<f32>)>,
) -> Result<Vec<Document>> {
    let (addresses, scores): (Vec<_>, Vec<_>) = page.unzip();
    let stored = backend.load(addresses.clone()).await?.into_iter();
    let mut stored: HashMap<_, _> = stored
        .filter(|stored| stored.expires > scope.now && scope.filter.accepts(&stored.json))
        .map(|stored| (stored.address.clone(), stored))
        .collect();
    let document = |(address, score)| Some(Document::new(stored.remove(address)?, score));
    Ok(addresses.iter().zip(scores).filter_map(document).collect())
}
