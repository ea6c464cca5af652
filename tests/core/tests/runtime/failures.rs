use std::{io, sync::Mutex, time::Duration};

use graph_runtime::prelude::*;
use tokio::time::{Instant, sleep};

#[derive(State, Clone, Debug, Default)]
struct Job {
    #[reduce(add)]
    steps: u32,
    note: String,
}

#[derive(Clone, Copy)]
enum Act {
    Succeed,
    Fail(io::ErrorKind),
    Hang,
    Panic,
}

const BUSY: Act = Act::Fail(io::ErrorKind::ResourceBusy);

/// What each attempt does, and when each began.
struct Script(Vec<Act>, Mutex<Vec<Instant>>);

fn script(acts: &[Act]) -> Script {
    Script(acts.into(), Mutex::default())
}

async fn prepare(_: &Job) -> Result<Update<Job>> {
    Ok(Job::update().steps(1))
}

async fn act(_: &Job, ctx: &Context<Script>, label: String) -> Result<(Update<Job>, bool)> {
    let Script(acts, times) = ctx.deps();
    times.lock().unwrap().push(Instant::now());
    match acts[ctx.attempt() as usize - 1] {
        Act::Succeed => {}
        Act::Fail(kind) => return Err(io::Error::from(kind).into()),
        Act::Hang => sleep(Duration::from_hours(1)).await,
        Act::Panic => panic!("out of {label}"),
    }
    let times = times.lock().unwrap();
    let waits: Vec<_> = times
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).as_millis())
        .collect();
    Ok((Job::update().note(format!("{label} {waits:?}")), true))
}

graph! {
    Bare<Job, Script> {
        nodes { prepare, act }
        START -> prepare -> act("ideas".into());
        act -> END;
    }
}

#[tokio::test]
async fn an_error_or_a_panic_has_its_node_step_cause_and_state() {
    for (act, kind, message) in [
        (BUSY, ErrorKind::Node, "resource busy"),
        (
            Act::Panic,
            ErrorKind::Panic,
            "the node panicked: out of ideas",
        ),
    ] {
        let error = Bare
            .with(script(&[act]))
            .invoke(Job::default())
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.node(), error.step()),
            (kind, Some("act"), Some(2))
        );
        assert_eq!(
            error.to_string(),
            format!("step 2, node `act[0]`: {message}")
        );
        assert_eq!(error.find::<io::Error>().is_some(), kind == ErrorKind::Node);
        assert_eq!(error.into_state::<Job>().unwrap().steps, 1);
    }
}

fn is_transient(error: &RunError) -> bool {
    error
        .find::<io::Error>()
        .is_none_or(|cause| cause.kind() == io::ErrorKind::ResourceBusy)
}

graph! {
    Patient<Job, Script> {
        nodes {
            #[retry(5, backoff = 1s, factor = 3, max_backoff = 5s, jitter = false, when = is_transient)]
            #[timeout(1.5s)]
            act,
        }
        START -> act("waits".into());
        act -> END;
    }
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_and_obey_their_predicate() {
    let run = |acts: &[Act]| Patient.with(script(acts)).invoke(Job::default());
    let job = run(&[BUSY, BUSY, BUSY, Act::Hang, Act::Succeed])
        .await
        .unwrap();
    assert_eq!(job.note, "waits [1000, 3000, 5000, 6500]");

    let denied = Act::Fail(io::ErrorKind::PermissionDenied);
    assert_eq!(
        run(&[BUSY, denied]).await.unwrap_err().kind(),
        ErrorKind::Node
    );
    let error = run(&[Act::Hang; 5]).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NodeTimeout);
    assert_eq!(
        error.to_string(),
        "step 1, node `act[0]`: the node took longer than 1.5s"
    );
}

async fn excuse(_: &Job, _: &Context<Script>, error: RunError) -> Result<(Update<Job>, bool)> {
    Ok((Job::update().note(format!("{:?}", error.kind())), false))
}

graph! {
    Covered<Job, Script> {
        nodes { #[retry(2, backoff = 1m)] #[on_error(excuse)] act, repair = prepare }
        START -> act("jitter".into());
        act(worked) -> if worked { END } else { repair };
        repair -> END;
    }
}

#[tokio::test(start_paused = true)]
async fn jitter_shortens_a_wait_by_up_to_half() {
    let mut waits = std::collections::BTreeSet::new();
    for _ in 0..20 {
        let job = Covered
            .with(script(&[BUSY, Act::Succeed]))
            .invoke(Job::default())
            .await
            .unwrap();
        waits.insert(
            job.note
                .trim_matches(|c: char| !c.is_numeric())
                .parse::<u32>()
                .unwrap(),
        );
    }
    assert!(
        waits.len() > 1 && waits.iter().all(|wait| (30_000..=60_000).contains(wait)),
        "{waits:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_fallback_stands_in_once_the_node_has_failed_for_good() {
    insta::assert_snapshot!(
        Covered
            .with(script(&[BUSY, BUSY]))
            .transcript(Job::default())
            .await
    );

    // A panic is not retried.
    let job = Covered
        .with(script(&[Act::Panic]))
        .invoke(Job::default())
        .await
        .unwrap();
    assert_eq!((job.note.as_str(), job.steps), ("Panic", 1));
}

#[tokio::test(start_paused = true)]
async fn cancellation_bypasses_retries_and_the_fallback() {
    let run = Covered.with(script(&[Act::Hang])).invoke(Job::default());
    let error = run
        .cancel_on(sleep(Duration::from_secs(1)))
        .await
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.state::<Job>().unwrap().steps),
        (ErrorKind::Cancelled, 0)
    );
}

graph! {
    Spin<Job, Vec<bool>> {
        nodes { prepare }
        START -> prepare -> if deps[0] { prepare } else { END };
    }
}

#[tokio::test]
async fn a_timeout_stops_a_loop_that_never_waits() {
    let run = Spin
        .with(vec![true])
        .invoke(Job::default())
        .step_limit(u64::MAX);
    let error = run.timeout(Duration::from_millis(20)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::RunTimeout);
}

#[tokio::test]
async fn a_panic_in_a_route_is_an_error_too() {
    let error = Spin
        .with(Vec::new())
        .invoke(Job::default())
        .await
        .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("step 1: the route from `prepare` panicked: index out of bounds")
    );
    assert_eq!(error.state::<Job>().unwrap().steps, 1);
}

async fn ask(_: &Job, ctx: &Context) -> Result<()> {
    Ok(ctx.ask("anyone", "there?").await?)
}

graph! { Asks<Job> { nodes { ask } START -> ask -> END; } }

#[tokio::test]
async fn a_question_needs_a_thread() {
    assert_eq!(
        Asks.invoke(Job::default()).await.unwrap_err().kind(),
        ErrorKind::NeedsThread
    );
}

fn hasty(_: &Job) -> std::future::Ready<Result<()>> {
    panic!("before the future")
}

fn unmade() -> impl Fn(&Job) -> std::future::Ready<Result<()>> {
    Some(hasty).filter(|_| false).expect("in the expression")
}

graph! { Hasty<Job> { nodes { hasty } START -> hasty -> END; } }
graph! { Unmade<Job> { nodes { unmade = unmade() } START -> unmade -> END; } }

#[tokio::test]
async fn a_panic_before_a_node_gives_its_future_is_the_nodes() {
    for (graph, expected) in [
        (
            Hasty.boxed(),
            "step 1, node `hasty`: the node panicked: before the future",
        ),
        (
            Unmade.boxed(),
            "step 1, node `unmade`: the node panicked: in the expression",
        ),
    ] {
        let error = graph.invoke(Job::default()).await.unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
}

async fn busy(_: &Job) -> Result<()> {
    Err(io::Error::from(io::ErrorKind::ResourceBusy).into())
}

async fn stuck(_: &Job) -> Result<()> {
    std::future::pending().await
}

fn undecided(_: &RunError) -> bool {
    panic!("in the predicate")
}

graph! {
    BusyFirst<Job> {
        nodes { #[retry(2, when = undecided)] busy, stuck }
        START -> [busy, stuck] -> END;
    }
}

graph! {
    BusyLast<Job> {
        nodes { stuck, #[retry(2, when = undecided)] busy }
        START -> [stuck, busy] -> END;
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_outside_a_node_does_not_wait_for_the_other_branch() {
    for graph in [BusyFirst.boxed(), BusyLast.boxed()] {
        let run = graph.invoke(Job::default());
        let error = run.timeout(Duration::from_hours(1)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert!(error.to_string().ends_with("panicked: in the predicate"));
    }
}
