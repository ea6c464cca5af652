//! Turns what a person types into a run, and the run's outcome into text.

use graph_agents::{AgentEvent, Approval, Decisions, File, Message, Role};
use graph_memory::Memory;
use graph_runtime::{Outcome, Phase, Question, Run, Status, Thread, prelude::*};
use serde_json::Value;

use crate::{Conversation, Customer};

pub struct Said {
    pub text: String,
    pub file: Option<File>,
}

/// Gives the assistant's answer, or its request for approval. While a request is open, what is said
/// decides it.
pub async fn reply(
    thread: &Thread<Conversation>,
    customer: Customer,
    memory: Memory,
    said: Said,
) -> Result<String> {
    let run = next_run(thread, said).await?;
    let mut events = run.context(customer).context(memory).stream();
    while let Some(event) = events.next().await {
        if let EventKind::Custom { payload, .. } = event.kind
            && let Some(AgentEvent::Progress { tool, data, .. }) = payload.get()
        {
            eprintln!("{tool}: {data}");
        }
    }
    match events.finish().await? {
        Outcome::Done(state) => Ok(state.messages.last().map_or("", Message::text).to_owned()),
        Outcome::Paused(status) => status.questions.iter().map(request_for_approval).collect(),
    }
}

async fn next_run(thread: &Thread<Conversation>, said: Said) -> Result<Run<Outcome<Conversation>>> {
    let status = match thread.status().await {
        Ok(status) => Some(status),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound) => None,
        Err(error) => return Err(error.into()),
    };
    if let Some(question) = status.as_ref().and_then(|status| status.questions.first()) {
        if said.file.is_some() {
            return Err("a refund waits for approval; decide it before you attach a file".into());
        }
        let decisions = decide(&said.text, &actions(question)?)?;
        return Ok(thread.resume().answer(Approval::KEY, decisions));
    }
    let earlier = status.as_ref().map_or(0, |it| it.state.messages.len());
    let message = Message::user(said.text).with_id(format!("said-{earlier}"));
    let message = said.file.into_iter().fold(message, Message::with_file);
    let messages = status.as_ref().and_then(without_failed_file).into_iter();
    // Unlike `invoke`, this also gives up a turn that failed or crashed.
    Ok(thread.restart(Conversation::update().messages(messages.chain([message]).collect())))
}

/// A file that the model refused would fail every later turn, so its message is replaced.
fn without_failed_file(status: &Status<Conversation>) -> Option<Message> {
    let last = status.state.messages.last()?;
    let has_failed = status.phase == Phase::Failed && last.role() == Role::User;
    let id = last
        .id()
        .filter(|_| has_failed && !last.files().is_empty())?;
    Some(Message::user(format!("{}\n[The file was not delivered.]", last.text())).with_id(id))
}

#[derive(Deserialize)]
struct Request {
    action_requests: Vec<Action>,
}

#[derive(Deserialize)]
struct Action {
    name: String,
    args: Value,
}

fn actions(question: &Question) -> Result<Vec<Action>> {
    Ok(question.value.parse::<Request>()?.action_requests)
}

fn request_for_approval(question: &Question) -> Result<String> {
    let line = |Action { name, args }| format!("Waiting for approval: {name} {args}\n");
    let lines: String = actions(question)?.into_iter().map(line).collect();
    Ok(lines + "Say `approve`, or `edit` and new arguments. Anything else is a reason to reject.")
}

fn decide(text: &str, actions: &[Action]) -> Result<Decisions> {
    let text = text.trim();
    if let Some(arguments) = text.strip_prefix("edit ") {
        let [action] = actions else {
            return Err("several calls wait, and only a single one can be edited".into());
        };
        let arguments = serde_json::from_str(arguments)
            .map_err(|why| format!("the edited arguments are not JSON: {why}"))?;
        return Ok(Decisions::new().edit(&action.name, arguments));
    }
    let word = text.trim_end_matches(['.', '!']).to_lowercase();
    let decide_one = |decisions: Decisions, _| match &*word {
        "approve" | "yes" => decisions.approve(),
        _ => decisions.reject(text),
    };
    Ok(actions.iter().fold(Decisions::new(), decide_one))
}
