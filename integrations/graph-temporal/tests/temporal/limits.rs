//! Temporal's limits are not the user's, and histories replay.

use graph_runtime::prelude::*;
use graph_temporal::{Worker, replay};

use crate::crew::{Crew, Lab, histories};

pub fn graphs(worker: Worker, lab: &Lab) -> Worker {
    worker
        .graph(Heavy)
        .graph(Wide.with(lab.clone()))
        .graph(Long)
        .graph(Survey)
}

#[derive(State, Clone, Default)]
struct Load {
    text: String,
    #[reduce(append)]
    parts: Vec<String>,
    #[reduce(add)]
    count: u32,
}

async fn shout(load: &Load) -> Result<Update<Load>> {
    Ok(Load::update().text(load.text.to_ascii_uppercase()))
}

async fn quote(load: &Load, _: &Context, half: String) -> Result<Update![Load: parts]> {
    Ok(Load::update().parts(vec![format!("{} of {}", half.len(), load.text.len())]))
}

graph! {
    Heavy<Load> {
        nodes { shout, quote }
        START -> shout -> for end in [2_500_000, 3] => quote(state.text[..end].to_owned());
        quote -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn five_megabytes_of_state_travel_by_reference() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Heavy);
    let load = run
        .invoke(Load::update().text("abcde".repeat(1_000_000)))
        .await?
        .done()
        .unwrap();
    assert!(load.text == "ABCDE".repeat(1_000_000));
    assert_eq!(load.parts, ["2500000 of 5000000", "3 of 5000000"]);
    assert!(serde_json::to_vec(&histories(run.id()).await?)?.len() < 200_000);

    assert_eq!(crew.stored().await?, 1, "only the last state is kept");
    run.delete().await?;
    assert_eq!(crew.stored().await?, 0);
    Ok(())
}

async fn expand(_: &Load, ctx: &Context<Lab>, item: u32) -> Result<Update![Load: parts]> {
    ctx.deps().note("expand");
    Ok(Load::update().parts(vec![format!("{item:1000}")]))
}

graph! {
    Wide<Load, Lab> {
        nodes { expand }
        START -> for item in 0..3000 => expand(item);
        expand -> END;
    }
}

/// More tasks than Temporal lets wait at once, with more results than fit a payload.
#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_fan_out_of_three_thousand_finishes() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Wide);
    let load = run.invoke(Load::update()).await?.done().unwrap();
    assert!(
        load.parts
            .into_iter()
            .eq((0..3000).map(|item| format!("{item:1000}")))
    );
    assert_eq!(
        (crew.lab.count("expand"), crew.workers_at("expand").len()),
        (3000, 2)
    );
    assert_eq!(crew.stored().await?, 1);

    let histories = histories(run.id()).await?;
    assert!(histories.len() > 1, "it continues as new within the step");
    replay(histories[1].clone().into()).await?;
    Ok(())
}

async fn tick(_: &Load) -> Result<Update<Load>> {
    Ok(Load::update().count(1))
}

graph! {
    Long<Load> {
        nodes { tick }
        START -> tick -> if state.count < 250 { tick } else { END };
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_long_loop_continues_as_new_and_its_histories_replay() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Long);
    assert_eq!(run.invoke(Load::update()).await?.done().unwrap().count, 250);
    assert_eq!(run.status().await?.step, 250);
    let histories = histories(run.id()).await?;
    assert!(histories.len() >= 3, "{} executions", histories.len());
    for history in histories {
        replay(history.into()).await?;
    }
    Ok(())
}

async fn ask(_: &Load, ctx: &Context, item: u32) -> Result<Update![Load: count]> {
    Ok(Load::update().count(ctx.ask("number", item).await?))
}

graph! { Panel<Load> { nodes { ask } START -> for item in 0..1200 => ask(item); ask -> END; } }

graph! { Survey<Load> { nodes { panel = Panel } START -> panel -> END; } }

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn many_questions_come_in_batches() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Survey);
    let mut outcome = run.invoke(Load::update()).await?;
    for batch in [1000, 200] {
        let questions = outcome.paused().unwrap().questions;
        assert_eq!(questions.len(), batch);
        let answer = |turn: graph_temporal::Turn<Load>, question: &graph_runtime::Question| {
            turn.answer(&question.id, &question.value)
        };
        outcome = questions.iter().fold(run.resume(), answer).await?;
    }
    assert_eq!(outcome.done().unwrap().count, (0..1200).sum::<u32>());
    Ok(())
}
