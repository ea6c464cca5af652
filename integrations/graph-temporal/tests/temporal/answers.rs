//! An answer reaches only the question that was shown.

use graph_runtime::prelude::*;
use graph_temporal::Worker;

use crate::{
    crew::{Crew, Lab},
    format::Recorded,
};

pub fn graphs(worker: Worker, lab: &Lab) -> Worker {
    worker
        .graph(Bills.with(lab.clone()))
        .graph(Quote.with(lab.clone()))
}

#[derive(State, Clone, Default, Debug)]
struct Account {
    paid: Vec<String>,
}

async fn pay(_: &Account, ctx: &Context<Lab>) -> Result<Update<Account>> {
    let mut paid = Vec::new();
    for bill in ["rent", "yacht"] {
        let payment = async {
            let is_approved: bool = ctx.ask("pay", bill).await?;
            if is_approved {
                ctx.deps().note(bill);
            }
            Ok(is_approved)
        };
        if ctx.once(bill, payment).await? {
            paid.push(bill.to_owned());
        }
    }
    Ok(Account::update().paid(paid))
}

graph! { Bills<Account, Lab> { nodes { pay } START -> pay -> END; } }

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_yes_within_a_recorded_effect_does_not_reach_the_next_question() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Bills);
    let rent = run.invoke(Account::update()).await?.paused().unwrap();
    let yes = run.resume().answer(&rent.questions[0].id, true);
    let yacht = yes.await?.paused().unwrap().questions.remove(0);
    assert_eq!(yacht.value.parse::<String>()?, "yacht");
    let no = run.resume().answer(&yacht.id, false);
    assert_eq!(no.await?.done().unwrap().paid, ["rent"]);
    assert_eq!((crew.lab.count("rent"), crew.lab.count("yacht")), (1, 0));
    Ok(())
}

/// The recorded run has paid the rent, and waits at the yacht.
#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_run_of_version_1_that_waits_on_a_repeated_key_goes_on() -> Result<()> {
    let recorded: Recorded = serde_json::from_str(include_str!("../fixtures/bills-1.json"))?;
    let crew = Crew::of_two().await?;
    recorded.restore(&crew, "bills-1").await?;
    let run = crew.fleet.run(Bills, "bills-1")?;
    let yacht = run.status().await?.questions.remove(0);
    assert_eq!(yacht.id, "1:pay/pay#2");
    let no = run.resume().answer(&yacht.id, false);
    assert_eq!(no.await?.done().unwrap().paid, ["rent"]);
    assert_eq!(crew.lab.events(), []);
    Ok(())
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_late_answer_to_an_earlier_run_of_the_same_id_is_refused() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Quote);
    let mut earlier: Vec<String> = Vec::new();
    for _ in 0..3 {
        let status = run.invoke(Account::update()).await?.paused().unwrap();
        for id in &earlier {
            let error = run.resume().answer(id, true).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::WrongAnswer, "{error}");
        }
        let id = &status.questions[0].id;
        let no = run.resume().answer(id, false);
        assert!(no.await?.done().unwrap().paid.is_empty());
        earlier.push(id.clone());
    }
    Ok(())
}

async fn buy(_: &Account, ctx: &Context<Lab>) -> Result<Update<Account>> {
    let price = 100 + ctx.deps().count("price rise");
    let is_approved: bool = ctx.ask("buy", price).await?;
    Ok(Account::update().paid(Vec::from_iter(is_approved.then(|| price.to_string()))))
}

graph! { Quote<Account, Lab> { nodes { buy } START -> buy -> END; } }

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_question_that_has_changed_is_asked_again() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Quote);
    let status = run.invoke(Account::update()).await?.paused().unwrap();
    let old = &status.questions[0].id;
    crew.lab.note("price rise");

    let status = run.resume().answer(old, true).await?.paused().unwrap();
    let new = &status.questions[0];
    assert_eq!(new.value.parse::<u8>()?, 101);
    assert_eq!(new.replaces.as_ref(), Some(old));
    let error = run.resume().answer(old, true).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongAnswer, "{error}");
    let yes = run.resume().answer(&new.id, true);
    assert_eq!(yes.await?.done().unwrap().paid, ["101"]);
    Ok(())
}
