//! Commits. The writes that arrive during one commit share the next: one statement and one sync.

use std::{collections::HashSet, sync::Arc};

use graph_runtime::store::{Batch, Lease, StoreError};
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::types::ToSql;

use crate::{
    error::{self, Failure},
    pool::Pool,
    sql::{Statements, bigint, bounds},
};

/// A group stops growing at this many writes, or this many bytes.
const MAX_WRITES: usize = 128;
const MAX_BYTES: usize = 8 << 20;

/// A handle to the task that writes, which ends when the last handle is dropped.
#[derive(Clone)]
pub(crate) struct Writer(mpsc::UnboundedSender<Write>);

struct Write {
    lease: Lease,
    batch: Batch,
    reply: oneshot::Sender<Result<(), StoreError>>,
}

impl Writer {
    pub(crate) fn start(pool: Pool, sql: Arc<Statements>) -> Self {
        let (sender, inbox) = mpsc::unbounded_channel();
        tokio::spawn(Committer { pool, sql }.run(inbox));
        Self(sender)
    }

    /// Queues a write, which is made whether or not this future is polled again.
    pub(crate) async fn write(&self, lease: Lease, batch: Batch) -> Result<(), StoreError> {
        let (reply, on_reply) = oneshot::channel();
        _ = self.0.send(Write {
            lease,
            batch,
            reply,
        });
        on_reply.await.unwrap_or_else(|_| Err(error::shut_down()))
    }
}

struct Committer {
    pool: Pool,
    sql: Arc<Statements>,
}

impl Committer {
    async fn run(self, mut inbox: mpsc::UnboundedReceiver<Write>) {
        let mut waiting = Vec::new();
        while !waiting.is_empty() || inbox.recv_many(&mut waiting, MAX_WRITES).await > 0 {
            let group: Vec<_> = waiting.drain(..group_len(&waiting)).collect();
            match self.commit(&group).await {
                // Any one of them may be to blame, so each gets a commit of its own.
                Err(failure) if group.len() > 1 && !failure.is_outage() => {
                    for write in group {
                        let alone = vec![write];
                        let outcome = self.commit(&alone).await;
                        answer(alone, &outcome);
                    }
                }
                outcome => answer(group, &outcome),
            }
        }
    }

    /// Returns the positions, from 1, of the writes whose leases held.
    async fn commit(&self, group: &[Write]) -> Result<Vec<i64>, Failure> {
        let (mut threads, mut owners, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        let mut puts: [Vec<i64>; 3] = Default::default();
        let mut deletes: [Vec<i64>; 5] = Default::default();
        for (writer, Write { lease, batch, .. }) in (1..).zip(group) {
            threads.push(lease.thread().as_str());
            owners.push(lease.owner());
            for record in &batch.put {
                let (checkpoint, entry) = (bigint(record.key.checkpoint), bigint(record.key.entry));
                push_row(&mut puts, [writer, checkpoint, entry]);
                bytes.push(record.bytes.as_slice());
            }
            for [a, b, c, d] in batch.delete.iter().map(bounds) {
                push_row(&mut deletes, [writer, a, b, c, d]);
            }
        }
        let mut params: Vec<&(dyn ToSql + Sync)> =
            vec![&threads, &owners, &puts[0], &puts[1], &puts[2], &bytes];
        let mut sql = &self.sql.put;
        if !deletes[0].is_empty() {
            params.extend(deletes.iter().map(|column| column as &(dyn ToSql + Sync)));
            sql = &self.sql.delete_and_put;
        }
        // This returns only after the commit, which follows the rows.
        let rows = self.pool.query(sql, &params).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}

/// How many of the first writes can share a statement, in which no thread may come twice.
fn group_len(waiting: &[Write]) -> usize {
    let (mut threads, mut bytes) = (HashSet::new(), 0);
    let fits = |write: &&Write| {
        bytes += write.batch.put.iter().map(|r| r.bytes.len()).sum::<usize>();
        bytes <= MAX_BYTES && threads.insert(write.lease.thread().clone())
    };
    waiting.iter().take_while(fits).count().max(1)
}

fn push_row<const N: usize>(columns: &mut [Vec<i64>; N], row: [i64; N]) {
    for (column, value) in columns.iter_mut().zip(row) {
        column.push(value);
    }
}

fn answer(group: Vec<Write>, outcome: &Result<Vec<i64>, Failure>) {
    for (writer, write) in (1..).zip(group) {
        _ = write.reply.send(match outcome {
            Ok(held) if held.contains(&writer) => Ok(()),
            Ok(_) => Err(StoreError::LeaseLost),
            Err(failure) => Err(failure.clone().into()),
        });
    }
}
