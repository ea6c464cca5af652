//! An answer holds for one place in a task, and for the value that was shown there.

use graph_runtime::{Question, Thread};
use serde::ser::SerializeMap;

use crate::support::*;

on_every_store! {
    a_skipped_once_does_not_pass_its_answers_on,
    effects_side_by_side_keep_their_own_answers,
    a_key_within_a_skipped_once_stays_taken,
    a_changed_question_is_asked_anew,
    a_stored_answer_lapses_when_its_question_changes,
    the_order_of_a_map_is_no_change,
    an_edit_hides_the_old_question,
    an_answer_by_key_follows_an_edit_only,
    an_edit_that_changes_nothing_keeps_the_question,
    an_id_is_never_given_to_another_value,
    a_fallback_may_ask_under_its_nodes_key,
    a_subgraph_that_starts_afresh_asks_under_a_new_id,
    a_scoped_question_is_answered_by_either_key,
}

fn only(mut status: Status<Doc>) -> Question {
    assert_eq!(status.questions.len(), 1, "{status:?}");
    status.questions.remove(0)
}

fn text(question: &Question) -> String {
    question.value.parse().unwrap()
}

async fn approve(ctx: &Context<Calls>, item: &str) -> Result<()> {
    let effect = async {
        if ctx.ask("approve", "Pay?").await? {
            ctx.deps().add(item);
        }
        Ok(())
    };
    ctx.once(item, effect).await
}

/// Every question has the same key and the same text, so only its place tells it apart.
async fn one_by_one(_: &Doc, ctx: &Context<Calls>) -> Logged {
    for item in ["a", "b", "c"] {
        approve(ctx, item).await?;
    }
    log(ctx.ask::<bool>("approve", "Pay?").await?.to_string())
}

graph! { OneByOne<Doc, Calls> { nodes { one_by_one } START -> one_by_one -> END; } }

async fn a_skipped_once_does_not_pass_its_answers_on(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = OneByOne.with(calls.clone()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    for (key, answer) in [("approve", true), ("approve#2", false), ("approve#3", true)] {
        assert_eq!(only(thread.resume().await.paused()).key, key);
        thread.resume().answer(key, answer).await.paused();
    }
    let last = thread.resume().answer("approve#4", false);
    assert_eq!(last.await.done().log, ["false"]);
    assert_eq!(calls.all(), ["a", "c"]);
    Ok(())
}

async fn together(_: &Doc, ctx: &Context<Calls>) -> Result<()> {
    let (a, b, c) = tokio::join!(biased; approve(ctx, "a"), approve(ctx, "b"), approve(ctx, "c"));
    a.and(b).and(c)
}

graph! { Together<Doc, Calls> { nodes { together } START -> together -> END; } }

async fn effects_side_by_side_keep_their_own_answers(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = Together.with(calls.clone()).thread(&store, "t")?;
    let asked = thread.invoke(nothing()).await.paused().questions;
    thread.resume().answer(&asked[0].id, true).await.paused();
    let left = only(thread.resume().answer(&asked[2].id, true).await.paused());
    assert_eq!(left.id, asked[1].id);
    thread.resume().answer(&left.id, false).await.done();
    assert_eq!(calls.all(), ["a", "c"]);
    Ok(())
}

graph! { Inquiry<Doc, Calls> { nodes { inquire } START -> inquire -> END; } }

async fn same_call_twice(_: &Doc, ctx: &Context<Calls>) -> Result<()> {
    for item in ["a", "b"] {
        let review = async {
            ctx.call("review", Inquiry.with(Calls::default()), Doc::default())
                .await?;
            ctx.deps().add(item);
            Ok(())
        };
        ctx.once(item, async { ctx.once(&item.repeat(2), review).await })
            .await?;
    }
    Ok(())
}

graph! { SameCall<Doc, Calls> { nodes { same_call_twice } START -> same_call_twice -> END; } }

async fn a_key_within_a_skipped_once_stays_taken(store: AnyStore) -> Result<()> {
    let calls = Calls::default();
    let thread = SameCall.with(calls.clone()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    let answered = thread.resume().answer("word", "yes").await;
    refused(answered, ErrorKind::DuplicateKey, "\"review\"");
    refused(thread.resume().await, ErrorKind::DuplicateKey, "\"review\"");
    assert_eq!(calls.all(), ["a"]);
    Ok(())
}

/// The price is the title, followed by what has been added to the deps from outside.
async fn settle(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    let price = format!("{}{}", doc.title, ctx.deps().all().concat());
    let approved: bool = ctx.ask("approve", format!("Pay {price}?")).await?;
    if doc.count > 0 {
        ctx.ask::<()>("confirm", "Sure?").await?;
    }
    log(format!("{price} {approved}"))
}

graph! { Settle<Doc, Calls> { nodes { settle } START -> settle -> END; } }

async fn asking_for_10(store: &AnyStore, id: &str) -> Result<(Thread<Doc>, Calls, Question)> {
    let price = Calls::default();
    let thread = Settle.with(price.clone()).thread(store, id)?;
    let question = only(thread.invoke(titled("10")).await.paused());
    assert_eq!((&*text(&question), &question.replaces), ("Pay 10?", &None));
    Ok((thread, price, question))
}

async fn a_changed_question_is_asked_anew(store: AnyStore) -> Result<()> {
    for (id, name) in [("by id", "1:settle/approve"), ("by key", "approve")] {
        let (thread, price, old) = asking_for_10(&store, id).await?;
        price.add(0);
        let new = only(thread.resume().answer(name, true).await.paused());
        assert_eq!((&*text(&new), &*new.key), ("Pay 100?", "approve"));
        assert_eq!(new.replaces.as_ref(), Some(&old.id));
        let again = thread.resume().answer(&old.id, true).await;
        refused(again, ErrorKind::WrongAnswer, "not an open question");

        assert_eq!(only(thread.resume().await.paused()).id, new.id);
        let answered = thread.resume().answer(&new.id, false);
        assert_eq!(answered.await.done().log, ["100 false"]);
    }
    Ok(())
}

async fn a_stored_answer_lapses_when_its_question_changes(store: AnyStore) -> Result<()> {
    let price = Calls::default();
    let thread = Settle.with(price.clone()).thread(&store, "t")?;
    thread.invoke(titled("10").count(1)).await.paused();
    thread.resume().answer("approve", true).await.paused();
    price.add(0);
    let new = only(thread.resume().answer("confirm", ()).await.paused());
    assert_eq!(text(&new), "Pay 100?");
    thread.resume().answer(&new.id, false).await.paused();
    let confirmed = thread.resume().answer("confirm", ());
    assert_eq!(confirmed.await.done().log, ["100 false"]);
    Ok(())
}

/// A map that keeps the order it is given.
struct Ordered([(&'static str, u8); 2]);

impl Serialize for Ordered {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(Some(2))?;
        for (key, value) in &self.0 {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

async fn shuffled(_: &Doc, ctx: &Context<Calls>) -> Logged {
    ctx.deps().add("ran");
    let mut entries = [("tea", 1), ("cake", 2)];
    entries.rotate_left(ctx.deps().count("ran") % 2);
    log(ctx.ask::<String>("order", [Ordered(entries)]).await?)
}

graph! { Shuffled<Doc, Calls> { nodes { shuffled } START -> shuffled -> END; } }

async fn the_order_of_a_map_is_no_change(store: AnyStore) -> Result<()> {
    let thread = Shuffled.with(Calls::default()).thread(&store, "t")?;
    let question = only(thread.invoke(nothing()).await.paused());
    let answered = thread.resume().answer(&question.id, "fine");
    assert_eq!(answered.await.done().log, ["fine"]);
    Ok(())
}

async fn an_edit_hides_the_old_question(store: AnyStore) -> Result<()> {
    let (thread, _, old) = asking_for_10(&store, "changed").await?;
    thread.edit(titled("900")).await?;
    let status = thread.status().await?;
    assert_eq!((status.phase, status.questions.len()), (Phase::Paused, 0));
    assert_eq!(status.outdated[0].id, old.id);
    let new = only(thread.resume().answer(&old.id, true).await.paused());
    assert_eq!((&*text(&new), new.replaces), ("Pay 900?", Some(old.id)));

    let (thread, _, old) = asking_for_10(&store, "same").await?;
    thread.edit(log("a note")?.widen()).await?;
    let answered = thread.resume().answer(&old.id, true);
    assert_eq!(answered.await.done().log, ["a note", "10 true"]);
    Ok(())
}

async fn an_answer_by_key_follows_an_edit_only(store: AnyStore) -> Result<()> {
    let (thread, ..) = asking_for_10(&store, "at once").await?;
    thread.edit(titled("900")).await?;
    let answered = thread.resume().answer("approve", true);
    assert_eq!(answered.await.done().log, ["900 true"]);

    let (thread, price, _) = asking_for_10(&store, "shown again").await?;
    thread.edit(titled("900")).await?;
    thread.resume().await.paused();
    price.add(0);
    let new = only(thread.resume().answer("approve", true).await.paused());
    assert_eq!(text(&new), "Pay 9000?");
    Ok(())
}

async fn an_edit_that_changes_nothing_keeps_the_question(store: AnyStore) -> Result<()> {
    let (thread, _, old) = asking_for_10(&store, "t").await?;
    thread.edit(nothing()).await?;
    assert_eq!(only(thread.status().await?).id, old.id);
    Ok(())
}

async fn an_id_is_never_given_to_another_value(store: AnyStore) -> Result<()> {
    for way in ["restart", "reroute", "fork"] {
        let (thread, _, old) = asking_for_10(&store, way).await?;
        let mut ids = vec![old.id];
        for price in ["900", "901"] {
            let run = match way {
                "restart" => thread.restart(titled(price)),
                "reroute" => thread
                    .edit(titled(price))
                    .reroute()
                    .await
                    .map(|_| thread.resume())?,
                _ => {
                    thread.resume().answer("approve", true).await.done();
                    thread.edit(titled(price)).at(CheckpointId(1)).await?;
                    thread.resume()
                }
            };
            let new = only(run.await.paused());
            for stale in &ids {
                let late = thread.resume().answer(stale, true).await;
                refused(late, ErrorKind::WrongAnswer, "not an open question");
            }
            ids.push(new.id);
        }
    }
    Ok(())
}

async fn doomed(_: &Doc, ctx: &Context<Calls>) -> Logged {
    ctx.ask::<bool>("approve", "Pay?").await?;
    Err("declined".into())
}

async fn apologise(_: &Doc, ctx: &Context<Calls>, _: RunError) -> Logged {
    log(ctx.ask::<bool>("approve", "Apologise?").await?.to_string())
}

graph! { Doomed<Doc, Calls> { nodes { #[on_error(apologise)] doomed } START -> doomed -> END; } }

async fn a_fallback_may_ask_under_its_nodes_key(store: AnyStore) -> Result<()> {
    let thread = Doomed.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    let second = only(thread.resume().answer("approve", true).await.paused());
    assert_eq!(text(&second), "Apologise?");
    let answered = thread.resume().answer(&second.id, false);
    assert_eq!(answered.await.done().log, ["false"]);
    Ok(())
}

async fn draft(_: &Doc, ctx: &Context<Calls>) -> Result<Update<Doc>> {
    ctx.deps().add("draft");
    Ok(titled(&ctx.deps().count("draft").to_string()))
}

async fn send(doc: &Doc) -> Result<()> {
    if doc.title == "1" {
        Err("bounced".into())
    } else {
        Ok(())
    }
}

graph! { Mail<Doc, Calls> { nodes { draft, inquire, send } START -> draft -> inquire -> send -> END; } }

graph! {
    Office<Doc, Calls> {
        nodes { #[retry(2, backoff = 1ms)] mail = Mail.with(deps.clone()) }
        START -> mail -> END;
    }
}

async fn a_subgraph_that_starts_afresh_asks_under_a_new_id(store: AnyStore) -> Result<()> {
    let thread = Office.with(Calls::default()).thread(&store, "t")?;
    let first = only(thread.invoke(nothing()).await.paused());
    let second = only(thread.resume().answer(&first.id, " yes").await.paused());
    assert_eq!([text(&first), text(&second)], ["1", "2"]);
    let again = thread.resume().answer(&first.id, " yes").await;
    refused(again, ErrorKind::WrongAnswer, "not an open question");
    let answered = thread.resume().answer(&second.id, " no");
    assert_eq!(answered.await.done().log, ["2 no"]);
    Ok(())
}

async fn scoped(_: &Doc, ctx: &Context<Calls>) -> Logged {
    let ask = |scope| ctx.ask_within::<u8>(scope, "n", ());
    let (a, b, plain) = tokio::join!(ask("a"), ask("b"), ctx.ask::<u8>("plain.n", ()));
    log(format!("{} {} {}", a?, b?, plain?))
}

graph! { Scoped<Doc, Calls> { nodes { scoped } START -> scoped -> END; } }

async fn a_scoped_question_is_answered_by_either_key(store: AnyStore) -> Result<()> {
    let thread = Scoped.with(Calls::default()).thread(&store, "t")?;
    thread.invoke(nothing()).await.paused();
    let ambiguous = thread.resume().answer("n", 0).await;
    refused(ambiguous, ErrorKind::WrongAnswer, "answer by id");
    thread.resume().answer("a.n", 1).await.paused();
    thread.resume().answer("n", 2).await.paused();
    let unscoped = thread.resume().answer("n", 0).await;
    refused(unscoped, ErrorKind::WrongAnswer, "not an open question");
    assert_eq!(
        thread.resume().answer("plain.n", 3).await.done().log,
        ["1 2 3"]
    );
    Ok(())
}
