//! A help desk three levels deep. A director sends tickets to two departments, which work at once;
//! each manager opens as many squads as the load needs; each squad's lead picks the workers.

mod department;
mod scoreboard;
mod squad;
mod stand_in;

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;

pub use department::{Department, Queue};
pub use scoreboard::{Score, Scoreboard};
pub use squad::Squad;
pub use stand_in::stand_in;

#[derive(State, Clone, Debug, Default)]
pub struct Inbox {
    pub tickets: Vec<String>,
    pub technical: Vec<String>,
    pub financial: Vec<String>,
    #[reduce(append)]
    pub answers: Vec<Answer>,
    pub unanswered: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub ticket: String,
    pub text: String,
}

graph! {
    /// Sorts tickets into departments, and lists those that nobody could answer.
    pub HelpDesk<Inbox, Model> {
        nodes {
            director,
            engineering = Department.map(|inbox| Queue::of(&inbox.technical), hand_up),
            accounts = Department.map(|inbox| Queue::of(&inbox.financial), hand_up),
            close,
        }

        START -> director -> [engineering, accounts] -> close -> END;
    }
}

#[derive(Deserialize, JsonSchema)]
enum Subject {
    /// Software, devices and accounts.
    Technical,
    /// Payments, invoices and plans.
    Financial,
}

const SORT: &str = "What is this support ticket about?";

async fn director(inbox: &Inbox, ctx: &Context<Model>) -> Result<Update<Inbox>> {
    let (mut technical, mut financial) = (Vec::new(), Vec::new());
    for ticket in &inbox.tickets {
        let request = Request::from(ticket).with_prompt(SORT);
        match ctx.deps().extract(ctx, request).await? {
            Subject::Technical => technical.push(ticket.clone()),
            Subject::Financial => financial.push(ticket.clone()),
        }
    }
    Ok(Inbox::update().technical(technical).financial(financial))
}

fn hand_up(queue: Queue) -> Update![Inbox: answers] {
    Inbox::update().answers(queue.answers)
}

async fn close(inbox: &Inbox) -> Result<Update<Inbox>> {
    Ok(Inbox::update().unanswered(unanswered(&inbox.tickets, &inbox.answers)))
}

fn unanswered(tickets: &[String], answers: &[Answer]) -> Vec<String> {
    let is_open = |ticket: &&String| answers.iter().all(|answer| answer.ticket != **ticket);
    tickets.iter().filter(is_open).cloned().collect()
}
