//! Stubs, and runs of a part of a graph. `src/compile_fail.rs` has the stubs that must not compile.

use graph_runtime::{async_trait, prelude::*, store::MemoryStore};
use graph_testing::{Stubbing, stub};

#[derive(State, Clone, Debug, Default)]
struct Ticket {
    topic: String,
    #[reduce(append)]
    log: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Next {
    Again,
    Research,
    Close,
}

type Logged = Update![Ticket: log];

fn log(line: &str) -> Logged {
    Ticket::update().log(vec![line.into()])
}

async fn triage(_: &Ticket) -> Result<(Update![Ticket: topic], Next)> {
    Err("this needs a model".into())
}

async fn search(_: &Ticket, _: &Context, source: String) -> Result<Logged> {
    Ok(log(&format!("real {source}")))
}

async fn sign(_: &Ticket, ctx: &Context) -> Result<Logged> {
    Ok(log(ctx.id().node().name()))
}

async fn apologise(_: &Ticket, _: &Context, error: RunError) -> Result<Logged> {
    Ok(log(&error.to_string()))
}

async fn generic<S: State>(_: &S) -> Result<()> {
    Ok(())
}

struct Canned;

#[async_trait]
impl Node<Ticket, (), Logged> for Canned {
    async fn run(&self, _: &Ticket, _: &Context, (): ()) -> Result<Logged> {
        Ok(log("canned"))
    }
}

graph! {
    Research<Ticket> {
        nodes { search }
        START -> for source in ["web", "wiki"] => search(source.to_owned());
        search -> END;
    }
}

graph! {
    Desk<Ticket> {
        nodes { triage, research = Research, #[retry(2)] #[on_error(apologise)] sign }
        START -> triage;
        triage(next) -> match next { Next::Again => triage, Next::Research => research, Next::Close => END };
        research -> sign -> END;
    }
}

graph! {
    Forms<Ticket> -> u8 {
        nodes {
            r#type = Canned,
            generic,
            closure = async |_: &Ticket| -> Result<Logged> { Ok(Ticket::update()) },
            mapped = Research.map(|_| Ticket::default(), |child| -> Logged { Ticket::update().log(child.log) }),
        }
        START -> r#type -> generic -> closure -> mapped -> END(7);
    }
}

fn to_research() -> BoxedGraph<Ticket> {
    Desk.stub(stub!(Desk::triage).always(|_, _| Ok((Ticket::update(), Next::Research))))
}

#[tokio::test]
async fn a_stub_gives_updates_and_routed_values_in_order() {
    let triage = stub!(self::Desk::triage)
        .gives((Ticket::update().topic("unsure".into()), Next::Again))
        .gives((Ticket::update().topic("spam".into()), Next::Close));
    let desk = Desk.stub(triage);
    insta::assert_snapshot!(desk.transcript(Ticket::default()).await);
    let error = desk.invoke(Ticket::default()).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "step 1, node `triage`: the stub of `Desk::triage` has no reply left"
    );
}

#[tokio::test]
async fn a_subgraph_is_replaced_in_part_or_whole() -> Result<()> {
    let search = stub!(Research::search).always(|_, source| Ok(log(&format!("stub {source}"))));
    let ticket = to_research().stub(search).invoke(Ticket::default()).await?;
    assert_eq!(ticket.log, ["stub web", "stub wiki", "sign"]);

    let research = stub!(Desk::research -> Logged).gives(log("whole"));
    let ticket = to_research()
        .stub(research)
        .invoke(Ticket::default())
        .await?;
    assert_eq!(ticket.log, ["whole", "sign"]);
    Ok(())
}

#[tokio::test]
async fn every_form_of_node_can_be_replaced() -> Result<()> {
    let forms = Forms
        .stub(stub!(Forms::r#type).gives(log("hidden")))
        .stub(stub!(Forms::r#type).always(|_, ()| Ok(log("value"))))
        .stub(stub!(Forms::generic).gives(()))
        .stub(stub!(Forms::closure).gives(Ticket::update()))
        .stub(stub!(Forms::mapped).gives(log("mapped")));
    let (ticket, exit) = forms.invoke(Ticket::default()).await?;
    assert_eq!(
        (ticket.log, exit),
        (vec!["value".into(), "mapped".into()], 7)
    );
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_stubs_errors_meet_the_nodes_own_policy() -> Result<()> {
    let flaky = stub!(Desk::sign).fails("busy").gives(log("second try"));
    let ticket = Desk
        .stub(flaky)
        .start_at(Desk::sign)
        .invoke(Ticket::default())
        .await?;
    assert_eq!(ticket.log, ["second try"]);

    let down = stub!(Desk::sign).fails("busy").fails("down");
    let ticket = Desk
        .stub(down)
        .start_at(Desk::sign)
        .invoke(Ticket::default())
        .await?;
    assert_eq!(ticket.log, ["step 1, node `sign`: down"]);
    Ok(())
}

#[tokio::test]
async fn a_stub_asks_and_then_goes_on_to_its_next_reply() -> Result<()> {
    let triage = stub!(Desk::triage)
        .asks("topic", "What is it about?", |topic| {
            (Ticket::update().topic(topic), Next::Again)
        })
        .gives((Ticket::update(), Next::Close));
    let thread = Desk.stub(triage).thread(&MemoryStore::new(), "t")?;
    let status = thread.invoke(Ticket::update()).await?.paused().unwrap();
    assert_eq!(
        status.questions[0].value.parse::<String>()?,
        "What is it about?"
    );
    let ticket = thread
        .resume()
        .answer("topic", "tea")
        .await?
        .done()
        .unwrap();
    assert_eq!(ticket.topic, "tea");
    Ok(())
}

#[tokio::test]
async fn a_run_starts_at_one_node_and_stops_after_another() -> Result<()> {
    let part = Desk.start_at(Desk::research).stop_after(Desk::research);
    let transcript = part.transcript(Ticket::default()).await;
    assert_eq!(transcript.result().unwrap().log, ["real web", "real wiki"]);
    let text = transcript.to_string();
    assert!(
        text.starts_with("step 1\n  research\n") && text.ends_with("  research -> sign\ndone\n"),
        "{text}"
    );

    let one = Research.start_with(Research::search, "shelf".to_owned());
    assert_eq!(one.invoke(Ticket::default()).await?.log, ["real shelf"]);

    for (last, lines) in [(Forms::r#type, 1), (Forms::mapped, 3)] {
        let ticket: Ticket = Forms.stop_after(last).invoke(Ticket::default()).await?;
        assert_eq!(ticket.log.len(), lines);
    }
    Ok(())
}

#[tokio::test]
async fn a_thread_resumes_from_the_node_that_it_started_at() -> Result<()> {
    let thread = Desk
        .start_at(Desk::sign)
        .thread(&MemoryStore::new(), "t")?
        .pause_before(Desk::sign);
    assert_eq!(
        thread
            .invoke(Ticket::update())
            .await?
            .paused()
            .unwrap()
            .next,
        ["sign"]
    );
    assert_eq!(thread.resume().await?.done().unwrap().log, ["sign"]);
    Ok(())
}

#[test]
#[should_panic = "`Research::search` is not a node of `Desk`"]
fn a_start_in_another_graph_is_refused() {
    Desk.start_at(Research::search);
}
