use graph_runtime::prelude::*;
use serde::de::DeserializeOwned;

use crate::schema::parse;
use crate::{Limit, Message, Role, Usage};

/// A state with a conversation, in which the prebuilt nodes can work.
/// [`has_messages!`](crate::has_messages) implements it.
#[diagnostic::on_unimplemented(
    message = "an agent cannot find the messages in `{Self}`",
    label = "has no `has_messages!`",
    note = "name their field: `has_messages!({Self}, messages);`"
)]
pub trait HasMessages: State {
    /// An update that writes only the messages and their usage, so that agents can share a step with other nodes.
    type Added: Writes<State = Self>;

    /// The conversation, oldest first.
    fn messages(&self) -> &[Message];

    /// The update that adds these messages.
    fn add_messages(messages: Vec<Message>) -> Self::Added;

    /// The same update, but counting `usage` in place of what the messages hold.
    #[doc(hidden)]
    fn __add_messages_costing(messages: Vec<Message>, _usage: Usage) -> Self::Added {
        Self::add_messages(messages)
    }
}

/// Tells the prebuilt nodes which field of a state holds the conversation: a `Vec<Message>` with
/// `#[reduce(upsert)]` or `#[reduce(append)]`.
///
/// With `usage = field`, they also add what their model calls cost to a [`Usage`] with `#[reduce(add)]`.
///
/// ```
/// use graph_agents::{Message, Usage, has_messages};
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone)]
/// struct Ticket {
///     #[reduce(upsert)]
///     talk: Vec<Message>,
///     #[reduce(add)]
///     spent: Usage,
/// }
///
/// has_messages!(Ticket, talk, usage = spent);
/// ```
#[macro_export]
macro_rules! has_messages {
    ($state:ty, $field:ident $(, usage = $usage:ident)? $(,)?) => {
        impl $crate::HasMessages for $state {
            type Added = $crate::__private::Update![$state: $field $(, $usage)?];

            fn messages(&self) -> &[$crate::Message] {
                // Through `Added`, so that a misspelt field is reported only there.
                let state: &<Self::Added as $crate::__private::Writes>::State = self;
                &state.$field
            }

            fn add_messages(messages: ::std::vec::Vec<$crate::Message>) -> Self::Added {
                <Self::Added as ::core::default::Default>::default()
                    $(.$usage(messages.iter().map($crate::Message::usage).sum()))?
                    .$field(messages)
            }

            $(fn __add_messages_costing(
                messages: ::std::vec::Vec<$crate::Message>,
                usage: $crate::Usage,
            ) -> Self::Added {
                <Self::Added as ::core::default::Default>::default().$usage(usage).$field(messages)
            })?
        }
    };
    ($state:ty $(,)?) => {
        ::core::compile_error!(::core::concat!(
            "name the field that holds the messages, as in `has_messages!(",
            ::core::stringify!($state),
            ", messages);`"
        ));
    };
}

/// The state of the prebuilt graphs.
#[derive(State, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Chat {
    /// The conversation, oldest first.
    #[reduce(upsert)]
    pub messages: Vec<Message>,
    /// The member of a [`Swarm`](crate::Swarm) who speaks next, once there has been a handoff.
    pub active: Option<String>,
}

has_messages!(Chat, messages);

impl Chat {
    /// A conversation of these messages.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            active: None,
        }
    }

    /// The update that starts a thread's next turn with the user's `text`.
    pub fn say(text: impl Into<String>) -> Update<Self> {
        Self::update().messages(vec![Message::user(text)])
    }

    /// The text of the last message, if that is a model's.
    pub fn answer(&self) -> Option<&str> {
        self.messages
            .last()
            .filter(|last| last.role() == Role::Assistant)
            .map(Message::text)
    }

    /// The answer of an agent that was set to [return](crate::Agent::returning) a `T`.
    ///
    /// # Errors
    ///
    /// If the turn reached a limit, or the last message is not a model's JSON of a `T`.
    pub fn answer_as<T: DeserializeOwned>(&self) -> Result<T> {
        if let Some(limit) = self.limit_reached() {
            return Err(format!("there is no answer, as the turn reached its {limit}").into());
        }
        let text = self.answer().ok_or("the last message is not an answer")?;
        let json = serde_json::from_str(text).map_err(|fault| fault.to_string());
        let name = std::any::type_name::<T>();
        (json.and_then(|json| parse(&json)))
            .map_err(|fault| format!("the answer is not a `{name}`: {fault}").into())
    }

    /// The limit that ended the last turn, if one did. The [`answer`](Self::answer) is then a notice.
    pub fn limit_reached(&self) -> Option<Limit> {
        self.messages.last()?.limit_reached()
    }

    /// What the messages cost.
    pub fn usage(&self) -> Usage {
        self.messages.iter().map(Message::usage).sum()
    }
}

/// A conversation that the user opens with this text.
impl From<String> for Chat {
    fn from(text: String) -> Self {
        Self::new([Message::user(text)])
    }
}

impl From<&str> for Chat {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
