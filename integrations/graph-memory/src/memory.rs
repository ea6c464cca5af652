//! What users call.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::Serialize;

use crate::{
    backend::{self, Backend, Scope, local::Local, now},
    document::Document,
    embedder::{Embedder, embed},
    error::MemoryError,
    listing::Listing,
    namespace::Namespace,
    put::Put,
    search::Search,
};

/// How many documents are swept or embedded again at once.
const BATCH: usize = 128;

/// JSON documents that outlast a thread, each under a namespace and a key.
///
/// Clones share the documents and the connections, so open a memory once and clone it. Any call can
/// fail with a [`MemoryError`].
///
/// ```
/// use graph_memory::Memory;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> graph_runtime::Result<()> {
/// let memory = Memory::new();
/// memory.put(["users", "ann"], "visits", 3).await?;
/// let visits = memory.get(["users", "ann"], "visits").await?.ok_or("it is gone")?;
/// assert_eq!(visits.value::<u32>()?, 3);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Memory {
    backend: Arc<dyn Backend>,
    embedder: Option<Arc<dyn Embedder>>,
    partition: Option<Arc<str>>,
}

impl Memory {
    /// An empty memory that lasts until its last clone is dropped.
    pub fn new() -> Self {
        Self::on(Local::default())
    }

    /// A memory in a SQLite file, which is created if need be. Other memories and `SqliteStore`s may
    /// have the same file open, in this process and in others.
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: impl AsRef<std::path::Path>) -> Result<Self, MemoryError> {
        let path = path.as_ref().to_owned();
        Ok(Self::on(backend::sqlite::Sqlite::open(&path).await?))
    }

    /// A memory in the store's database and schema, with its TLS, durability and pool size. It has
    /// tables and connections of its own, and the store may be dropped.
    #[cfg(feature = "postgres")]
    pub async fn postgres(store: &graph_postgres::PostgresStore) -> Result<Self, MemoryError> {
        Ok(Self::on(backend::postgres::Postgres::open(store).await?))
    }

    fn on(backend: impl backend::Backend + 'static) -> Self {
        Self {
            backend: Arc::new(backend),
            embedder: None,
            partition: None,
        }
    }

    /// Makes this handle embed what it stores, and answer [`Search::query`] by meaning.
    #[must_use]
    pub fn with_embedder(mut self, embedder: impl Embedder) -> Self {
        self.embedder = Some(Arc::new(embedder));
        self
    }

    /// A memory of its own in the same tables, as for one tenant. It sees only what was stored in a partition
    /// of this name, and no other handle sees that. The name may have up to 128 bytes.
    #[must_use]
    pub fn partition(&self, name: &str) -> Self {
        // A partition of a partition must not be a way out of it.
        let escaped = name.replace('%', "%25").replace('/', "%2F");
        let name = self
            .partition
            .iter()
            .map(|outer| format!("{outer}/"))
            .collect::<String>()
            + &escaped;
        Self {
            partition: Some(name.into()),
            ..self.clone()
        }
    }

    fn own(&self, namespace: impl Into<Namespace>) -> Namespace {
        namespace.into().within(self.partition.as_deref())
    }

    /// Stores a document, in place of any at that key. [`write`](Self::write) takes options.
    pub async fn put(
        &self,
        namespace: impl Into<Namespace>,
        key: impl Into<String>,
        value: impl Serialize,
    ) -> Result<(), MemoryError> {
        self.write([Put::new(namespace, key, value)]).await
    }

    /// Stores all these documents or none. Of two at one key, the later is kept.
    pub async fn write(&self, puts: impl IntoIterator<Item = Put>) -> Result<(), MemoryError> {
        let mut entries = BTreeMap::new();
        for put in puts {
            let entry = put.into_entry(self.partition.as_deref())?;
            entries.insert(entry.address.clone(), entry);
        }
        let mut entries = Vec::from_iter(entries.into_values());
        if let Some(embedder) = &self.embedder {
            let indexed = entries.iter_mut().filter(|entry| !entry.text.is_empty());
            let (texts, slots): (Vec<_>, Vec<_>) =
                (indexed.map(|entry| (&*entry.text, &mut entry.vector))).unzip();
            for (slot, vector) in slots.into_iter().zip(embed(&**embedder, &texts).await?) {
                *slot = Some(vector);
            }
        }
        // Sweeping more than is added keeps expired documents from piling up.
        if entries.iter().any(|entry| entry.ttl.is_some()) {
            self.backend.sweep(now(), entries.len() + BATCH).await?;
        }
        Ok(self.backend.put(entries, now()).await?)
    }

    /// The document at this key, unless it has expired.
    pub async fn get(
        &self,
        namespace: impl Into<Namespace>,
        key: &str,
    ) -> Result<Option<Document>, MemoryError> {
        let address = self.own(namespace).address(key)?;
        let stored = self.backend.load(vec![address]).await?.pop();
        let live = stored.filter(|stored| stored.expires > now());
        Ok(live.map(|stored| Document::new(stored, None)))
    }

    /// Deletes the document at this key, if there is one.
    pub async fn delete(
        &self,
        namespace: impl Into<Namespace>,
        key: &str,
    ) -> Result<(), MemoryError> {
        let address = self.own(namespace).address(key)?;
        Ok(self.backend.delete(address).await?)
    }

    /// Starts a document's [time to live](Put::ttl) again. It is `false` if the document is gone.
    pub async fn refresh(
        &self,
        namespace: impl Into<Namespace>,
        key: &str,
    ) -> Result<bool, MemoryError> {
        let address = self.own(namespace).address(key)?;
        Ok(self.backend.refresh(address, now()).await?)
    }

    /// The documents that the search asks for.
    pub async fn search(&self, search: Search) -> Result<Vec<Document>, MemoryError> {
        search
            .run(
                &*self.backend,
                self.embedder.as_deref(),
                self.partition.as_deref(),
            )
            .await
    }

    /// The namespaces that the listing asks for.
    pub async fn namespaces(&self, listing: Listing) -> Result<Vec<Namespace>, MemoryError> {
        listing.run(&*self.backend, self.partition.as_deref()).await
    }

    /// Deletes every expired document, and counts them. No call sees them in any case, and each
    /// write of a document that can expire deletes some.
    pub async fn sweep(&self) -> Result<usize, MemoryError> {
        let (now, mut total) = (now(), 0);
        while let swept @ 1.. = self.backend.sweep(now, BATCH).await? {
            total += swept;
        }
        Ok(total)
    }

    /// Embeds the documents under this namespace that have no vector from the present model, and
    /// counts them. If it is stopped, the next call goes on from there. Without an embedder it does nothing.
    pub async fn reindex(&self, under: impl Into<Namespace>) -> Result<usize, MemoryError> {
        let mut scope = Scope::under(&self.own(under))?;
        let Some(embedder) = self.embedder.as_deref() else {
            return Ok(0);
        };
        // Only a vector can tell the model's dimension.
        let sample = embed(embedder, &["text"]).await?.pop();
        let space = sample.map(|vector| vector.space).unwrap_or_default();
        let mut total = 0;
        loop {
            let stale = self.backend.stale(&scope, &space, BATCH).await?;
            let Some((last, _)) = stale.last() else {
                return Ok(total);
            };
            scope.start = last.successor();
            total += stale.len();
            let texts = Vec::from_iter(stale.iter().map(|(_, text)| &**text));
            let vectors = embed(embedder, &texts).await?;
            let vectors = stale.into_iter().zip(vectors).collect();
            self.backend.set_vectors(vectors).await?;
        }
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.embedder.as_ref().map(|embedder| embedder.model());
        f.debug_struct("Memory")
            .field("embedder", &model)
            .finish_non_exhaustive()
    }
}
