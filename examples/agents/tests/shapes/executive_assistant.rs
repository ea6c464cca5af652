//! executive-ai-assistant: four pauses, each with its own type of answer, that lead to one handler.

use graph_runtime::{Phase, Thread, Value, prelude::*, store::MemoryStore};

use crate::visits;

#[derive(State, Clone, Debug, Default)]
struct Mail {
    text: String,
    /// All four pausing nodes overwrite this, which is safe because they exclude each other.
    action: Action,
    #[reduce(append)]
    done: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
enum Action {
    #[default]
    Ignore,
    Send(String),
    Book(u8),
    Redraft(String),
}

#[derive(Clone, Serialize, Deserialize)]
enum Triage {
    Respond,
    Notify,
    Ignore,
}

#[derive(Clone, Serialize, Deserialize)]
enum Proposal {
    Reply(String),
    Question,
    Invite,
}

#[derive(Serialize, Deserialize)]
enum Approval {
    Accept,
    Edit(String),
}

graph! {
    Assistant<Mail> {
        nodes { triage, draft, notify, approve_reply, ask_owner, approve_invite, handle, mark_read }
        START -> triage;
        triage(kind) -> match kind {
            Triage::Respond => draft,
            Triage::Notify => notify,
            Triage::Ignore => mark_read,
        };
        draft(proposal) -> match proposal {
            Proposal::Reply(text) => approve_reply(text),
            Proposal::Question => ask_owner,
            Proposal::Invite => approve_invite,
        };
        notify | approve_reply | ask_owner | approve_invite -> handle;
        handle -> match state.action { Action::Redraft(_) => draft, _ => mark_read };
        mark_read -> END;
    }
}

async fn triage(mail: &Mail) -> Result<((), Triage)> {
    let kind = match &*mail.text {
        "spam" => Triage::Ignore,
        "news" => Triage::Notify,
        _ => Triage::Respond,
    };
    Ok(((), kind))
}

async fn draft(mail: &Mail) -> Result<((), Proposal)> {
    let proposal = match (&mail.action, &*mail.text) {
        (Action::Redraft(hint), _) => Proposal::Reply(hint.clone()),
        (_, "meet?") => Proposal::Invite,
        (_, "price?") => Proposal::Question,
        _ => Proposal::Reply("Thanks".into()),
    };
    Ok(((), proposal))
}

async fn notify(mail: &Mail, ctx: &Context) -> Result<Update<Mail>> {
    let hint: Option<String> = ctx.ask("notice", &mail.text).await?;
    Ok(Mail::update().action(hint.map_or(Action::Ignore, Action::Redraft)))
}

async fn approve_reply(_: &Mail, ctx: &Context, text: String) -> Result<Update<Mail>> {
    let text = match ctx.ask("reply", &text).await? {
        Approval::Accept => text,
        Approval::Edit(edited) => edited,
    };
    Ok(Mail::update().action(Action::Send(text)))
}

async fn ask_owner(mail: &Mail, ctx: &Context) -> Result<Update<Mail>> {
    Ok(Mail::update().action(Action::Redraft(ctx.ask("question", &mail.text).await?)))
}

async fn approve_invite(_: &Mail, ctx: &Context) -> Result<Update<Mail>> {
    Ok(Mail::update().action(Action::Book(ctx.ask("invite", "At what hour?").await?)))
}

async fn handle(mail: &Mail) -> Result<Update<Mail>> {
    Ok(match &mail.action {
        Action::Send(text) => Mail::update().done(vec![format!("sent {text}")]),
        Action::Book(hour) => Mail::update().done(vec![format!("booked {hour}")]),
        Action::Ignore | Action::Redraft(_) => Mail::update(),
    })
}

async fn mark_read(_: &Mail) -> Result<Update<Mail>> {
    Ok(Mail::update().done(vec!["read".into()]))
}

async fn receive(text: &str) -> Thread<Mail> {
    let thread = Assistant.thread(&MemoryStore::new(), "mail").unwrap();
    _ = thread
        .invoke(Mail::update().text(text.into()))
        .await
        .unwrap();
    thread
}

fn value(answer: impl Serialize) -> Value {
    Value::of(&answer).unwrap()
}

#[tokio::test]
async fn each_pause_takes_its_own_answer_and_all_reach_the_handler() {
    for (text, answers, done) in [
        ("spam", vec![], "read"),
        ("news", vec![("notice", value(None::<String>))], "read"),
        (
            "hello",
            vec![("reply", value(Approval::Edit("Hi".into())))],
            "sent Hi, read",
        ),
        ("meet?", vec![("invite", value(15))], "booked 15, read"),
        (
            "price?",
            vec![
                ("question", value("$5")),
                ("reply", value(Approval::Accept)),
            ],
            "sent $5, read",
        ),
    ] {
        let thread = receive(text).await;
        for (key, answer) in answers {
            let wrong = thread.resume().answer(key, [true]).await.unwrap_err();
            assert_eq!(wrong.kind(), ErrorKind::WrongAnswer);
            let (nodes, _) = visits(thread.resume().answer(key, answer)).await;
            assert_eq!(nodes.matches("handle").count(), 1);
        }
        let status = thread.status().await.unwrap();
        assert_eq!(
            (status.phase, &*status.state.done.join(", ")),
            (Phase::Done, done)
        );
    }
}

#[tokio::test]
async fn a_paused_thread_can_be_closed_from_outside() {
    let thread = receive("meet?").await;
    thread.close().await.unwrap();
    let late = thread.resume().answer("invite", 15).await.unwrap_err();
    assert_eq!(late.kind(), ErrorKind::Closed);
    let status = thread.status().await.unwrap();
    assert!(status.questions.is_empty() && status.state.done.is_empty());
}
