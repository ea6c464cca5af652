//! Moves a catalog out of a store's records and into tables.
//!
//! Each group is copied and then deleted, under a lock that every starting server needs. So a crash loses
//! nothing, and no server begins to use the tables while a record is left that could overwrite a row.

use futures_util::{StreamExt, TryStreamExt};
use graph_runtime::store::Key;
use tokio::time::sleep;

use super::{
    ThreadEntry, ThreadStatus,
    format::{Table, decode, encode},
    in_store::{INDEXED, InStore, MOVED, NEWEST, PAGE, delete, id, prefix, put},
    lock::{Lock, TTL},
    rows::{MEMBERS, ONLY, Rows, StatusOf},
};
use crate::problem::Result;

/// How many groups are moved at once, so that their writes share commits.
const AT_ONCE: usize = 64;

/// The tables that share a prefix: that of a group's first record, and that of the others.
const LAYOUT: [(Table, Table); 5] = [
    (Table::Threads, Table::Runs),
    (Table::Jobs, Table::Jobs),
    (Table::Assistants, Table::Versions),
    (Table::Crons, Table::Crons),
    (Table::Alarms, Table::Alarms),
];

impl InStore {
    pub async fn move_to(&self, tables: &dyn Rows, status_of: StatusOf<'_>) -> Result<()> {
        let lock = loop {
            match Lock::acquire(&self.0, id(MOVED, "/lock")?).await? {
                Some(lock) => break lock,
                None => sleep(TTL / 100).await,
            }
        };
        let moved = lock
            .keep_during(self.move_all(&lock, tables, status_of))
            .await;
        lock.release().await;
        moved
    }

    async fn move_all(
        &self,
        lock: &Lock,
        tables: &dyn Rows,
        status_of: StatusOf<'_>,
    ) -> Result<()> {
        if self.get(&id(MOVED, "")?, ONLY).await?.is_none() {
            self.write(id(MOVED, "")?, put(ONLY, vec![0])).await?;
        }
        self.queue_old_jobs().await?;
        for layout in LAYOUT {
            let groups = self.names(prefix(layout.0).into(), PAGE).boxed();
            let move_group = |group: String| async move {
                self.move_group(layout, &group, lock, tables, status_of)
                    .await
            };
            groups.try_for_each_concurrent(AT_ONCE, move_group).await?;
        }
        for index in [NEWEST, INDEXED] {
            let remove = |name: String| async move {
                self.write(id(index, &name)?, delete(ONLY..=ONLY)).await
            };
            self.names(index.into(), PAGE)
                .boxed()
                .try_for_each_concurrent(AT_ONCE, remove)
                .await?;
        }
        Ok(())
    }

    async fn move_group(
        &self,
        (first, others): (Table, Table),
        group: &str,
        lock: &Lock,
        tables: &dyn Rows,
        status_of: StatusOf<'_>,
    ) -> Result<()> {
        let (id, everything) = (id(prefix(first), group)?, Key::MIN..=*MEMBERS.end());
        let records = self
            .0
            .read(&id, everything.clone(), i32::MAX as usize)
            .await?;
        // A server that stalled must not write what another has since moved and changed.
        lock.confirm().await?;
        for record in records {
            let (table, mut bytes) = (
                if record.key == ONLY { first } else { others },
                record.bytes,
            );
            if let (Table::Threads, Ok(mut thread)) = (table, decode::<ThreadEntry>(&bytes)) {
                let has_job = !self.read(Table::Jobs, group, MEMBERS, 1).await?.is_empty();
                thread.status = if has_job {
                    Some(ThreadStatus::Busy)
                } else {
                    status_of(thread.clone()).await?
                };
                bytes = encode(&thread)?;
            }
            // A record that cannot be read moves as it is, and gives its error when it is asked for.
            let columns = table.columns(&bytes).unwrap_or_default();
            tables.put(table, group, record.key, bytes, columns).await?;
        }
        self.write(id, delete(everything)).await
    }
}
