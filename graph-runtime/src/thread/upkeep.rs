//! Pruning, rewinding, closing and deleting a thread.

use std::sync::Arc;

use super::{cache, handle::Handle, history::Loaded};
use crate::{
    Origin, RunError, State,
    journal::{Journal, Tip},
    record::{self, checkpoint::Checkpoint, replay::Replayed},
    step::saved::Position,
    store::Key,
};

impl<S: State> Handle<S> {
    pub async fn prune(&self, keep: u64) -> Result<(), RunError> {
        self.with_lease(|writer| async move {
            let Some((newest, head)) = self.history().page(None, 1).await?.pop() else {
                return Ok(());
            };
            // The turn that is under way may still ask for the effects that it abandoned.
            let first = newest.saturating_sub(keep.saturating_sub(1));
            let first = head.abandoned.into_iter().fold(first, u64::min);
            if self.history().page(Some(first), 1).await?.is_empty() {
                return Ok(());
            }
            let Loaded {
                mut head, state, ..
            } = self.history().at(first).await?;
            let mut state = Arc::unwrap_or_clone(state);
            self.drop_overwritten(&mut state, first).await?;
            (head.base, head.checkpoint.log) = (first, None);
            head.checkpoint.snapshot = Some(state.version);
            head.checkpoint.effects = state.fields.into_effects();
            let outdated = [Key::MIN..=Key::new(first, 0), record::part_keys(first)];
            writer.change(outdated, head.encode(first)?);
            writer.flush().await
        })
        .await
    }

    /// Drops the entries that a `merge` has overwritten from the state. A state of another version,
    /// or one that this program cannot read, is kept as it is.
    async fn drop_overwritten(&self, stored: &mut Replayed, at: u64) -> Result<(), RunError> {
        if let Ok(translator) = self.engine.translator()
            && translator.state.version == stored.version
            && let Ok(state) = translator.load_state(stored.version, &stored.fields)
            && let Ok(mut typed) = translator.snapshot(&state)
        {
            // A subgraph may refer to a list's items by their places.
            let has_repeats = |field: &_| stored.fields.has_repeats(field);
            if typed.iter().any(has_repeats) && self.history().has_subgraph_since(at).await? {
                typed.retain(|field| !has_repeats(field));
            }
            stored.fields.drop_overwritten(&typed);
        }
        Ok(())
    }

    pub async fn rewind(&self, id: u64) -> Result<(), RunError> {
        self.with_lease(|writer| async move {
            self.newest_if_open().await?;
            let kept = self.history().at(id).await?.id;
            writer.change([Key::new(kept + 1, 0)..=Key::MAX], []);
            writer.flush().await
        })
        .await
    }

    pub async fn close(&self) -> Result<(), RunError> {
        self.with_lease(|writer| async move {
            let Loaded {
                id, head, pending, ..
            } = self.newest().await?;
            if head.checkpoint.origin == Origin::Close {
                return Ok(());
            }
            let checkpoint = Checkpoint {
                step: head.checkpoint.step,
                origin: Origin::Close,
                snapshot: None,
                effects: Vec::new(),
                position: Position::default(),
                log: None,
            };
            let mut journal = Journal {
                writer: Some(writer.clone()),
                tip: Tip::after(id, &head),
                pending,
                keeps: self.keeps,
                ..Journal::default()
            };
            journal.append(checkpoint, None)?;
            writer.flush().await
        })
        .await
    }

    pub async fn delete(&self) -> Result<(), RunError> {
        self.with_lease(|writer| async move {
            cache::forget(&self.id);
            writer.change([Key::MIN..=Key::MAX], []);
            writer.flush().await
        })
        .await
    }
}
