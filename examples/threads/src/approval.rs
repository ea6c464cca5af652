//! A message is sent only once a person has approved it, which may be days later.

use graph_runtime::prelude::*;

/// A message on its way out.
#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    /// What the person asked to say.
    pub text: String,
    /// What will be sent.
    pub draft: String,
    /// What has been sent on this thread.
    #[reduce(append)]
    pub sent: Vec<String>,
}

/// The answer to the question `decision`. In JSON: `"approve"`, `"deny"` or `{"edit": "text"}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Send the draft.
    Approve,
    /// Send nothing.
    Deny,
    /// Draft again from this text.
    Edit(String),
}

/// Puts the text on one line. A real workflow would have a model write here.
async fn draft(message: &Message) -> Result<Update![Message: draft]> {
    let line = message.text.replace(char::is_control, " ");
    Ok(Message::update().draft(line))
}

async fn review(message: &Message, ctx: &Context) -> Result<(Update<Message>, Decision)> {
    let decision = ctx.ask("decision", &message.draft).await?;
    let update = match &decision {
        Decision::Edit(text) => Message::update().text(text.clone()),
        Decision::Approve | Decision::Deny => Message::update(),
    };
    Ok((update, decision))
}

async fn send(message: &Message, ctx: &Context) -> Result<Update<Message>> {
    // A mail service should also be given `ctx.idempotency_key()`, in case this process dies
    // between the send and its record.
    let deliver = async {
        println!("sent: {}", message.draft);
        Ok(())
    };
    ctx.once("deliver", deliver).await?;
    Ok(Message::update().sent(vec![message.draft.clone()]))
}

graph! {
    /// Drafts a message, and asks a person whether to send it.
    pub Approval<Message> {
        nodes {
            draft,
            #[needs(draft)] review,
            // What is sent is what the person saw, and no turn sends twice.
            #[after(review, unchanged(draft))] #[at_most_once] send,
        }
        START -> draft -> review;
        review(decision) -> match decision {
            Decision::Approve => send,
            Decision::Edit(_) => draft,
            Decision::Deny => END,
        };
        send -> END;
    }
}
