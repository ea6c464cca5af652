//! Transcripts of stored threads, their redaction and their diagrams.

use graph_runtime::{Transcript, prelude::*, store::MemoryStore};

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
    use graph_runtime::store::{Key, Store};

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
    let records = store
        .read(thread.id(), Key::MIN..=Key::MAX, usize::MAX)
        .await?;
    assert!(
        !records
            .iter()
            .any(|record| String::from_utf8_lossy(&record.bytes).contains("sesame"))
    );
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
