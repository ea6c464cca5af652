//! Breakpoints, questions and recorded effects.

use crate::support::*;

on_every_store! {
    breakpoints_stop_before_and_after_a_node,
    a_breakpoint_stops_each_lap_and_inside_a_subgraph,
    parallel_questions_are_answered_one_by_one,
    a_second_question_waits_for_its_own_answer,
    each_lap_asks_anew,
    a_wrong_answer_is_refused,
    an_answer_out_of_turn_says_what_is_wrong,
    a_question_outlasts_a_failure_before_it,
    a_question_that_is_no_longer_asked_is_closed,
    catching_every_error_does_not_swallow_a_pause,
    an_effect_in_a_subgraph_happens_once,
    one_key_can_name_an_effect_a_question_and_a_call,
    idempotency_keys_survive_a_resume_but_not_a_replay,
}

graph! { Line<Doc, Calls> { nodes { a = mark, b = mark, c = mark } START -> a -> b -> c -> END; } }

async fn breakpoints_stop_before_and_after_a_node(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Line.with(calls.clone()).thread(&store, "t")?;
    let thread = thread.pause_before(Line::a).pause_after(Line::b);

    assert_eq!(thread.invoke(nothing()).await.paused().next, ["a"]);
    assert!(calls.all().is_empty());
    thread.resume().await.paused();
    let status = thread.status().await?;
    assert_eq!(status.phase, Phase::Paused);
    assert_eq!(status.checkpoint.last, ["b"]);
    assert_eq!(status.next, ["c"]);
    assert_eq!(thread.resume().await.done().log, ["a", "b", "c"]);
    assert_eq!(calls.all(), ["a", "b", "c"]);
    Ok(())
}

graph! {
    Laps<Doc, Calls> {
        nodes { line = Line.with(deps.clone()) }
        START -> line -> if state.log.len() < 6 { line } else { END };
    }
}

async fn a_breakpoint_stops_each_lap_and_inside_a_subgraph(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Laps.with(calls.clone()).thread(&store, "t")?;
    let thread = thread.pause_before(Line::c);

    let status = thread.invoke(nothing()).await.paused();
    let inner = &status.subgraphs[0];
    assert_eq!((&*inner.path.to_string(), &*inner.graph), ("line", "Line"));
    assert_eq!([&inner.last, &inner.next], [&["b"], &["c"]]);
    assert!(inner.state.to_string().contains(r#""log": ["a", "b"]"#));
    assert!(status.state.log.is_empty());

    assert_eq!(thread.resume().await.paused().state.log, ["a", "b", "c"]);
    assert_eq!(thread.resume().await.done().log, calls.all());
    assert_eq!(calls.all().concat(), "abcabc");
    Ok(())
}

async fn poll(_: &Doc, ctx: &Context<Calls>, voter: u8) -> Logged {
    ctx.deps().add(voter);
    let vote: String = ctx.ask("vote", voter).await?;
    log(format!("{voter} {vote}"))
}

graph! { Vote<Doc, Calls> { nodes { poll } START -> for n in 0..3 => poll(n); poll -> END; } }

async fn parallel_questions_are_answered_one_by_one(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Vote.with(calls.clone()).thread(&store, "t")?;
    let asked = thread.invoke(nothing()).await.paused().questions;
    let [first, second, third] = [0, 1, 2].map(|n| {
        assert_eq!((asked[n].value.parse(), asked[n].item), (Ok(n), Some(n)));
        &asked[n].id
    });
    let by_key = thread.resume().answer("vote", "aye").await;
    refused(by_key, ErrorKind::WrongAnswer, "answer by id");

    let left = thread.resume().answer(second, "nay").await.paused();
    let ids = Vec::from_iter(left.questions.iter().map(|question| &question.id));
    assert_eq!(ids, [first, third]);
    assert_eq!(left.next, ["poll", "poll"]);

    let rest = thread.resume().answer(third, "pass").answer(first, "aye");
    assert_eq!(rest.await.done().log, ["0 aye", "1 nay", "2 pass"]);
    assert_eq!(["0", "1", "2"].map(|n| calls.count(n)), [2; 3]);
    Ok(())
}

async fn interview(_: &Doc, ctx: &Context) -> Logged {
    let mut answers = Vec::<u8>::new();
    for key in ["n", "n", "n#2"] {
        answers.push(ctx.ask(key, answers.len()).await?);
    }
    log(format!("{answers:?}"))
}

graph! { Interview<Doc> { nodes { interview } START -> interview -> END; } }

async fn a_second_question_waits_for_its_own_answer(store: AnyStore) -> Result<()> {
    let thread = Interview.thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    thread.resume().answer("n", 1).await.paused();

    let asked = thread.resume().await.paused().questions;
    assert_eq!((asked.len(), asked[0].value.parse()), (1, Ok(1)));
    let asked = thread.resume().answer(&asked[0].id, 2).await.paused();
    let last = thread.resume().answer(&asked.questions[0].id, 3);
    assert_eq!(last.await.done().log, ["[1, 2, 3]"]);
    Ok(())
}

graph! {
    Twice<Doc, Calls> {
        nodes { inquire }
        START -> inquire -> if state.log.len() < 2 { inquire } else { END };
    }
}

async fn each_lap_asks_anew(store: AnyStore) -> Result<()> {
    let thread = Twice.with(Calls::default()).thread(&store, "t")?;
    let first = thread.invoke(nothing()).await.paused().questions.remove(0);
    let second = thread.resume().answer(&first.id, "one").await.paused();

    let sent_twice = thread.resume().answer(&first.id, "one").await;
    refused(sent_twice, ErrorKind::WrongAnswer, "not an open question");
    let last = thread.resume().answer(&second.questions[0].id, "two");
    assert_eq!(last.await.done().log, ["one", "two"]);
    Ok(())
}

async fn a_wrong_answer_is_refused(store: AnyStore) -> Result<()> {
    let thread = Twice.with(Calls::default()).thread(&store, "t")?;
    let asked = thread.invoke(nothing()).await.paused().questions.remove(0);

    let mistyped = thread.resume().answer("word", 7).await;
    refused(mistyped, ErrorKind::WrongAnswer, "expected a string");
    let misnamed = thread.resume().answer("ward", "hi").await;
    refused(misnamed, ErrorKind::WrongAnswer, &asked.id);
    refused(thread.invoke(nothing()).await, ErrorKind::Unfinished, "`t`");

    let status = thread.status().await?;
    assert_eq!(status.phase, Phase::Paused);
    assert_eq!(status.questions[0].id, asked.id);
    let next = thread.resume().answer("word", "hi").await.paused();
    assert_eq!(next.state.log, ["hi"]);
    Ok(())
}

/// Fails on its second call, and asks under the title as key.
async fn shaky(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    ctx.deps().add("shaky");
    if ctx.deps().count("shaky") == 2 && doc.title == "word" {
        return Err("a hiccup".into());
    }
    log(ctx.ask::<String>(&doc.title, ()).await?)
}

graph! { Shaky<Doc, Calls> { nodes { shaky } START -> shaky -> END; } }

async fn a_question_outlasts_a_failure_before_it(store: AnyStore) -> Result<()> {
    let thread = Shaky.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(titled("word")).await.paused();
    let answer = || thread.resume().answer("word", "hi");

    refused(answer().await, ErrorKind::Node, "a hiccup");
    let status = thread.status().await?;
    assert_eq!((status.phase, status.questions.len()), (Phase::Failed, 1));
    assert!(status.error.unwrap().contains("a hiccup"));
    assert_eq!(answer().await.done().log, ["hi"]);
    Ok(())
}

async fn a_question_that_is_no_longer_asked_is_closed(store: AnyStore) -> Result<()> {
    let thread = Shaky.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(titled("old")).await.paused();
    thread.edit(titled("new")).await?;
    let asked = thread.resume().await.paused().questions;
    assert_eq!((asked.len(), &*asked[0].key), (1, "new"));
    Ok(())
}

async fn careless(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    let asked = inquire(doc, ctx).await;
    ctx.deps().add("went on");
    asked.or_else(|_| log("swallowed"))
}

async fn give_up(_: &Doc, _: &Context<Calls>, _: RunError) -> Logged {
    log("fallback")
}

graph! {
    Careless<Doc, Calls> {
        nodes { #[retry(3)] #[on_error(give_up)] careless }
        START -> careless -> END;
    }
}

async fn catching_every_error_does_not_swallow_a_pause(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Careless.with(calls.clone()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    let mistyped = thread.resume().answer("word", 7).await;
    refused(mistyped, ErrorKind::WrongAnswer, "word");
    assert!(calls.all().is_empty());
    let answered = thread.resume().answer("word", "hi").await;
    assert_eq!(answered.done().log, ["hi"]);
    Ok(())
}

async fn charge(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    let effect = async {
        ctx.deps().add("charged");
        Ok(())
    };
    ctx.once("charge", effect).await?;
    ctx.deps().add(ctx.idempotency_key());
    inquire(doc, ctx).await
}

graph! { Till<Doc, Calls> { nodes { a = mark, charge } START -> a -> charge -> END; } }

graph! {
    Shop<Doc, Calls> { nodes { till = Till.with(deps.clone()) } START -> till -> END; }
}

async fn an_effect_in_a_subgraph_happens_once(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Shop.with(calls.clone()).thread(&store, "t")?;
    let asked = thread.invoke(nothing()).await.paused().questions.remove(0);
    assert_eq!((&*asked.path.to_string(), &*asked.node), ("till", "charge"));
    thread.resume().await.paused();

    let answered = thread.resume().answer("word", "hi").await;
    assert_eq!(answered.done().log, ["a", "hi"]);
    assert_eq!((calls.count("a"), calls.count("charged")), (1, 1));
    Ok(())
}

async fn thrifty(_: &Doc, ctx: &Context<Calls>) -> Logged {
    let effect = async {
        ctx.deps().add("effect");
        Ok(())
    };
    ctx.once("key", effect).await?;
    ctx.ask::<()>("key", ()).await?;
    let till = Till.with(ctx.deps().clone());
    log(ctx.call("key", till, Doc::default()).await?.log.concat())
}

graph! { Thrifty<Doc, Calls> { nodes { thrifty } START -> thrifty -> END; } }

async fn one_key_can_name_an_effect_a_question_and_a_call(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Thrifty.with(calls.clone()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    thread.resume().answer("key", ()).await.paused();
    let answered = thread.resume().answer("word", "hi").await;
    assert_eq!(answered.done().log, ["ahi"]);
    assert_eq!(["effect", "a", "charged"].map(|c| calls.count(c)), [1; 3]);
    Ok(())
}

async fn idempotency_keys_survive_a_resume_but_not_a_replay(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let key = || calls.all().pop().unwrap();
    let thread = Till.with(calls.clone()).thread(&store, "t")?;
    let thread = thread.pause_before(Till::charge);
    let before = thread.invoke(nothing()).await.paused().checkpoint.id;
    thread.edit(titled("edited")).await?;
    thread.resume().await.paused();
    let first = key();

    thread.edit(titled("edited again")).await?;
    thread.resume().answer("word", "hi").await.done();
    assert_eq!((key(), calls.count(&first)), (first, 2));

    thread.edit(nothing()).at(before).await?;
    thread.resume().await.paused();
    assert_eq!((calls.count(&key()), calls.count("charged")), (1, 2));

    let other = Till.with(calls.clone()).thread(&store, "other")?;
    other.invoke(nothing()).await.paused();
    assert_eq!(calls.count(&key()), 1);
    Ok(())
}

async fn an_answer_out_of_turn_says_what_is_wrong(store: AnyStore) -> Result<()> {
    let thread = Interview.thread(&store, "t")?;
    let with_input = thread.invoke(nothing()).answer("n", 1).await;
    refused(
        with_input,
        ErrorKind::WrongAnswer,
        "answers go with `resume`",
    );

    let asked = thread.invoke(nothing()).await.paused().questions;
    let twice = thread.resume().answer("n", 1).answer(&asked[0].id, 2).await;
    refused(twice, ErrorKind::WrongAnswer, "was given two answers");

    let first = thread.resume().answer("n", 7).transcript().await;
    assert!(
        first
            .to_string()
            .contains("is told n: 7\n    asks n#2: 1\n")
    );
    assert!(
        first
            .redact("n")
            .to_string()
            .contains("is told n: \"[redacted]\"")
    );
    while let Some(question) = thread.status().await?.questions.first() {
        _ = thread.resume().answer(&question.id, 1).await?;
    }
    let late = thread.resume().answer("n", 1).await;
    refused(late, ErrorKind::WrongAnswer, "has finished its turn");
    Ok(())
}

#[test]
fn a_runtime_that_could_not_renew_the_lease_runs_nothing() -> Result<()> {
    let (calls, store) = (Calls::default(), graph_runtime::store::MemoryStore::new());
    let thread = Line.with(calls.clone()).thread(&store, "t")?;
    let without_timers = tokio::runtime::Builder::new_current_thread().build()?;
    let result = without_timers.block_on(thread.invoke(nothing()));
    refused(result, ErrorKind::NeedsRuntime, "`enable_time`");
    assert!(calls.all().is_empty());
    Ok(())
}
