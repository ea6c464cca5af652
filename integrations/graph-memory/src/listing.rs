//! A listing of namespaces.

use crate::{
    backend::{Backend, Scope},
    error::Result,
    namespace::Namespace,
};

/// How many addresses are read at once. The rest of a large namespace is skipped.
const PAGE: usize = 64;

/// What [`Memory::namespaces`](crate::Memory::namespaces) lists.
///
/// ```
/// use graph_memory::{Listing, Memory};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> graph_runtime::Result<()> {
/// let memory = Memory::new();
/// memory.put(["users", "ann", "pets"], "rex", "a dog").await?;
/// let users = memory.namespaces(Listing::under(["users"]).depth(2)).await?;
/// assert_eq!(users[0].labels(), ["users", "ann"]);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Listing {
    prefix: Namespace,
    suffix: Namespace,
    depth: usize,
    offset: usize,
    limit: usize,
}

impl Listing {
    /// The namespaces that start with these labels and hold a document, in order.
    pub fn under(prefix: impl Into<Namespace>) -> Self {
        Self {
            prefix: prefix.into(),
            suffix: Namespace::default(),
            depth: usize::MAX,
            offset: 0,
            limit: 100,
        }
    }

    /// Keeps only those that end with these labels, before they are cut to a depth.
    pub fn suffix(mut self, labels: impl Into<Namespace>) -> Self {
        self.suffix = labels.into();
        self
    }

    /// Cuts each to at most this many labels, and gives it once.
    pub fn depth(mut self, labels: usize) -> Self {
        self.depth = labels;
        self
    }

    /// Skips this many namespaces.
    pub fn offset(mut self, namespaces: usize) -> Self {
        self.offset = namespaces;
        self
    }

    /// Gives at most this many namespaces. The default is 100.
    pub fn limit(mut self, namespaces: usize) -> Self {
        self.limit = namespaces;
        self
    }

    pub(crate) async fn run(
        self,
        backend: &dyn Backend,
        partition: Option<&str>,
    ) -> Result<Vec<Namespace>> {
        let mut scope = Scope::under(&self.prefix.within(partition))?;
        let (wanted, mut found) = (self.offset.saturating_add(self.limit), Vec::new());
        while found.len() < wanted && scope.start < scope.end {
            let page = backend.list(&scope, 0, PAGE).await?;
            for address in &page {
                if address.0 < scope.start {
                    continue;
                }
                let (mut namespace, _) = address.split();
                scope.start = namespace.start_of_children();
                if namespace.labels().ends_with(self.suffix.labels()) {
                    if namespace.labels().len() >= self.depth {
                        namespace.truncate(self.depth);
                        scope.start = namespace.end();
                    }
                    found.push(namespace.within(None));
                }
            }
            if page.len() < PAGE {
                break;
            }
        }
        Ok(found.into_iter().take(wanted).skip(self.offset).collect())
    }
}
