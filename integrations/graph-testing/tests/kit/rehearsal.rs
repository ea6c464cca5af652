//! A shop that is sound, and the same shop with faults planted in it.

use std::sync::{
    Mutex,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use graph_runtime::prelude::*;
use graph_testing::{Effects, Problem, Rehearsal, RehearsalError, Report, Stubbing};

#[derive(State, Clone, Debug, Default)]
struct Order {
    item: String,
    price: usize,
    #[reduce(append)]
    shipped: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    PayOutsideOnce,
    PayWithoutKey,
    PayWithNewKey,
    PayInSpawnedTask,
    PayBeforeAsking,
    QuoteOnEachRun,
    PriceInDeps,
    AddressInDeps,
    RandomPrice,
}

struct World {
    effects: Effects,
    faults: &'static [Fault],
    price: Mutex<Option<usize>>,
}

impl World {
    fn has(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }
}

static SERIAL: AtomicU32 = AtomicU32::new(0);

async fn quote(_: &Order, ctx: &Context<World>) -> Result<Update<Order>> {
    *ctx.deps().price.lock().unwrap() = Some(5);
    let is_random = ctx.deps().has(Fault::RandomPrice);
    Ok(Order::update().price(if is_random {
        SERIAL.fetch_add(1, SeqCst) as usize
    } else {
        5
    }))
}

async fn confirm(order: &Order, ctx: &Context<World>) -> Result<((), bool)> {
    let world = ctx.deps();
    let mut question = format!("Buy {}?", order.item);
    if world.has(Fault::PayBeforeAsking) {
        world.effects.record("deposit");
    }
    if world.has(Fault::QuoteOnEachRun) {
        question += &SERIAL.fetch_add(1, SeqCst).to_string();
    }
    if world.has(Fault::PriceInDeps) {
        question += &format!("{:?}", world.price.lock().unwrap());
    }
    Ok(((), ctx.ask("approve", question).await?))
}

async fn pay(_: &Order, ctx: &Context<World>) -> Result<()> {
    let (world, effects) = (ctx.deps(), ctx.deps().effects.clone());
    if world.has(Fault::PayOutsideOnce) {
        effects.record("charge");
        return Ok(());
    }
    let charge = async {
        match world.faults {
            [Fault::PayWithoutKey] => effects.record("charge"),
            [Fault::PayWithNewKey] => {
                effects.record_with_key("charge", SERIAL.fetch_add(1, SeqCst).to_string())
            }
            [Fault::PayInSpawnedTask] => {
                tokio::spawn(async move { effects.record("charge") }).await?
            }
            _ => effects.record_with_key("charge", ctx.idempotency_key()),
        }
        Ok(())
    };
    ctx.once("charge", charge).await
}

async fn ship(order: &Order, ctx: &Context<World>, parcel: u8) -> Result<Update![Order: shipped]> {
    let world = ctx.deps();
    let is_forgotten = world.has(Fault::AddressInDeps) && world.price.lock().unwrap().is_none();
    let book = async {
        let key = ctx.idempotency_key();
        world.effects.record_with_key("parcel", key);
        Ok(())
    };
    ctx.once("book", book).await?;
    let item = if is_forgotten { "nothing" } else { &order.item };
    Ok(Order::update().shipped(vec![format!("{item} {parcel}")]))
}

graph! { Checkout<Order, World> { nodes { pay } START -> pay -> END; } }

graph! {
    Shop<Order, World> {
        nodes { quote, confirm, checkout = Checkout, ship }
        START -> quote -> confirm;
        confirm(yes) -> if yes { checkout } else { quote };
        checkout -> for parcel in 0..2 => ship(parcel);
        ship -> END;
    }
}

fn shop(
    faults: &'static [Fault],
) -> Rehearsal<BoxedGraph<Order>, impl Fn(Effects) -> BoxedGraph<Order>> {
    let price = || Mutex::new(None);
    Rehearsal::new(move |effects| {
        Shop.with(World {
            effects,
            faults,
            price: price(),
        })
        .boxed()
    })
    .turn(Order::update().item("tea".into()))
}

async fn rehearse(faults: &'static [Fault]) -> Report {
    shop(faults).answer("approve", true).run().await.unwrap()
}

fn faults(report: &Report) -> Vec<(&str, Problem)> {
    report
        .faults
        .iter()
        .map(|fault| (&*fault.node, fault.problem.clone()))
        .collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_sound_shop_has_only_the_gaps_that_keys_cover() {
    let two_turns = shop(&[]).turn(Order::update().item("jam".into()));
    let report = two_turns
        .answer("approve", false)
        .answer("approve", true)
        .run()
        .await
        .unwrap();
    report.assert_sound();
    let covered = Vec::from_iter(
        report
            .covered
            .iter()
            .map(|gap| (&*gap.node, gap.problem.clone())),
    );
    let gap = |name: &str| Problem::CoveredGap(name.into());
    assert_eq!(
        covered,
        [("checkout/pay", gap("charge")), ("ship", gap("parcel"))]
    );
    assert!(report.crashes > 40, "{report}");
}

#[tokio::test]
async fn three_planted_faults_are_each_found() {
    let report = rehearse(&[
        Fault::PayOutsideOnce,
        Fault::PriceInDeps,
        Fault::AddressInDeps,
    ])
    .await;
    let mut found = faults(&report);
    found.sort_by_key(|(node, _)| *node);
    assert_eq!(
        found,
        [
            ("checkout/pay", Problem::OutsideOnce("charge".into())),
            ("confirm", Problem::QuestionChanges("approve".into())),
            ("ship", Problem::StateDiffers(vec!["shipped".into()])),
        ]
    );
    insta::assert_snapshot!(report);
}

#[tokio::test]
#[should_panic = "happens twice, because it is outside `once`"]
async fn a_fault_fails_the_test() {
    rehearse(&[Fault::PayOutsideOnce]).await.assert_sound();
}

#[tokio::test]
async fn a_gap_is_covered_only_by_the_same_key() {
    for planted in [&[Fault::PayWithoutKey], &[Fault::PayWithNewKey]] {
        let report = rehearse(planted).await;
        assert_eq!(
            faults(&report),
            [("checkout/pay", Problem::UncoveredGap("charge".into()))]
        );
        assert_eq!(report.faults[0].crashes.len(), 1);
    }
}

#[tokio::test]
async fn an_effect_in_a_spawned_task_is_still_counted() {
    let report = rehearse(&[Fault::PayInSpawnedTask]).await;
    assert_eq!(
        faults(&report),
        [("checkout/pay", Problem::Repeated("charge".into()))]
    );
}

#[tokio::test]
async fn some_faults_need_no_crash() {
    for (planted, node, problem) in [
        (
            &[Fault::PayBeforeAsking],
            "confirm",
            Problem::OutsideOnce("deposit".into()),
        ),
        (
            &[Fault::QuoteOnEachRun],
            "confirm",
            Problem::QuestionChanges("approve".into()),
        ),
        (
            &[Fault::RandomPrice],
            "quote",
            Problem::Unrepeatable(vec!["price".into()]),
        ),
    ] {
        let report = rehearse(planted).await;
        assert_eq!(faults(&report), [(node, problem)]);
        assert_eq!(report.faults[0].crashes, []);
    }
    let ignoring = shop(&[Fault::RandomPrice])
        .ignore("price")
        .answer("approve", true);
    ignoring.run().await.unwrap().assert_sound();
}

#[tokio::test]
async fn a_script_that_cannot_finish_is_refused() {
    let error = shop(&[]).run().await.unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"`confirm` asks "Buy tea?", and the rehearsal has no `.answer("approve", ..)`"#
    );
    let endless = shop(&[]).answer("approve", false).run().await;
    assert!(matches!(endless, Err(RehearsalError::TooLong)));
}

async fn use_tool(_: &Order, ctx: &Context) -> Result<()> {
    Ok(ctx.ask_within("call_1", "approve", "May I?").await?)
}

graph! { WithTool<Order> { nodes { use_tool, again = use_tool } START -> use_tool -> again -> END; } }

#[tokio::test]
async fn a_script_answers_a_tool_by_its_key_and_a_run_may_stop_early() {
    let whole = Rehearsal::new(|_| WithTool).answer("approve", ());
    let whole = whole.run().await.unwrap();
    let part = Rehearsal::new(|_| WithTool.stop_after(WithTool::use_tool)).answer("approve", ());
    let part = part.run().await.unwrap();
    whole.assert_sound();
    part.assert_sound();
    assert!(part.crashes < whole.crashes);
}
