use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use graph_runtime::{Event, prelude::*, store::MemoryStore};

use crate::language::{Walk, visit};

type Calls = Arc<AtomicUsize>;

async fn speak(_: &Walk, ctx: &Context<Calls>) -> Result<Update![Walk: laps]> {
    ctx.deps().fetch_add(1, SeqCst);
    ctx.emit(format!("token {}", ctx.attempt())).await;
    if ctx.attempt() == 1 {
        return Err("cut short".into());
    }
    Ok(Walk::update().laps(1))
}

graph! { Inner<Walk, Calls> { nodes { #[retry(2, backoff = 0s)] speak } START -> speak -> END; } }
graph! { Outer<Walk, Calls> { nodes { visit, team = Inner } START -> visit -> team -> END; } }

#[tokio::test]
async fn a_stream_tells_all_that_happens_with_its_path() {
    let run = Outer.with(Calls::default()).invoke(Walk::default());
    let events: Vec<Event> = run
        .topics(Topics::DEFAULT | Topics::STATE)
        .stream()
        .collect()
        .await;
    let lines = events.iter().map(
        |Event {
             path,
             step,
             task,
             kind,
             ..
         }| {
            let task = task.map(|task| task.to_string()).unwrap_or_default();
            format!("{:4} {step} {task:5} {kind:?}\n", path.to_string())
        },
    );
    insta::assert_snapshot!(lines.collect::<String>());
}

#[tokio::test]
async fn updates_and_states_keep_their_types() {
    let run = Outer.with(Calls::default()).invoke(Walk::default());
    let mut events = run.topics(Topics::UPDATES | Topics::STATE).stream();
    let (mut mirror, mut states) = (Walk::default(), 0);
    while let Some(event) = events.next().await {
        match event.kind {
            _ if !event.path.is_empty() => {}
            EventKind::Update { update, .. } => {
                mirror.apply(update.get::<Walk>().unwrap().clone()).unwrap();
            }
            EventKind::State { state, .. } => {
                let state: &Walk = state.get().unwrap();
                assert_eq!((&state.trail, state.laps), (&mirror.trail, mirror.laps));
                states += 1;
            }
            other => panic!("{other:?} was not asked for"),
        }
    }
    assert_eq!((states, events.finish().await.unwrap().laps), (3, 1));
}

#[tokio::test]
async fn a_failure_is_the_last_event_whatever_the_topics() {
    let run = Outer
        .with(Calls::default())
        .invoke(Walk::default())
        .step_limit(1);
    let mut events = run.topics(Topics::CUSTOM).stream();
    assert!(matches!(
        events.next().await.unwrap().kind,
        EventKind::Failed { .. }
    ));
    assert!(events.next().await.is_none());
    assert_eq!(
        events.finish().await.unwrap_err().kind(),
        ErrorKind::StepLimit
    );
}

#[tokio::test]
async fn invoking_streaming_and_recording_make_the_same_calls_and_checkpoints() {
    let mut seen = Vec::new();
    for way in 0..3 {
        let calls = Calls::default();
        let thread = Outer
            .with(calls.clone())
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        let run = thread.invoke(Walk::update());
        match way {
            0 => assert!(run.await.unwrap().done().is_some()),
            1 => assert!(run.stream().count().await > 0),
            _ => assert!(run.transcript().await.result().is_ok()),
        }
        let history = thread.history(None, 99).await.unwrap().into_iter();
        let history: Vec<_> = history
            .map(|checkpoint| (checkpoint.step, checkpoint.last, checkpoint.next))
            .collect();
        seen.push((calls.load(SeqCst), history.len(), history));
    }
    seen.dedup();
    assert!(matches!(seen[..], [(2, 3, _)]), "{seen:?}");
}

async fn flood(_: &Walk, ctx: &Context<Calls>, _: u8) -> Result<()> {
    for n in 0..500 {
        ctx.emit(n).await;
        ctx.deps().fetch_add(1, SeqCst);
    }
    Ok(())
}

graph! { Flood<Walk, Calls> { nodes { flood } START -> for n in 0..2 => flood(n); flood -> END; } }

#[tokio::test(start_paused = true)]
async fn a_run_waits_for_a_slow_reader_and_loses_nothing() {
    let sent = Calls::default();
    let run = Flood.with(sent.clone()).invoke(Walk::default());
    let mut events = run.topics(Topics::CUSTOM).buffer(8).stream();
    events.next().await.unwrap();
    tokio::time::sleep(std::time::Duration::from_mins(1)).await;
    assert_eq!(sent.load(SeqCst), 1 + 8);
    assert_eq!(events.count().await, 999);
}

async fn lap(_: &Walk) -> Result<Update<Walk>> {
    Ok(Walk::update().laps(2))
}

graph! { Laps<Walk> { nodes { a = lap, b = lap } START -> a -> b -> END; } }
graph! { Visits<Walk> { nodes { a = visit, b = visit } START -> a -> b -> END; } }
graph! { Both<Walk> { nodes { laps = Laps, visits = Visits } START -> laps -> visits -> END; } }

#[tokio::test]
async fn an_update_as_a_value_drops_none_of_a_subgraphs_writes() {
    let events = Both
        .invoke(Walk::default())
        .topics(Topics::UPDATES)
        .stream();
    let shown = events.filter_map(async |event| match event.kind {
        EventKind::Update { update, .. } if event.path.is_empty() => update.to_value().ok(),
        _ => None,
    });
    let shown: Vec<_> = shown.map(|value| value.to_string()).collect().await;
    assert_eq!(
        shown,
        [
            r#"[{"laps": 2}, {"laps": 2}]"#,
            r#"[{"trail": "a"}, {"trail": "b"}]"#
        ]
    );
}

async fn chatter(_: &Walk, ctx: &Context, speaker: usize) -> Result<Update![Walk: laps]> {
    for word in 0..50_usize {
        ctx.emit((speaker, word)).await;
    }
    Ok(Walk::update().laps(1))
}

graph! { Crowd<Walk> { nodes { chatter } START -> for n in 0..200 => chatter(n); chatter -> END; } }

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_that_wait_for_room_lose_no_event_and_keep_their_order() {
    for buffer in [0, 1, 7] {
        let run = Crowd.invoke(Walk::default()).buffer(buffer);
        let mut events = run.topics(Topics::CUSTOM | Topics::UPDATES).stream();
        let (mut heard, mut updated) = ([0; 200], Vec::new());
        while let Some(event) = events.next().await {
            if let EventKind::Custom { payload, .. } = &event.kind {
                let &(speaker, word) = payload.get::<(usize, usize)>().unwrap();
                assert_eq!(std::mem::replace(&mut heard[speaker], word + 1), word);
            } else {
                updated.extend(event.task.unwrap().item());
            }
        }
        assert_eq!((heard, updated), ([50; 200], (0..200).collect()));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn finishing_early_frees_the_tasks_that_wait_for_room() {
    let mut events = Crowd.invoke(Walk::default()).buffer(1).stream();
    for _ in 0..500 {
        events.next().await.unwrap();
    }
    assert_eq!(events.finish().await.unwrap().laps, 200);
}

/// While it emits between jobs, it leaves the other job's `emit` unpolled.
async fn juggle(_: &Walk, ctx: &Context) -> Result<()> {
    let job = async |words: u32| {
        for word in 0..words {
            ctx.emit(word).await;
        }
    };
    let mut jobs = FuturesUnordered::from_iter([job(20), job(0)]);
    while jobs.next().await.is_some() {
        ctx.emit("a job is done").await;
    }
    Ok(())
}

graph! { Juggle<Walk> { nodes { juggle } START -> juggle -> END; } }

#[tokio::test]
async fn a_sender_that_is_not_polled_holds_up_no_other() {
    for buffer in [1, 8] {
        let run = Juggle.invoke(Walk::default()).topics(Topics::CUSTOM);
        assert_eq!(run.buffer(buffer).stream().count().await, 22);
    }
}
