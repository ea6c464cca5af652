//! A graph that runs a random nesting of questions, effects, calls, loops, fan-outs and retries.

use std::{
    collections::{HashMap, HashSet},
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
};

use crate::support::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    /// Asks for approval of a price, and pays it on a yes.
    Pay,
    /// Fails the first time that it is reached.
    Stumble,
    Once(Vec<Action>),
    /// Runs two effects side by side.
    Both(Vec<Action>, Vec<Action>),
    Call(Plan),
}

/// In each of its laps, a plan runs each of its branches as a task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    laps: u8,
    branches: Vec<Vec<Action>>,
}

impl Plan {
    pub fn random(random: &mut fastrand::Rng, depth: u8) -> Self {
        let mut one_or_two = || 1 + u8::from(random.u8(..3) == 0);
        let (laps, branches) = (one_or_two(), one_or_two());
        let branches = (0..branches).map(|_| actions(random, depth)).collect();
        Self { laps, branches }
    }

    pub fn payments(&self) -> usize {
        usize::from(self.laps)
            * self
                .branches
                .iter()
                .map(|branch| payments(branch))
                .sum::<usize>()
    }
}

fn actions(random: &mut fastrand::Rng, depth: u8) -> Vec<Action> {
    let count = random.u8(1..=2);
    let action = |_| match random.u8(..if depth == 0 { 3 } else { 8 }) {
        0 | 1 => Action::Pay,
        2 => Action::Stumble,
        3 | 4 => Action::Once(actions(random, depth - 1)),
        5 => Action::Both(actions(random, depth - 1), actions(random, depth - 1)),
        _ => Action::Call(Plan::random(random, depth - 1)),
    };
    (0..count).map(action).collect()
}

fn payments(actions: &[Action]) -> usize {
    let payments = actions.iter().map(|action| match action {
        Action::Pay => 1,
        Action::Stumble => 0,
        Action::Once(inner) => payments(inner),
        Action::Both(left, right) => payments(left) + payments(right),
        Action::Call(plan) => plan.payments(),
    });
    payments.sum()
}

/// What a question shows: the payment's place in the program, unless that is hidden, and a price.
pub type Bill = (String, u32);

/// All that lies outside the thread.
#[derive(Default)]
pub struct Ledger {
    /// Whether bills leave their place out, so that many questions look the same.
    pub hides_places: bool,
    pub price: u32,
    /// The ids of the questions that have been answered yes, by the bill that each showed.
    pub approvals: HashMap<Bill, HashSet<String>>,
    /// The places that have paid each bill.
    pub paid: HashMap<Bill, HashSet<String>>,
    /// The places at which a payment has been decided, either way.
    pub decided: HashSet<String>,
    recorded: HashSet<String>,
    stumbled: HashSet<String>,
    pub violations: Vec<String>,
}

#[derive(Clone, Default)]
pub struct World(Arc<Mutex<Ledger>>);

impl World {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap()
    }

    fn pay(&self, place: &str, bill: &Bill) {
        let mut ledger = self.ledger();
        let approvals = ledger.approvals.get(bill).map_or(0, HashSet::len);
        let payers = ledger.paid.entry(bill.clone()).or_default();
        payers.insert(place.to_owned());
        if payers.len() > approvals {
            ledger
                .violations
                .push(format!("{place} paid {bill:?} without a yes of its own"));
        }
    }
}

#[derive(State, Clone, Debug, Default)]
pub struct Frame {
    pub plan: Plan,
    pub place: String,
    /// Edits raise it, and it adds to the price.
    #[reduce(add)]
    pub markup: u32,
    #[reduce(add)]
    pub lap: u8,
}

async fn next_lap(_: &Frame) -> Result<Update<Frame>> {
    Ok(Frame::update().lap(1))
}

async fn branch(frame: &Frame, ctx: &Context<World>, number: usize) -> Result<()> {
    let place = format!("{}/lap {} branch {number}", frame.place, frame.lap);
    perform(frame, ctx, place, &frame.plan.branches[number]).await
}

graph! {
    pub Program<Frame, World> {
        nodes { next_lap, #[retry(99, backoff = 0ms, resume = true)] branch }
        START -> next_lap -> if state.lap > state.plan.laps {
            END
        } else {
            for number in 0..state.plan.branches.len() => branch(number)
        };
        branch -> next_lap;
    }
}

fn perform<'a>(
    frame: &'a Frame,
    ctx: &'a Context<World>,
    place: String,
    actions: &'a [Action],
) -> Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>> {
    let within = move |place: String, inner| async move {
        once(ctx, &place, perform(frame, ctx, place.clone(), inner)).await
    };
    Box::pin(async move {
        for (number, action) in actions.iter().enumerate() {
            let place = format!("{place}.{number}");
            match action {
                Action::Pay => pay(frame, ctx, place).await?,
                Action::Stumble if ctx.deps().ledger().stumbled.insert(place.clone()) => {
                    return Err("a stumble".into());
                }
                Action::Stumble => {}
                Action::Once(inner) => within(place, inner).await?,
                Action::Both(left, right) => {
                    let (left, right) = (
                        within(format!("{place}l"), left),
                        within(format!("{place}r"), right),
                    );
                    tokio::try_join!(left, right)?;
                }
                Action::Call(plan) => {
                    let inner = Frame {
                        plan: plan.clone(),
                        place: place.clone(),
                        lap: 0,
                        ..*frame
                    };
                    ctx.call(&place, Program.with(ctx.deps().clone()), inner)
                        .await?;
                }
            }
        }
        Ok(())
    })
}

async fn pay(frame: &Frame, ctx: &Context<World>, place: String) -> Result<()> {
    let world = ctx.deps();
    let bill = {
        let ledger = world.ledger();
        let shown = if ledger.hides_places { "" } else { &place };
        (shown.to_owned(), ledger.price + frame.markup)
    };
    if ctx.ask("approve", &bill).await? {
        let payment = async {
            world.pay(&place, &bill);
            Ok(())
        };
        once(ctx, &place, payment).await?;
    }
    world.ledger().decided.insert(place);
    Ok(())
}

/// A `once` that notices if its effect starts after it has been recorded.
async fn once(
    ctx: &Context<World>,
    place: &str,
    effect: impl Future<Output = Result<()>>,
) -> Result<()> {
    let watched = async {
        if ctx.deps().ledger().recorded.contains(place) {
            ctx.deps()
                .ledger()
                .violations
                .push(format!("{place} ran again"));
        }
        effect.await
    };
    ctx.once(place, watched).await?;
    ctx.deps().ledger().recorded.insert(place.to_owned());
    Ok(())
}
