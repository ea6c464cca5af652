//! Questions and breakpoints, in graphs and subgraphs.

use std::time::Duration;

use graph_runtime::{Phase, prelude::*};
use graph_temporal::{Status, Worker};

use crate::crew::{Crew, Lab, cli, histories};

pub fn graphs(worker: Worker, lab: &Lab) -> Worker {
    worker
        .graph(Publish.with(lab.clone()))
        .graph(Poll.with(lab.clone()))
}

#[derive(State, Clone, Default, Debug)]
struct Post {
    #[reduce(append)]
    log: Vec<String>,
}

async fn mark(_: &Post, ctx: &Context<Lab>) -> Result<Update![Post: log]> {
    let name = ctx.id().node().name();
    ctx.deps().note(name);
    Ok(Post::update().log(vec![name.into()]))
}

async fn approve(_: &Post, ctx: &Context<Lab>) -> Result<Update![Post: log]> {
    let mail = async {
        ctx.deps().note("mail");
        Ok(())
    };
    ctx.once("mail", mail).await?;
    let stars: u8 = ctx.ask("stars", "How good?").await?;
    let remark: String = ctx.ask("remark", "Why?").await?;
    Ok(Post::update().log(vec![format!("{stars}: {}", remark.len())]))
}

graph! {
    Review<Post, Lab> {
        nodes { read = mark, approve }
        START -> read -> approve -> END;
    }
}

graph! {
    Publish<Post, Lab> {
        nodes { draft = mark, review = Review.with(deps.clone()), send = mark }
        START -> draft -> review -> send -> END;
    }
}

fn keys(status: &Status<Post>) -> Vec<&str> {
    status
        .questions
        .iter()
        .map(|question| &*question.key)
        .collect()
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn a_pause_in_a_subgraph_outlives_every_worker() -> Result<()> {
    let mut crew = Crew::of_two().await?;
    let run = crew.run(Publish).heartbeat_timeout(Duration::from_secs(15));
    let status = run.invoke(Post::update()).await?.paused().unwrap();
    let question = &status.questions[0];
    assert_eq!(
        (&*question.path.to_string(), &*question.node),
        ("review", "approve")
    );
    assert_eq!(question.value.parse::<String>()?, "How good?");

    crew.kill("a").await?;
    crew.kill("b").await?;
    crew.hire("c", &[])?;
    crew.hire("d", &[])?;

    let run = crew.run(Publish);
    let status = run.status().await?;
    assert_eq!(
        (status.phase, status.step, keys(&status)),
        (Phase::Paused, 1, vec!["stars"])
    );
    assert_eq!(
        (status.state.log, status.next),
        (vec!["draft".into()], vec!["review".into()])
    );
    let status = run
        .resume()
        .answer(&question.id, 5)
        .await?
        .paused()
        .unwrap();
    assert_eq!(keys(&status), ["remark"]);
    assert_eq!(keys(&run.resume().await?.paused().unwrap()), ["remark"]);

    let post = run
        .resume()
        .answer("remark", "x".repeat(3_000_000))
        .await?
        .done()
        .unwrap();
    assert_eq!(post.log, ["draft", "read", "5: 3000000", "send"]);
    for event in ["draft", "read", "mail", "send"] {
        assert_eq!(crew.lab.count(event), 1, "{event}");
    }
    assert_eq!(crew.stored().await?, 0);
    graph_temporal::replay(histories(run.id()).await?.remove(0).into()).await?;
    Ok(())
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn breakpoints_hold_at_any_depth() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew
        .run(Publish)
        .pause_after(Publish::draft)
        .pause_before(Review::approve);
    let run = run.pause_before(Publish::send).pause_after(Publish::send);

    let status = run.invoke(Post::update()).await?.paused().unwrap();
    assert_eq!(
        (status.next, crew.lab.count("read")),
        (vec!["review".into()], 0)
    );
    let status = run.resume().await?.paused().unwrap();
    assert_eq!(
        (
            keys(&status).len(),
            crew.lab.count("read"),
            crew.lab.count("mail")
        ),
        (0, 1, 0)
    );
    assert_eq!(keys(&run.resume().await?.paused().unwrap()), ["stars"]);
    assert_eq!(
        keys(&run.resume().answer("stars", 1).await?.paused().unwrap()),
        ["remark"]
    );
    let status = run.resume().answer("remark", "").await?.paused().unwrap();
    assert_eq!(status.next, ["send"]);
    assert_eq!(
        run.resume().await?.done().unwrap().log,
        ["draft", "read", "1: 0", "send"]
    );
    Ok(())
}

async fn vote(_: &Post, ctx: &Context<Lab>, voter: u8) -> Result<Update![Post: log]> {
    ctx.deps().note(&format!("voter {voter}"));
    let choice: String = ctx.ask("vote", voter).await?;
    Ok(Post::update().log(vec![format!("{voter} {choice}")]))
}

graph! {
    Poll<Post, Lab> {
        nodes { vote }
        START -> for voter in 0..3 => vote(voter);
        vote -> END;
    }
}

#[tokio::test]
#[ignore = "needs the servers of test.sh"]
async fn each_answer_reaches_its_asker_and_wrong_ones_change_nothing() -> Result<()> {
    let crew = Crew::of_two().await?;
    let run = crew.run(Poll);
    let status = run.invoke(Post::update()).await?.paused().unwrap();
    let ids: Vec<_> = status
        .questions
        .iter()
        .map(|question| &*question.id)
        .collect();
    assert_eq!(ids.len(), 3);

    for (question, answer) in [("nobody", 0), ("vote", 0), (ids[0], 7)] {
        let error = run.resume().answer(question, answer).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WrongAnswer, "{error}");
        assert_eq!(run.status().await?.questions.len(), 3);
    }
    let status = run.resume().answer(ids[1], "no").await?.paused().unwrap();
    assert_eq!((status.questions.len(), crew.lab.count("voter 2")), (2, 1));

    // Any Temporal client can ask for the status, and answer in JSON.
    let status = cli(&["workflow", "query", "-w", run.id(), "--name", "status"]).await?;
    assert!(String::from_utf8(status)?.contains(ids[2]));
    let update = async |id: &str| {
        let answers = serde_json::json!([{ "id": id, "value": "yes" }]).to_string();
        cli(&[
            "workflow",
            "update",
            "execute",
            "-w",
            run.id(),
            "--name",
            "resume",
            "-i",
            &answers,
        ])
        .await
    };
    let refused = update(ids[1]).await.unwrap_err().to_string();
    assert!(refused.contains("is not an open question"), "{refused}");
    update(ids[2]).await?;
    assert_eq!(run.outcome().await?.paused().unwrap().questions.len(), 1);

    if let Some(file) = std::env::var_os("GRAPH_RECORD_HISTORY") {
        let history = histories(run.id()).await?.remove(0);
        std::fs::write(file, serde_json::to_vec(&history)?)?;
    }

    run.cancel().await?;
    while run.outcome().await.is_ok() {}
    let post = run.resume().answer("vote", "maybe").await?.done().unwrap();
    assert_eq!(post.log, ["0 maybe", "1 no", "2 yes"]);
    Ok(())
}
