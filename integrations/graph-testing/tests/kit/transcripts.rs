//! Transcripts of stored threads, their redaction and their diagrams.

use std::time::Duration;

use graph_runtime::{
    Phase, Transcript,
    prelude::*,
    store::{Key, MemoryStore, Store, ThreadId},
};

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Trip {
    city: String,
    token: String,
    #[reduce(append)]
    notes: Vec<String>,
    #[reduce(add)]
    cost: u32,
    #[reduce(concat = ", ")]
    diary: String,
}

async fn plan(trip: &Trip) -> Result<(Update![Trip: diary], bool)> {
    Ok((
        Trip::update().diary(format!("to {}", trip.city)),
        trip.city.is_empty(),
    ))
}

async fn book(trip: &Trip, ctx: &Context, night: u32) -> Result<Update![Trip: notes, cost]> {
    match (&*trip.city, night, ctx.attempt()) {
        ("Atlantis", 1, _) => {
            Err(format!("no hotel takes {:?}; see /help?token=abc&x=1", trip.token).into())
        }
        ("Oslo", 0, 1) => Err("busy".into()),
        _ => Ok(Trip::update()
            .notes(vec![format!("night {night}")])
            .cost(40)),
    }
}

async fn fly(_: &Trip) -> Result<Update![Trip: notes, cost]> {
    Ok(Trip::update().notes(vec!["flight".into()]).cost(100))
}

async fn confirm(trip: &Trip, ctx: &Context) -> Result<Update![Trip: notes]> {
    if trip.city == "Rome" {
        let _pin: String = ctx.ask("pin", format!("Pay {}?", trip.cost)).await?;
    }
    Ok(Trip::update().notes(vec!["paid".into()]))
}

graph! { Payment<Trip> { nodes { confirm } START -> confirm -> END; } }

graph! {
    Travel<Trip> {
        nodes { plan, #[retry(2)] book, fly, payment = Payment }
        START -> plan;
        plan(is_home) -> if is_home { END } else { [fly, for night in 0..2 => book(night)] };
        [book, fly] -> payment -> END;
    }
}

type Stored = Transcript<Outcome<Trip>>;

fn thread() -> graph_runtime::Thread<Trip> {
    Travel.thread(&MemoryStore::new(), "t").unwrap()
}

fn to(city: &str) -> Update<Trip> {
    Trip::update().city(city.into())
}

async fn stored_after(input: Update<Trip>) -> Stored {
    let thread = thread();
    _ = thread.invoke(input).await;
    thread.transcript().await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_stored_turn_reads_as_its_live_run_did() -> Result<()> {
    for city in ["", "Paris", "Oslo", "Rome", "Atlantis"] {
        let thread = thread();
        let live = thread.invoke(to(city)).transcript().await;
        let stored = thread.transcript().await?;
        assert_eq!(stored.mermaid(), live.mermaid());
        // Only the thread knows what the tasks of an unfinished step have written.
        let is_write = |line: &&str| {
            city == "Atlantis" && (line.contains(" append ") || line.contains(" add "))
        };
        let text = stored.to_string();
        let lines = text
            .lines()
            .filter(|line| !is_write(line))
            .map(|line| format!("{line}\n"));
        assert_eq!(
            lines.collect::<String>(),
            format!("turn 1\n  city = {city:?}\n{live}")
        );
        match (stored.into_result(), live.into_result()) {
            (Ok(stored), Ok(live)) => assert_eq!(stored.done(), live.done()),
            (stored, live) => assert_eq!(
                stored.unwrap_err().to_string(),
                live.unwrap_err().to_string()
            ),
        }
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_thread_tells_its_turns_answers_failures_and_edits() -> Result<()> {
    let thread = thread();
    thread.invoke(to("Rome")).await?.paused().unwrap();
    thread.resume().answer("pin", "1234").await?.done().unwrap();
    thread.invoke(to("Atlantis")).await.unwrap_err();
    thread.edit(to("Rome")).await?;
    thread.resume().await?.paused().unwrap();
    thread.restart(to("")).await?.done().unwrap();
    thread
        .edit(Trip::update())
        .as_node(Travel::plan)
        .returning(true)
        .await?;
    thread.close().await?;
    let transcript = thread.transcript().await?;
    insta::assert_snapshot!(transcript);
    let json = serde_json::to_value(transcript.redact("pin"))?;
    let confirm =
        &json["turns"][0]["run"]["steps"][2]["tasks"][0]["subgraphs"][""]["steps"][0]["tasks"][0];
    assert_eq!(
        confirm["exchanges"],
        serde_json::json!([{ "key": "pin", "question": "Pay 180?", "answer": "[redacted]" }])
    );
    Ok(())
}

#[tokio::test]
async fn only_the_current_branch_is_told_and_only_what_is_not_pruned() -> Result<()> {
    let thread = thread();
    thread.invoke(to("Paris")).await?.done().unwrap();
    thread
        .edit(to(""))
        .at(graph_runtime::CheckpointId(1))
        .await?;
    thread.resume().await?.done().unwrap();
    insta::assert_snapshot!(thread.transcript().await?);
    thread.prune(2).await?;
    insta::assert_snapshot!(thread.transcript().await?);
    thread.delete().await?;
    assert_eq!(
        thread.transcript().await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
    Ok(())
}

#[tokio::test]
async fn answers_can_be_left_out_of_the_store() -> Result<()> {
    let store = MemoryStore::new();
    let thread = Travel.thread(&store, "t")?.forget_answers();
    thread.invoke(to("Rome")).await?.paused().unwrap();
    thread
        .resume()
        .answer("pin", "open sesame")
        .await?
        .done()
        .unwrap();
    let text = Travel.thread(&store, "t")?.transcript().await?.to_string();
    assert!(
        text.contains("asks pin: \"Pay 180?\"\n") && text.contains("is told pin: (not kept)\n"),
        "{text}"
    );
    assert!(!holds(&store, "sesame").await?);
    Ok(())
}

async fn holds(store: &MemoryStore, text: &str) -> Result<bool> {
    let records = store
        .read(&ThreadId::new("t")?, Key::MIN..=Key::MAX, usize::MAX)
        .await?;
    Ok((records.iter()).any(|record| String::from_utf8_lossy(&record.bytes).contains(text)))
}

/// Asks twice under one key, and then as a tool would. It fails unless it is in Rome.
async fn unlock(trip: &Trip, ctx: &Context) -> Result<()> {
    for _ in 0..2 {
        let _pin: String = ctx.ask("pin", ()).await?;
    }
    let _pin: String = ctx.ask_within("call_x7", "pin", ()).await?;
    (trip.city == "Rome")
        .then_some(())
        .ok_or("it is locked".into())
}

graph! { Safe<Trip> { nodes { unlock } START -> unlock -> END; } }

async fn give_pins(thread: &graph_runtime::Thread<Trip>, keys: &[&str]) {
    for key in keys {
        _ = thread.resume().answer(key, "sesame").await;
    }
}

#[tokio::test]
async fn answers_are_also_left_out_of_a_step_that_is_edited_or_left_unfinished() -> Result<()> {
    for ending in ["edit", "reroute", "restart", "close"] {
        let store = MemoryStore::new();
        let thread = Safe.thread(&store, "t")?.forget_answers();
        thread.invoke(to("Oslo")).await?.paused().unwrap();
        give_pins(&thread, &["pin"]).await;
        assert!(holds(&store, "sesame").await?);
        match ending {
            "edit" => {
                thread.edit(to("Rome")).await?;
                give_pins(&thread, &["pin#2", "call_x7.pin"]).await;
                assert_eq!(thread.status().await?.phase, Phase::Done);
            }
            "reroute" => _ = thread.edit(to("Rome")).reroute().await?,
            "restart" => _ = thread.restart(to("Rome")).await?,
            _ => thread.close().await?,
        }
        assert!(!holds(&store, "sesame").await?, "{ending}");
    }
    Ok(())
}

#[tokio::test]
async fn a_repair_leaves_the_incident_in_the_transcript_and_its_keys_can_be_redacted() -> Result<()>
{
    let thread = Safe.thread(&MemoryStore::new(), "t")?;
    thread.invoke(to("Oslo")).await?.paused().unwrap();
    give_pins(&thread, &["pin", "pin#2", "call_x7.pin"]).await;
    thread.edit(to("Rome")).as_node(Safe::unlock).await?;
    let transcript = thread.transcript().await?.redact("pin");
    insta::assert_snapshot!(transcript.redact_with(|text| text.replace("call_x7", "ID")));
    Ok(())
}

async fn charge(_: &Trip, _: &Context, item: u32) -> Result<Update![Trip: cost]> {
    if item == 0 {
        tokio::time::sleep(Duration::from_secs(1)).await;
        return Err("declined".into());
    }
    Ok(Trip::update().cost(item))
}

graph! { Charges<Trip> { nodes { charge } START -> for item in 0..3 => charge(item); charge -> END; } }

#[tokio::test(start_paused = true)]
async fn items_that_finished_beside_one_that_failed_are_told() -> Result<()> {
    let thread = Charges.thread(&MemoryStore::new(), "t")?;
    thread.invoke(Trip::update()).await.unwrap_err();
    let text = thread.transcript().await?.to_string();
    assert!(text.contains("charge[2](2)\n    cost add 2\n"), "{text}");
    Ok(())
}

async fn scribble(trip: &Trip) -> Result<Update<Trip>> {
    Ok(Trip::update()
        .city(trip.cost.to_string().repeat(4 << 20))
        .cost(1))
}

graph! { Bulky<Trip> { nodes { scribble } START -> scribble -> if state.cost < 30 { scribble } else { END }; } }
graph! { AroundBulky<Trip> { nodes { Bulky } START -> Bulky -> END; } }

#[tokio::test]
async fn the_notes_of_a_subgraph_stop_growing_at_the_limit() -> Result<()> {
    let store = MemoryStore::new();
    let thread = AroundBulky.thread(&store, "t")?;
    thread
        .invoke(Trip::update())
        .step_limit(29)
        .await
        .unwrap_err();
    let records = store
        .read(thread.id(), Key::MIN..=Key::MAX, usize::MAX)
        .await?;
    let notes = records.iter().filter(|record| record.bytes.len() > 4 << 20);
    assert!(notes.count() < 20);
    Ok(())
}

async fn say(trip: &Trip, ctx: &Context) -> Result<Update<Trip>> {
    let update = Trip::update().city(format!("{:300}", trip.notes.len()));
    Ok(update.notes(vec![ctx.step().to_string()]).diary("é".into()))
}

graph! { Long<Trip> { nodes { say } START -> say -> if state.notes.len() < 600 { say } else { END }; } }
graph! { Around<Trip> { nodes { Long } START -> Long -> END; } }

#[tokio::test]
async fn writes_outlast_snapshots_and_pages() -> Result<()> {
    for graph in [Long.boxed(), Around.boxed()] {
        let thread = graph.thread(&MemoryStore::new(), "t")?;
        let live = thread.invoke(Trip::update()).transcript().await;
        assert!(thread.transcript().await?.to_string() == format!("turn 1\n{live}"));
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn redaction_reaches_errors() {
    let trip = Trip {
        city: "Atlantis".into(),
        token: "s3\"cret".into(),
        ..Trip::default()
    };
    let live = Travel
        .transcript(trip.clone())
        .await
        .redact("token")
        .to_string();
    let thread = thread();
    thread
        .invoke(to("Atlantis").token(trip.token))
        .await
        .unwrap_err();
    let resumed = thread
        .resume()
        .transcript()
        .await
        .redact("token")
        .to_string();
    let stored = thread
        .transcript()
        .await
        .unwrap()
        .redact("token")
        .to_string();
    for text in [live, resumed, stored] {
        assert!(
            text.ends_with("no hotel takes \"[redacted]\"; see /help?token=[redacted]&x=1\n"),
            "{text}"
        );
        assert!(!text.contains("cret") && !text.contains("abc"), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_function_rewrites_texts_numbers_and_errors() {
    let rewrite = |text: &str| {
        text.replace("Oslo", "CITY")
            .replace("100", "N")
            .replace("busy", "WHY")
    };
    let text = stored_after(to("Oslo"))
        .await
        .redact_with(rewrite)
        .to_string();
    for line in [
        "city = \"CITY\"",
        "diary concat \"to CITY\"",
        "cost add \"N\"",
        "cost add 40",
        "`book[0]`: WHY",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
}

/// `.ci/checks/mermaid.sh` draws these snapshots.
#[tokio::test(start_paused = true)]
async fn diagrams_show_the_path_and_where_it_stopped() {
    let (paused, failed) = (
        stored_after(to("Rome")).await,
        stored_after(to("Atlantis")).await,
    );
    insta::assert_snapshot!("paused_mmd", paused.mermaid());
    insta::assert_snapshot!(
        "coverage_mmd",
        Travel.topology().coverage_mermaid([&paused, &failed])
    );

    let untaken = |graph: graph_runtime::Topology| {
        Vec::from_iter(
            graph
                .untaken([&paused, &failed])
                .iter()
                .map(ToString::to_string),
        )
    };
    assert_eq!(
        untaken(Travel.topology()),
        ["plan -> END (is_home)", "payment -> END"]
    );
    assert_eq!(untaken(Payment.topology()), ["confirm -> END"]);
}

#[tokio::test]
async fn a_breakpoint_is_marked_on_the_node_that_is_next() -> Result<()> {
    let thread = thread().pause_before(Payment::confirm);
    let live = thread.invoke(to("Paris")).transcript().await.mermaid();
    assert!(live.contains("[\"confirm (paused)\"]"), "{live}");
    assert_eq!(thread.transcript().await?.mermaid(), live);
    Ok(())
}
