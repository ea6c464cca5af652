//! Reads the checkpoints that lead to a thread's newest one.

use crate::{
    Origin, RunError,
    journal::pending::PendingWrites,
    record::{self, checkpoint::Checkpoint, pending::PendingWrite},
    store::Key,
    thread::history::{ALL, History},
};

/// How many checkpoints are read at a time.
const PAGE: u64 = 256;

pub struct Link {
    pub checkpoint: Checkpoint,
    /// The pending writes that follow the checkpoint, unless a later checkpoint took them over.
    pub pending: PendingWrites,
    /// Whether the checkpoint before it has been pruned.
    pub is_cut_off: bool,
}

impl History<'_> {
    /// The checkpoint `newest`, which has these `pending` writes, and its ancestors, oldest first.
    pub(super) async fn branch(
        self,
        newest: u64,
        pending: PendingWrites,
    ) -> Result<Vec<Link>, RunError> {
        let (mut links, mut wanted) = (Vec::<Link>::new(), Some(newest));
        // The nonce of the checkpoint that was read last, which follows the wanted one.
        let (mut pending, mut nonce) = (pending, 0);
        while let Some(last) = wanted {
            let keys = Key::new(last.saturating_sub(PAGE), 0)..=*record::pending_keys(last).end();
            for record in self.store.read(self.thread, keys, ALL).await? {
                let id = record.key.checkpoint;
                let may_be_dropped = links.last().is_some_and(|next| {
                    !matches!(next.checkpoint.origin, Origin::Step | Origin::Fork)
                });
                if Some(id) != wanted {
                    continue;
                } else if record.key.entry == 0 {
                    let head = self.whole_head(&record).await?;
                    // A parent must be older than its child, so that a damaged record cannot cause
                    // a loop.
                    wanted = head.parent.filter(|&parent| parent < id);
                    // An edit that takes the pending writes over also keeps the nonce.
                    if std::mem::replace(&mut nonce, head.nonce) == head.nonce && may_be_dropped {
                        pending = PendingWrites::default();
                    }
                    let (checkpoint, pending) = (head.checkpoint, std::mem::take(&mut pending));
                    links.push(Link {
                        checkpoint,
                        pending,
                        is_cut_off: false,
                    });
                } else if may_be_dropped && record::pending_keys(id).contains(&record.key) {
                    pending.insert(PendingWrite::decode(&record)?);
                }
            }
            if wanted == Some(last) {
                break;
            }
        }
        if let Some(oldest) = links.last_mut() {
            oldest.is_cut_off = wanted.is_some();
        }
        links.reverse();
        Ok(links)
    }
}
