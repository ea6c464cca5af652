//! In random programs that crash at each call to the store, a payment is made only if that very bill
//! was approved, and no recorded effect happens twice.

mod program;

use std::{collections::HashMap, sync::Arc, time::Duration};

use graph_runtime::store::MemoryStore;

use crate::support::{
    tap::{Fault, Tap},
    *,
};
use program::{Bill, Frame, Plan, Program, World};

/// Set `GRAPH_APPROVAL_SEEDS` to try more programs.
#[tokio::test]
async fn only_what_was_approved_is_paid_and_only_once() -> Result<()> {
    let seeds = std::env::var("GRAPH_APPROVAL_SEEDS").map_or(Ok(6), |count| count.parse())?;
    let (mut payments, mut changes) = (0, 0);
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let plans = std::iter::repeat_with(|| Plan::random(&mut random, 2));
        let plan = { plans }
            .find(|plan| (3..=5).contains(&plan.payments()))
            .unwrap();
        let calm = play(seed, &plan, None).await?;
        (payments, changes) = (payments + calm.payments, changes + calm.changes);
        for call in 0..calm.calls {
            // A call whose reply is lost has taken effect, and one that meets a crash has not.
            let fault = [Fault::Crash, Fault::Unanswered][(call + seed as usize / 2) % 2];
            play(seed, &plan, Some((call, fault))).await?;
        }
    }
    assert!(
        payments > seeds as usize && changes > 0,
        "too little happened"
    );
    Ok(())
}

struct Tally {
    calls: usize,
    payments: usize,
    /// How often the price changed under an open question.
    changes: usize,
}

/// Acts as the person until the run is done. Now and then the price changes, the state is edited, or
/// an earlier yes arrives again.
async fn play(seed: u64, plan: &Plan, fault: Option<(usize, Fault)>) -> Result<Tally> {
    let (store, world): (AnyStore, _) = (Arc::new(MemoryStore::new()), World::default());
    world.ledger().hides_places = seed % 2 == 1;
    let (tap, graph) = (Tap::new(&store, fault), Program.with(world.clone()));
    let thread = graph
        .thread(&tap, "t")?
        .take_over()
        .lease(Duration::from_secs(600));
    let observer = graph.thread(&store, "t")?;
    let context = format!("seed {seed}, {fault:?}, {plan:?}");
    let survive = |result: Result<(), RunError>| {
        tap.revive();
        let kind = result.as_ref().err().map(RunError::kind);
        let is_expected = matches!(kind, None | Some(ErrorKind::Store | ErrorKind::WrongAnswer));
        assert!(is_expected, "{result:?} at {context}");
        assert_eq!(world.ledger().violations, [""; 0], "{context}");
    };
    while observer.history(None, 1).await?.is_empty() {
        survive(
            thread
                .invoke(Frame::update().plan(plan.clone()))
                .await
                .map(drop),
        );
    }

    let mut random = fastrand::Rng::with_seed(seed);
    let (mut shown, mut yeses, mut changes) = (HashMap::new(), Vec::<String>::new(), 0);
    for round in 0.. {
        assert!(round < 200, "the run does not end at {context}");
        let status = observer.status().await?;
        if status.checkpoint.next.is_empty() {
            break;
        }
        for question in &status.questions {
            let bill: Bill = question.value.parse()?;
            let earlier = shown.insert(question.id.clone(), bill.clone());
            assert!(
                earlier.is_none_or(|earlier| earlier == bill),
                "{question:?} at {context}"
            );
        }
        let mut run = thread.resume();
        if let Some(question) = random.choice(&status.questions) {
            let yes = random.u8(..3) > 0;
            if yes {
                let mut ledger = world.ledger();
                let approvals = ledger.approvals.entry(shown[&question.id].clone());
                approvals.or_default().insert(question.id.clone());
                yeses.push(question.id.clone());
            }
            run = run.answer(&question.id, yes);
        }
        match random.u8(..8) {
            0 if changes < 3 => {
                world.ledger().price += 100;
                changes += 1;
            }
            1 if changes < 3 => {
                survive(thread.edit(Frame::update().markup(1)).await.map(drop));
                changes += 1;
            }
            2 => run = (random.choice(&yeses)).map_or(run, |id| thread.resume().answer(id, true)),
            _ => {}
        }
        survive(run.await.map(drop));
    }
    let ledger = world.ledger();
    assert_eq!(ledger.decided.len(), plan.payments(), "{context}");
    Ok(Tally {
        calls: tap.calls(),
        payments: ledger.paid.len(),
        changes,
    })
}
