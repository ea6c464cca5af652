//! The entries of threads.

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::{
    Catalog, Query, ThreadEntry, ThreadKey, ThreadStatus, Timestamp,
    format::{Entry, Table},
    rows::{MEMBERS, ONLY},
};
use crate::problem::{Problem, Result};

fn missing(thread: &ThreadKey) -> Problem {
    Problem::not_found(format_args!("thread {:?}", thread.name.as_str()))
}

impl Catalog {
    pub async fn find_thread(&self, thread: &ThreadKey) -> Result<Option<ThreadEntry>> {
        self.get(&thread.stored(), ONLY).await
    }

    pub async fn thread(&self, thread: &ThreadKey) -> Result<ThreadEntry> {
        self.find_thread(thread)
            .await?
            .ok_or_else(|| missing(thread))
    }

    pub fn threads(&self, query: Query) -> BoxStream<'_, Result<ThreadEntry>> {
        self.find(query)
    }

    /// Those of these threads that exist and match the query in all but their status, in its order.
    pub async fn threads_among(
        &self,
        threads: Vec<ThreadKey>,
        query: &Query,
    ) -> Result<Vec<ThreadEntry>> {
        let reads =
            stream::iter(threads).map(|thread| async move { self.find_thread(&thread).await });
        let found: Vec<_> = reads.buffered(16).try_collect().await?;
        let mut found = Vec::from_iter(
            found
                .into_iter()
                .flatten()
                .filter(|thread| query.admits(&thread.columns())),
        );
        found.sort_by_cached_key(|thread| (query.rank(&thread.columns()), thread.id.name.clone()));
        found.dedup_by(|a, b| a.id == b.id);
        if !query.ascending {
            found.reverse();
        }
        Ok(found)
    }

    pub async fn count_threads(&self, query: Query) -> Result<usize> {
        self.rows().await?.count(Table::Threads, query).await
    }

    /// Stores what `change` makes of the thread's entry, which it gets if there is one.
    pub async fn put_thread(
        &self,
        thread: &ThreadKey,
        change: impl Fn(Option<ThreadEntry>) -> Result<ThreadEntry> + Send + Sync,
    ) -> Result<ThreadEntry> {
        let changed = self
            .change(&thread.stored(), ONLY, |entry| change(entry).map(Some))
            .await?;
        changed.ok_or_else(|| missing(thread))
    }

    pub async fn update_thread(
        &self,
        thread: &ThreadKey,
        change: impl Fn(&mut ThreadEntry) -> Result<()> + Send + Sync,
    ) -> Result<ThreadEntry> {
        self.put_thread(thread, |entry| {
            let mut entry = entry.ok_or_else(|| missing(thread))?;
            change(&mut entry)?;
            entry.updated_at = Timestamp::now();
            Ok(entry)
        })
        .await
    }

    /// Writes nothing if the thread has that status already.
    pub async fn set_status(&self, thread: &ThreadKey, status: ThreadStatus) -> Result<()> {
        let set = |entry: ThreadEntry| ThreadEntry {
            status: Some(status),
            ..entry
        };
        self.change(&thread.stored(), ONLY, |entry| Ok(entry.map(set)))
            .await
            .map(drop)
    }

    pub async fn delete_thread(&self, thread: &ThreadKey) -> Result<()> {
        self.remove_alarm(thread).await?;
        if self.is_database() {
            self.rows()
                .await?
                .delete(Table::Feeds, &thread.stored(), MEMBERS)
                .await?;
        }
        self.rows()
            .await?
            .delete(Table::Runs, &thread.stored(), MEMBERS)
            .await?;
        self.remove::<ThreadEntry>(&thread.stored(), ONLY).await
    }
}
