//! A supervisor sends each part of a customer's request to the right desk.

mod stand_in;

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;

pub use stand_in::stand_in;

const SUPERVISOR: &str = "You route support requests. Send each part of the request to its desk, \
    one at a time. Finish once every part has an answer, or if it is only a greeting.";
const BILLING: &str = "You are the billing desk. Double charges are refunded within five days, and \
    invoices are under Account > Billing. Answer in one sentence.";
const TECH: &str = "You are technical support. Version 4.2 fixes the crashes, and passwords are \
    reset under Account > Security. Answer in one sentence.";
const MAX_ANSWERS: usize = 4;

#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ticket {
    pub request: String,
    #[reduce(append)]
    pub answers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// Why, in a few words.
    pub reason: String,
    pub next: Next,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub enum Next {
    /// The part of the request that is about charges, refunds or invoices.
    Billing(String),
    /// The part of the request that is about crashes, errors or signing in.
    TechSupport(String),
    /// A question for the customer, if the request is unclear.
    AskBack(String),
    /// A closing line for the customer.
    Finish(String),
}

graph! {
    /// Routes each part of a request to a desk, and gathers the answers.
    pub SupportSupervisor<Ticket, Model> {
        nodes {
            supervisor,
            billing = SupportDesk.map(for_billing, answered),
            tech_support = SupportDesk.map(for_tech_support, answered),
        }

        START -> supervisor;
        supervisor(next) -> match next {
            Next::AskBack(_) | Next::Finish(_) => END,
            _ if state.answers.len() >= MAX_ANSWERS => END,
            Next::Billing(part) => billing(part),
            Next::TechSupport(part) => tech_support(part),
        };
        billing | tech_support -> supervisor;
    }
}

async fn supervisor(ticket: &Ticket, ctx: &Context<Model>) -> Result<(Update<Ticket>, Next)> {
    let answers = ticket
        .answers
        .iter()
        .map(|answer| format!("\nAnswered: {answer}"));
    let brief = ticket.request.clone() + &answers.collect::<String>();
    let decision: Decision = ctx
        .deps()
        .extract(ctx, Request::from(brief).with_prompt(SUPERVISOR))
        .await?;
    ctx.emit(decision.clone()).await;
    let update = match &decision.next {
        Next::AskBack(line) | Next::Finish(line) => Ticket::update().answers(vec![line.clone()]),
        Next::Billing(_) | Next::TechSupport(_) => Ticket::update(),
    };
    Ok((update, decision.next))
}

/// All that a desk sees: not the ticket, only its own part.
#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Case {
    role: String,
    part: String,
    answer: String,
}

graph! {
    /// Answers one part of a request.
    SupportDesk<Case, Model> {
        nodes { answer }
        START -> answer -> END;
    }
}

async fn answer(case: &Case, ctx: &Context<Model>) -> Result<Update<Case>> {
    let reply = ctx
        .deps()
        .chat(ctx, Request::from(&case.part).with_prompt(&case.role))
        .await?;
    Ok(Case::update().answer(reply.text().into()))
}

fn for_billing(_: &Ticket, part: String) -> Case {
    Case {
        role: BILLING.into(),
        part,
        ..Case::default()
    }
}

fn for_tech_support(_: &Ticket, part: String) -> Case {
    Case {
        role: TECH.into(),
        part,
        ..Case::default()
    }
}

fn answered(case: Case) -> Update![Ticket: answers] {
    Ticket::update().answers(vec![case.answer])
}
