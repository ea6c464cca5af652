//! The catalog as records of any store, under thread ids that begin `graph-server/`.
//!
//! - `threads/ID` holds a thread's entry, followed by its ended runs in the order of their ids.
//! - `queues/ID` holds its jobs, and `assistants/ID` an assistant with its versions.
//! - `crons/ID` holds a cron, and `alarms/ID` the time at which a thread is to be woken.
//! - `newest/OWNER/AGE/ID` exists for each thread, so that a list of those ids is in a search's usual order.

use std::{future::ready, ops::RangeInclusive, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{
    Stream, StreamExt, TryFutureExt, TryStreamExt,
    stream::{self, BoxStream},
};
use graph_runtime::store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::{
    entries::Job,
    format::{Columns, Entry, Table, decode, encode},
    lock::{LOCKS, TTL, release},
    rows::{Change, Decide, ONLY, Query, Rows, Sort, StatusOf},
    run_key,
};
use crate::problem::{Problem, Result};

pub(super) const NEWEST: &str = "graph-server/newest/";
/// This exists once the threads of format 1 are in that index too.
pub(super) const INDEXED: &str = "graph-server/indexed";
/// This exists once the catalog has begun to move into tables.
pub(super) const MOVED: &str = "graph-server/moved";
pub(super) const PAGE: usize = 1000;

pub(super) fn prefix(table: Table) -> &'static str {
    match table {
        Table::Threads | Table::Runs => "graph-server/threads/",
        Table::Jobs => "graph-server/queues/",
        Table::Assistants | Table::Versions => "graph-server/assistants/",
        Table::Crons => "graph-server/crons/",
        Table::Alarms => "graph-server/alarms/",
        Table::Events => "graph-server/events/",
        Table::Feeds => "graph-server/feeds/",
    }
}

pub(super) fn id(prefix: &str, group: &str) -> Result<ThreadId> {
    Ok(ThreadId::new([prefix, group].concat())?)
}

fn index_of(owner: &str) -> String {
    format!(
        "{NEWEST}{}/",
        Uuid::new_v5(&Uuid::NAMESPACE_OID, owner.as_bytes()).simple()
    )
}

fn age(row: &Columns) -> String {
    format!("{:016x}", i64::MAX - row.created)
}

fn index_entry(group: &str, row: &Columns) -> Result<ThreadId> {
    id(&index_of(&row.owner), &format!("{}/{group}", age(row)))
}

pub(super) fn put(key: Key, bytes: Vec<u8>) -> Batch {
    let (put, delete) = (vec![Record { key, bytes }], Vec::new());
    Batch { put, delete }
}

pub(super) fn delete(keys: RangeInclusive<Key>) -> Batch {
    let (put, delete) = (Vec::new(), vec![keys]);
    Batch { put, delete }
}

pub(super) struct InStore(pub Arc<dyn Store>);

impl InStore {
    /// What follows `prefix` in each id that begins with it.
    pub fn names(&self, prefix: String, page: usize) -> impl Stream<Item = Result<String>> + Send {
        let pages = stream::try_unfold(
            (prefix, None, page),
            move |(prefix, after, page)| async move {
                if page == 0 {
                    return Result::<_>::Ok(None);
                }
                let mut ids: Vec<ThreadId> =
                    self.0.list(&prefix, Option::as_ref(&after), page).await?;
                let names = Vec::from_iter(ids.iter().map(|id| {
                    Result::<_>::Ok(
                        id.as_str()
                            .strip_prefix(&prefix)
                            .unwrap_or_default()
                            .to_owned(),
                    )
                }));
                let next = if ids.len() < page { 0 } else { PAGE };
                Ok(Some((stream::iter(names), (prefix, ids.pop(), next))))
            },
        );
        pages.try_flatten()
    }

    pub async fn get(&self, id: &ThreadId, key: Key) -> Result<Option<Vec<u8>>> {
        Ok(self
            .0
            .read(id, key..=key, 1)
            .await?
            .pop()
            .map(|record| record.bytes))
    }

    /// Takes a lease that others hold only for a moment.
    async fn acquire(&self, id: ThreadId) -> Result<Lease> {
        let lease = Lease::new(id, TTL);
        let (deadline, mut pause) = (Instant::now() + 2 * TTL, Duration::from_millis(1));
        while let Err(error) = self.0.acquire(&lease, Claim::IfFree).await {
            if !matches!(error, StoreError::Busy) || Instant::now() > deadline {
                return Err(error.into());
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(100));
        }
        Ok(lease)
    }

    pub async fn write(&self, id: ThreadId, batch: Batch) -> Result<()> {
        let lease = self.acquire(id).await?;
        let written = self.0.write(&lease, batch).await;
        release(&*self.0, &lease).await;
        Ok(written?)
    }

    /// A thread is in the index for as long as it has an entry, and after a crash for longer.
    async fn apply(
        &self,
        lease: &Lease,
        table: Table,
        group: &str,
        key: Key,
        decide: Decide<'_>,
    ) -> Result<()> {
        let old = self.get(lease.thread(), key).await?;
        match (decide(old.as_deref())?, old) {
            (Change::Put(bytes, columns), old) => {
                if table == Table::Threads && old.is_none() {
                    self.write(index_entry(group, &columns)?, put(ONLY, vec![0]))
                        .await?;
                }
                self.0.write(lease, put(key, bytes)).await?;
            }
            (Change::Delete, Some(old)) => {
                self.0.write(lease, delete(key..=key)).await?;
                if table == Table::Threads {
                    self.write(
                        index_entry(group, &table.columns(&old)?)?,
                        delete(ONLY..=ONLY),
                    )
                    .await?;
                }
            }
            (Change::Delete | Change::Keep, _) => {}
        }
        Ok(())
    }

    async fn row(&self, table: Table, group: &str) -> Result<Option<(Columns, Vec<u8>)>> {
        let bytes = self.get(&id(prefix(table), group)?, ONLY).await?;
        bytes
            .map(|bytes| Ok((table.columns(&bytes)?, bytes)))
            .transpose()
    }

    fn all(&self, table: Table) -> impl Stream<Item = Result<(String, Columns, Vec<u8>)>> + Send {
        let read = move |group: String| async move {
            Ok(self
                .row(table, &group)
                .await?
                .map(|(columns, bytes)| (group, columns, bytes)))
        };
        let rows = self
            .names(prefix(table).into(), PAGE)
            .map_ok(read)
            .try_buffered(16);
        rows.try_filter_map(|row| ready(Ok(row)))
    }

    async fn complete_index(&self) -> Result<()> {
        if self.get(&id(INDEXED, "")?, ONLY).await?.is_none() {
            let index = |(group, columns, _): (String, Columns, _)| async move {
                self.write(index_entry(&group, &columns)?, put(ONLY, vec![0]))
                    .await
            };
            self.all(Table::Threads)
                .try_for_each_concurrent(16, index)
                .await?;
            self.write(id(INDEXED, "")?, put(ONLY, vec![0])).await?;
        }
        Ok(())
    }

    fn newest_threads(&self, query: Query) -> impl Stream<Item = Result<Vec<u8>>> + Send {
        let names = self.names(
            index_of(query.owner.as_str()),
            query.expected.clamp(1, PAGE),
        );
        let rows = names.try_filter_map(move |name| async move {
            let (indexed_age, group) = name.split_once('/').unwrap_or_default();
            Ok(self
                .row(Table::Threads, group)
                .await?
                .filter(|(row, _)| age(row) == indexed_age))
        });
        let found =
            rows.try_filter_map(move |(row, bytes)| ready(Ok(query.admits(&row).then_some(bytes))));
        self.complete_index()
            .map_ok(|()| found)
            .try_flatten_stream()
    }

    async fn sorted(&self, table: Table, query: Query) -> Result<Vec<Result<Vec<u8>>>> {
        let mut rows: Vec<_> = self
            .all(table)
            .try_filter(|(_, row, _)| ready(query.admits(row)))
            .try_collect()
            .await?;
        rows.sort_by_key(|(_, row, _)| query.rank(row));
        if !query.ascending {
            rows.reverse();
        }
        Ok(rows.into_iter().map(|(.., bytes)| Ok(bytes)).collect())
    }

    /// Format 1 kept a thread's one job under the thread's lock.
    async fn queue_old_job(&self, group: &str, lease: &Lease) -> Result<()> {
        if let Some(bytes) = self.get(lease.thread(), ONLY).await? {
            let job: Job = decode(&bytes)?;
            let mut add = |old: Option<&[u8]>| match old {
                Some(_) => Ok(Change::Keep),
                None => Ok(Change::Put(encode(&job)?, job.columns())),
            };
            self.change(Table::Jobs, group, run_key(job.run.id), &mut add)
                .await?;
            self.0.write(lease, delete(ONLY..=ONLY)).await?;
        }
        Ok(())
    }

    pub async fn queue_old_jobs(&self) -> Result<()> {
        let groups: Vec<_> = self.names(LOCKS.into(), PAGE).try_collect().await?;
        for group in groups {
            let lease = Lease::new(id(LOCKS, &group)?, TTL);
            self.0.acquire(&lease, Claim::TakeOver).await?;
            let queued = self.queue_old_job(&group, &lease).await;
            release(&*self.0, &lease).await;
            match queued {
                Err(problem) if !problem.may_pass() => {
                    tracing::warn!(thread = group, "{}", problem.detail)
                }
                other => other?,
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Rows for InStore {
    async fn migrate(&self, _: StatusOf<'_>) -> Result<()> {
        if self.get(&id(MOVED, "")?, ONLY).await?.is_some() {
            return Err(Problem::internal(
                "this store's catalog has moved into tables; build the server with `Server::sqlite` or `Server::postgres`",
            ));
        }
        self.queue_old_jobs().await
    }

    async fn read(
        &self,
        table: Table,
        group: &str,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Vec<u8>>> {
        let records = self.0.read(&id(prefix(table), group)?, keys, limit).await?;
        Ok(records.into_iter().map(|record| record.bytes).collect())
    }

    async fn change(&self, table: Table, group: &str, key: Key, decide: Decide<'_>) -> Result<()> {
        let lease = self.acquire(id(prefix(table), group)?).await?;
        let applied = self.apply(&lease, table, group, key, decide).await;
        release(&*self.0, &lease).await;
        applied
    }

    async fn put(
        &self,
        table: Table,
        group: &str,
        key: Key,
        bytes: Vec<u8>,
        _: Columns,
    ) -> Result<()> {
        let (store, lease) = (
            self.0.clone(),
            self.acquire(id(prefix(table), group)?).await?,
        );
        let written = store.write(&lease, put(key, bytes)).await;
        // No further call to the store may come between storing a run and acknowledging it.
        tokio::spawn(async move { release(&*store, &lease).await });
        Ok(written?)
    }

    async fn delete(&self, table: Table, group: &str, members: RangeInclusive<Key>) -> Result<()> {
        self.write(id(prefix(table), group)?, delete(members)).await
    }

    async fn due(&self, table: Table, _now: i64) -> Result<Vec<String>> {
        self.names(prefix(table).into(), PAGE).try_collect().await
    }

    fn find(&self, table: Table, query: Query) -> BoxStream<'_, Result<Vec<u8>>> {
        match (table, query.sort, query.ascending) {
            (Table::Threads, Sort::Created, false) => self.newest_threads(query).boxed(),
            _ => self
                .sorted(table, query)
                .map_ok(stream::iter)
                .try_flatten_stream()
                .boxed(),
        }
    }

    fn is_database(&self) -> bool {
        false
    }
}
