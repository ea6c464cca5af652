//! Who is asking, and whose things are whose.

use graph_memory::Memory;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Who sent a request, as [`ServerBuilder::identify`](crate::ServerBuilder::identify) found.
///
/// Nodes and tools get it as their run's [context](graph_runtime::TaskContext::context). It is stored with
/// the run, so put no credential in it.
///
/// ```
/// use graph_server::Identity;
///
/// let ann = Identity::new("acme").with("user", "ann");
/// assert_eq!((ann.owner(), ann.claim("user")), ("acme", Some(&"ann".into())));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// There is none for a request that needs no owner. An empty one is a mistake, which is refused.
    owner: Option<String>,
    claims: Map<String, Value>,
}

impl Identity {
    /// Someone who sees what belongs to `owner`, and nothing else. The name must have 1 to 128 bytes.
    pub fn new(owner: impl Into<String>) -> Self {
        let (owner, claims) = (Some(owner.into()), Map::new());
        Self { owner, claims }
    }

    /// Someone who sees what was made while the server had no tenants.
    pub fn unowned() -> Self {
        let (owner, claims) = (None, Map::new());
        Self { owner, claims }
    }

    /// Adds a fact for nodes to read, such as a user's name or role.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.claims.insert(name.into(), value.into());
        self
    }

    /// The owner's name, which is empty for [`unowned`](Self::unowned).
    pub fn owner(&self) -> &str {
        self.owner.as_deref().unwrap_or_default()
    }

    /// A fact that was added by [`with`](Self::with).
    pub fn claim(&self, name: &str) -> Option<&Value> {
        self.claims.get(name)
    }

    pub(crate) fn is_valid(&self) -> bool {
        let fits =
            |owner: &String| (1..=Owner::BYTES).contains(&owner.len()) && !owner.contains('\0');
        self.owner.as_ref().is_none_or(fits)
    }

    /// The part of a memory that this identity sees.
    pub(crate) fn part_of(&self, memory: &Memory) -> Memory {
        self.owner
            .as_ref()
            .map_or_else(|| memory.clone(), |owner| memory.partition(owner))
    }

    pub(crate) fn to_owner(&self) -> Owner {
        Owner(self.owner().into())
    }
}

/// The tenant that something belongs to. Only an [`Identity`] or a stored entry gives one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Owner(String);

impl Owner {
    pub const BYTES: usize = 128;

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Makes an id of this owner's into one that no other owner has.
    pub fn scope(&self, id: impl std::fmt::Display) -> String {
        match self.as_str() {
            "" => id.to_string(),
            owner => format!(
                "graph-server/tenants/{}/{id}",
                utf8_percent_encode(owner, NON_ALPHANUMERIC)
            ),
        }
    }
}
