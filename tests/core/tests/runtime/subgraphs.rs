use std::sync::Arc;

use futures_util::future::try_join_all;
use graph_runtime::{prelude::*, store::MemoryStore};
use tokio::sync::Notify;

#[derive(State, Clone, Debug, Default)]
struct Log {
    #[reduce(append)]
    lines: Vec<String>,
    #[reduce(add)]
    total: u32,
    title: String,
}

fn line(text: &str) -> Update![Log: lines] {
    Log::update().lines(vec![text.into()])
}

async fn a(_: &Log) -> Result<Update![Log: lines]> {
    Ok(line("a"))
}

async fn b(log: &Log) -> Result<Update![Log: lines]> {
    Ok(line(&format!("b after {}", log.lines.len())))
}

graph! { Inner<Log> { nodes { b, again = b } START -> b -> again -> END; } }
graph! { Middle<Log> { nodes { Inner } START -> Inner -> END; } }
graph! { Outer<Log, u8> { nodes { a, team = Middle } START -> a -> team -> END; } }

#[tokio::test]
async fn a_subgraph_hands_back_its_writes_at_any_depth() {
    let log = Outer.with(0).invoke(Log::default()).await.unwrap();
    assert_eq!(log.lines, ["a", "b after 1", "b after 2"]);
}

#[derive(State, Clone, Copy, Debug, Default)]
struct Sum {
    n: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Size {
    Small,
    Large(u32),
}

async fn scale(sum: &Sum, ctx: &Context<u32>) -> Result<Update<Sum>> {
    Ok(Sum::update().n(sum.n.checked_mul(*ctx.deps()).ok_or("too large")?))
}

graph! {
    Scale<Sum, u32> -> Size {
        nodes { scale }
        START -> scale -> if state.n < 10 { END(Size::Small) } else { END(Size::Large(state.n)) };
    }
}

async fn name(_: &Log, _: &Context<u32>, n: u32) -> Result<Update<Log>> {
    Ok(Log::update().title(format!("large: {n}")))
}

graph! {
    Grow<Log, u32> {
        nodes {
            grow = Scale.with(deps + 1).map(|log| Sum { n: log.total.max(deps - 1) }, |sum| Log::update().replace_total(sum.n)),
            name,
        }
        START -> grow;
        grow(size) -> match size { Size::Small => grow, Size::Large(n) => name(n) };
        name -> END;
    }
}

#[tokio::test]
async fn a_mapped_subgraph_has_its_own_state_and_deps_and_a_typed_exit() {
    let input = Log {
        total: 2,
        ..Log::default()
    };
    let transcript = Grow.with(2).transcript(input).await;
    assert_eq!(transcript.result().unwrap().title, "large: 18");
    insta::assert_snapshot!(transcript);

    let (sum, exit) = Scale.with(5).invoke(Sum { n: 3 }).await.unwrap();
    assert_eq!((sum.n, exit), (15, Size::Large(15)));
}

fn tally(sum: Sum, size: Size) -> Update![Log: total, lines] {
    let Sum { n } = sum;
    let line = match size {
        Size::Small => "small".to_owned(),
        Size::Large(_) => "large".to_owned(),
    };
    Log::update().total(n).lines(vec![line])
}

graph! {
    Each<Log, u32> {
        nodes { each = Scale.map(|_, n: u32| Sum { n }, tally) }
        START -> for n in [1, 5, u32::MAX / (*deps % 4)] => each(n);
        each -> END;
    }
}

#[tokio::test]
async fn an_error_in_a_subgraph_carries_its_path_and_the_outer_state() {
    let error = Each.with(5).invoke(Log::default()).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "step 1 of `each[2]`, node `scale`: too large"
    );
    assert_eq!(
        (error.kind(), error.node()),
        (ErrorKind::Node, Some("scale"))
    );
    assert_eq!(error.path().segments()[0].item(), Some(2));
    assert_eq!(error.state::<Log>().unwrap().total, 0);
}

async fn survey(_: &Log, ctx: &Context) -> Result<Update<Log>> {
    let calls =
        [1, 4].map(|n| async move { ctx.call(&format!("n{n}"), Scale.with(3), Sum { n }).await });
    let total = try_join_all(calls)
        .await?
        .iter()
        .map(|(sum, _)| sum.n)
        .sum();
    let failed = ctx.call("huge", Scale.with(3), Sum { n: u32::MAX }).await;
    let twice = ctx.call("n1", Scale.with(3), Sum { n: 1 }).await;
    assert_eq!(twice.unwrap_err().kind(), ErrorKind::DuplicateKey);
    Ok(Log::update()
        .total(total)
        .title(failed.unwrap_err().to_string()))
}

graph! { Survey<Log> { nodes { survey } START -> survey -> END; } }

#[tokio::test]
async fn a_node_calls_graphs_and_can_catch_their_errors() {
    let transcript = Survey.transcript(Log::default()).await;
    assert_eq!(transcript.result().unwrap().total, 15);
    assert!(Scale.topology().untaken([&transcript]).is_empty());
    insta::assert_snapshot!(transcript);
}

async fn descend(sum: &Sum, ctx: &Context) -> Result<Update<Sum>> {
    let Some(n) = sum.n.checked_sub(1) else {
        return Ok(Sum::update());
    };
    Ok(Sum::update().n(ctx.call("down", Descend, Sum { n }).await?.n + 2))
}

graph! { Descend<Sum> { nodes { descend } START -> descend -> END; } }
graph! { Forever<Log> { nodes { a, again = Forever } START -> [a, again]; a | again -> END; } }

#[tokio::test]
async fn a_graph_that_calls_itself_stops_at_the_depth_limit() {
    assert_eq!(Descend.invoke(Sum { n: 64 }).await.unwrap().n, 128);
    for error in [
        Descend.invoke(Sum { n: 65 }).await.unwrap_err(),
        Forever.invoke(Log::default()).await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::DepthLimit);
        assert_eq!(error.path().segments().len(), 64);
    }
}

#[tokio::test]
async fn depth_does_not_grow_the_stack() {
    let run = Descend.invoke(Sum { n: 1000 }).depth_limit(1000);
    assert_eq!(run.await.unwrap().n, 2000);
}

async fn slow(_: &Log, ctx: &Context<Arc<Notify>>) -> Result<()> {
    ctx.deps().notified().await;
    Ok(())
}

async fn release(_: &Log, ctx: &Context<Arc<Notify>>) -> Result<()> {
    ctx.deps().notify_one();
    Ok(())
}

graph! { Pair<Log, Arc<Notify>> { nodes { a, release } START -> a -> release -> END; } }
graph! { Beside<Log, Arc<Notify>> { nodes { slow, Pair } START -> [slow, Pair] -> END; } }

#[tokio::test(start_paused = true)]
async fn a_subgraphs_second_node_does_not_wait_for_a_slow_sibling() {
    let run = Beside.with(Arc::default()).invoke(Log::default());
    let log = run
        .timeout(std::time::Duration::from_secs(1))
        .await
        .unwrap();
    assert_eq!(log.lines, ["a"]);
}

async fn dispatch(
    log: &Log,
    ctx: &Context<Vec<BoxedGraph<Log>>>,
    index: usize,
) -> Result<Update![Log: lines]> {
    Ok(Log::update().lines(
        ctx.call("agent", &ctx.deps()[index], log.clone())
            .await?
            .lines,
    ))
}

graph! {
    Registry<Log, Vec<BoxedGraph<Log>>> {
        nodes { dispatch, first = &deps[0] }
        START -> for index in 0..deps.len() => dispatch(index);
        dispatch -> first -> END;
    }
}

#[tokio::test]
async fn graphs_can_come_from_a_registry() {
    let agents = vec![Inner.boxed(), Outer.with(0).boxed()];
    assert_eq!(agents[1].topology().name(), "Outer");
    let log = Registry.with(agents).invoke(Log::default()).await.unwrap();
    let expected = [
        "b after 0",
        "b after 1",
        "a",
        "b after 1",
        "b after 2",
        "b after 5",
        "b after 6",
    ];
    assert_eq!(log.lines, expected);
}

async fn confirm(log: &Log, ctx: &Context) -> Result<Update![Log: lines]> {
    let answer: String = ctx.ask("confirm", &log.title).await?;
    Ok(line(&format!("{}: {answer}", log.title)))
}

graph! { Confirm<Log> { nodes { a, confirm } START -> a -> confirm -> END; } }
graph! { Twice<Log> { nodes { one = Confirm, two = Confirm, b } START -> [one, two] -> b -> END; } }

#[tokio::test]
async fn subgraphs_pause_and_resume_under_their_paths() {
    let thread = Twice.thread(&MemoryStore::new(), "t").unwrap();
    let status = thread
        .invoke(Log::update().title("old".into()))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let ids: Vec<_> = status
        .questions
        .iter()
        .map(|question| &*question.id)
        .collect();
    assert_eq!(ids, ["1:one/2:confirm/confirm", "1:two/2:confirm/confirm"]);
    assert_eq!(status.subgraphs[1].next, ["confirm"]);

    let wrong = thread.resume().answer(ids[0], 7).await.unwrap_err();
    assert_eq!(wrong.kind(), ErrorKind::WrongAnswer);
    let status = thread
        .resume()
        .answer(ids[0], "yes")
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(status.next, ["two"]);

    thread
        .edit(Log::update().title("new".into()))
        .await
        .unwrap();
    let log = thread
        .resume()
        .answer("confirm", "no")
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(log.lines, ["a", "old: yes", "a", "new: no", "b after 4"]);
    assert_eq!(thread.status().await.unwrap().state.lines, log.lines);
}
