//! A loop with plain steps, a fan-out, a subgraph and recorded effects, for crashing.

use std::sync::Arc;

use graph_runtime::prelude::*;

#[derive(State, Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    #[reduce(add)]
    pub lap: u64,
    #[reduce(append)]
    pub lines: Vec<String>,
    /// Set on odd laps and cleared on even ones. It is large enough to bring on snapshots.
    pub memo: Option<String>,
}

#[derive(Clone)]
pub struct Plan {
    laps: u64,
    report: Arc<dyn Fn(String) + Send + Sync>,
}

impl Plan {
    pub fn new(laps: u64, report: impl Fn(String) + Send + Sync + 'static) -> Self {
        let report = Arc::new(report);
        Self { laps, report }
    }
}

const ACCOUNTS: u64 = 3;
pub const STEPS_PER_LAP: u64 = 3;

type Line = Result<Update![Ledger: lines]>;

async fn open(ledger: &Ledger, ctx: &Context<Plan>) -> Result<Update<Ledger>> {
    (ctx.deps().report)(format!("running {}", ctx.step()));
    Ok(Ledger::update().lap(1).memo(memo(ledger.lap + 1)))
}

async fn post(ledger: &Ledger, ctx: &Context<Plan>, account: u64) -> Line {
    let (report, line) = (&ctx.deps().report, format!("{}.{account}", ledger.lap));
    report(format!("running {}", ctx.step()));
    let pay = async {
        report(format!("paying {line} {}", ctx.idempotency_key()));
        Ok(line.clone())
    };
    let receipt = ctx.once("pay", pay).await?;
    report(format!("paid {line}"));
    Ok(Ledger::update().lines(vec![receipt]))
}

async fn check(ledger: &Ledger) -> Line {
    Ok(Ledger::update().lines(vec![format!("{}.check", ledger.lap)]))
}

async fn sign(ledger: &Ledger) -> Line {
    Ok(Ledger::update().lines(vec![format!("{}.sign", ledger.lap)]))
}

graph! { Audit<Ledger> { nodes { check, sign } START -> check -> sign -> END; } }

graph! {
    pub Books<Ledger, Plan> {
        nodes { open, post, audit = Audit }
        START -> open -> for account in 0..ACCOUNTS => post(account);
        post -> audit -> if state.lap < deps.laps { open } else { END };
    }
}

fn memo(lap: u64) -> Option<String> {
    (lap % 2 == 1).then(|| format!("{lap:>4000}"))
}

/// The state after `step`, worked out without the runtime.
pub fn expected(step: u64) -> Ledger {
    let lap = step.div_ceil(STEPS_PER_LAP);
    let lines = (1..=step).flat_map(|step| {
        let names: &[&str] = match step % STEPS_PER_LAP {
            1 => &[],
            2 => &["0", "1", "2"],
            _ => &["check", "sign"],
        };
        let lap = step.div_ceil(STEPS_PER_LAP);
        names.iter().map(move |name| format!("{lap}.{name}"))
    });
    let (lines, memo) = (lines.collect(), memo(lap));
    Ledger { lap, lines, memo }
}
