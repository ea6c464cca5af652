//! The third level.

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;

use super::{Answer, unanswered};

const BASICS: &str = "\
password: Choose \"Forgot password\" on the sign-in page.
install: Download the installer again, and run it as an administrator.
invoice: Every invoice is under Settings, Billing.
card: Change the card under Settings, Payment.";

const HARD_CASES: &str = "\
crash: Update to the newest version, which mends the crash.
sync: Sign out and in again to restart the sync.
refund: We have started a refund, which takes five days.";

#[derive(State, Clone, Debug, Default)]
pub struct Batch {
    pub tickets: Vec<String>,
    #[reduce(append)]
    pub answers: Vec<Answer>,
    pub last_order: Option<Order>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Order {
    Juniors,
    Seniors,
    Done,
}

graph! {
    /// Gives each open ticket a worker of its own.
    pub Squad<Batch, Model> {
        nodes { lead, #[on_error(pass)] junior, #[on_error(pass)] senior }

        START -> lead;
        lead(order) -> match order {
            Order::Juniors => for ticket in state.open() => junior(ticket),
            Order::Seniors => for ticket in state.open() => senior(ticket),
            Order::Done => END,
        };
        junior | senior -> lead;
    }
}

impl Batch {
    fn open(&self) -> Vec<String> {
        unanswered(&self.tickets, &self.answers)
    }
}

/// Under load the juniors go first. A lone ticket, and whatever they leave, goes to the seniors.
async fn lead(batch: &Batch) -> Result<(Update<Batch>, Order)> {
    let order = match (batch.last_order, batch.open().len()) {
        (Some(Order::Seniors), _) | (_, 0) => Order::Done,
        (None, 2..) => Order::Juniors,
        _ => Order::Seniors,
    };
    Ok((Batch::update().last_order(Some(order)), order))
}

async fn junior(
    _: &Batch,
    ctx: &Context<Model>,
    ticket: String,
) -> Result<Update![Batch: answers]> {
    answer(ctx, BASICS, ticket).await
}

async fn senior(
    _: &Batch,
    ctx: &Context<Model>,
    ticket: String,
) -> Result<Update![Batch: answers]> {
    answer(ctx, &format!("{BASICS}\n{HARD_CASES}"), ticket).await
}

/// A worker that fails leaves its ticket open, for the lead to see.
async fn pass(_: &Batch, _: &Context<Model>, _: RunError) -> Result<()> {
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct Reply {
    /// Null if the handbook has no answer.
    answer: Option<String>,
}

async fn answer(
    ctx: &Context<Model>,
    handbook: &str,
    ticket: String,
) -> Result<Update![Batch: answers]> {
    let prompt = format!("Answer the ticket from this handbook alone.\n{handbook}");
    let request = Request::from(&ticket).with_prompt(prompt);
    let reply: Reply = ctx.deps().extract(ctx, request).await?;
    let text = reply.answer.ok_or("the handbook has no answer")?;
    Ok(Batch::update().answers(vec![Answer { ticket, text }]))
}
