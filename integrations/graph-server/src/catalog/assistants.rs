//! The assistants that clients have created, and their versions.

use futures_util::stream::BoxStream;
use graph_runtime::store::Key;
use uuid::Uuid;

use super::{
    AssistantEntry, AssistantVersion, Catalog, Query,
    format::Table,
    rows::{MEMBERS, ONLY},
};
use crate::{identity::Owner, problem::Result};

fn version_key(number: u32) -> Key {
    Key::new(1, number.into())
}

impl Catalog {
    pub async fn assistant(&self, owner: &Owner, id: Uuid) -> Result<Option<AssistantEntry>> {
        self.get(&owner.scope(id), ONLY).await
    }

    pub fn assistants(&self, query: Query) -> BoxStream<'_, Result<AssistantEntry>> {
        self.find(query)
    }

    /// Stores what `change` makes of the assistant. Its current version joins the others before it can be
    /// replaced, so none is lost in a crash.
    pub async fn put_assistant(
        &self,
        owner: &Owner,
        id: Uuid,
        change: impl Fn(Option<AssistantEntry>) -> Result<AssistantEntry> + Send + Sync,
    ) -> Result<AssistantEntry> {
        let group = owner.scope(id);
        loop {
            let before = self.assistant(owner, id).await?;
            let stamp = before.as_ref().map(|entry| entry.updated_at);
            let after = change(before.clone())?;
            if let Some(AssistantEntry { current, .. }) = &before {
                self.put(&group, version_key(current.number), current)
                    .await?;
            }
            let mut is_stored = false;
            let replace = |stored: Option<AssistantEntry>| {
                is_stored = stored.as_ref().map(|entry| entry.updated_at) == stamp;
                Ok(if is_stored {
                    Some(after.clone())
                } else {
                    stored
                })
            };
            self.change(&group, ONLY, replace).await?;
            if is_stored {
                return Ok(after);
            }
        }
    }

    /// All of an assistant's versions, newest first.
    pub async fn versions(&self, assistant: &AssistantEntry) -> Result<Vec<AssistantVersion>> {
        let mut versions: Vec<AssistantVersion> = self
            .read(&assistant.owner.scope(assistant.id), MEMBERS, usize::MAX)
            .await?;
        if versions
            .iter()
            .all(|version| version.number != assistant.current.number)
        {
            versions.insert(0, assistant.current.clone());
        }
        Ok(versions)
    }

    pub async fn delete_assistant(&self, assistant: &AssistantEntry) -> Result<()> {
        let group = assistant.owner.scope(assistant.id);
        self.rows()
            .await?
            .delete(Table::Versions, &group, MEMBERS)
            .await?;
        self.remove::<AssistantEntry>(&group, ONLY).await
    }
}
