//! Temporal as it is deployed and operated: behind TLS and an API key, and paused by an operator.

use std::{env, fs, time::Duration};

use graph_runtime::{
    prelude::*,
    store::{MemoryStore, StoreError},
};
use graph_temporal::{Fleet, Worker};

use crate::crew::{Crew, Lab, cli};

pub fn graphs(worker: Worker, lab: &Lab) -> Worker {
    worker.graph(Launch.with(lab.clone()))
}

#[derive(State, Clone, Default, Debug)]
struct Rocket {
    launched: bool,
}

async fn fuel(_: &Rocket, ctx: &Context<Lab>) -> Result<()> {
    ctx.deps().note("fuelling");
    ctx.deps().until("full", 1).await;
    Ok(())
}

async fn launch(_: &Rocket, ctx: &Context<Lab>) -> Result<Update<Rocket>> {
    Ok(Rocket::update().launched(ctx.ask("go", "Launch?").await?))
}

graph! { Launch<Rocket, Lab> { nodes { fuel, launch } START -> fuel -> launch -> END; } }

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn an_https_address_is_verified_against_the_systems_authorities() -> Result<()> {
    let (url, authority) = (
        env::var("TEMPORAL_TLS_URL")?,
        env::var("GRAPH_POSTGRES_CA")?,
    );
    let untrusted = Fleet::connect(&url, "queue", MemoryStore::new()).await;
    let error = untrusted.unwrap_err().to_string();
    assert!(error.contains("UnknownIssuer"), "{error}");

    // The only worker connects over TLS, on a system that trusts the authority.
    let mut crew = Crew::empty().await?;
    crew.hire(
        "a",
        &[("TEMPORAL_URL", &url), ("SSL_CERT_FILE", &authority)],
    )?;
    crew.lab.note("full");
    let run = crew.run(Launch);
    let outcome = tokio::time::timeout(Duration::from_secs(120), run.invoke(Rocket::update()));
    assert!(outcome.await??.paused().is_some());
    Ok(())
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn the_api_key_and_the_namespace_go_with_each_call() -> Result<()> {
    let authority = fs::read(env::var("GRAPH_POSTGRES_CA")?)?;
    let builder = Fleet::builder(env::var("TEMPORAL_KEYED_URL")?).root_certificates(authority);
    for refused in [builder.clone(), builder.clone().api_key("wrong")] {
        let error = refused
            .connect("queue", MemoryStore::new())
            .await
            .unwrap_err();
        assert!(error.to_string().contains("401"), "{error}");
    }

    // A key that was read from a file ends with a newline.
    let builder = builder.api_key("the-key\n").namespace("second");
    assert!(!format!("{builder:?}").contains("the-key"));
    let fleet = builder.connect("unserved", MemoryStore::new()).await?;
    fleet
        .run(Launch, "keyed")?
        .invoke(Rocket::update())
        .start()
        .await?;
    cli(&["workflow", "describe", "-w", "keyed", "-n", "second"]).await?;
    Ok(())
}

#[tokio::test]
async fn settings_that_would_be_unsafe_or_ignored_are_refused() {
    let plain = Fleet::builder("http://127.0.0.1:1");
    for (builder, reason) in [
        (plain.clone().api_key("the-key"), "https"),
        (plain.root_certificates("PEM"), "https"),
        (
            Fleet::builder("https://127.0.0.1:1").api_key(" "),
            "API key",
        ),
        (
            Fleet::builder("https://127.0.0.1:1").api_key("the-key\nmore"),
            "API key",
        ),
    ] {
        let error = builder
            .connect("queue", MemoryStore::new())
            .await
            .unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
        assert!(!format!("{error:?}").contains("the-key"));
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_workflow_that_an_operator_has_paused_is_still_open() -> Result<()> {
    let mut crew = Crew::empty().await?;
    crew.hire("a", &[])?;
    let run = crew.run(Launch);
    let from_the_start = tokio::spawn(run.invoke(Rocket::update()).into_future());
    crew.lab.until("fuelling", 1).await;
    cli(&["workflow", "pause", "-w", run.id(), "--reason", "test"]).await?;

    assert_eq!(
        run.delete().await.unwrap_err().kind(),
        ErrorKind::Unfinished
    );
    let again = run.invoke(Rocket::update()).start().await;
    assert_eq!(again.unwrap_err().kind(), ErrorKind::Unfinished);
    for error in [
        run.status().await.unwrap_err(),
        run.resume().start().await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Busy, "{error}");
        assert!(error.to_string().contains("unpause"), "{error}");
    }

    let unpause = async {
        crew.lab.note("full");
        cli(&["workflow", "unpause", "-w", run.id(), "--reason", "test"]).await
    };
    let (outcome, unpaused) = tokio::join!(run.outcome(), unpause);
    unpaused?;
    assert_eq!(outcome?.paused().unwrap().questions[0].key, "go");
    assert!(from_the_start.await??.paused().is_some());
    assert!(
        run.resume()
            .answer("go", true)
            .await?
            .done()
            .unwrap()
            .launched
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn an_invalid_id_gives_the_same_kind_of_error_as_on_a_store() -> Result<()> {
    let crew = Crew::empty().await?;
    for id in ["", "a\0b", &"x".repeat(513)] {
        let error = crew.fleet.run(Launch, id).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidThreadId);
        assert!(matches!(error.find(), Some(StoreError::InvalidThreadId)));
    }
    Ok(())
}
