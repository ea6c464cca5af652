//! The values that a caller gives to one run.

use graph_runtime::{
    prelude::*,
    store::{Key, MemoryStore, Store},
};

struct User(&'static str);
struct Token(&'static str);

#[derive(State, Clone, Debug, Default)]
struct Visits {
    #[reduce(append)]
    seen: Vec<String>,
}

async fn visit(_: &Visits, ctx: &Context) -> Result<Update![Visits: seen]> {
    let User(name) = ctx.context()?;
    Ok(Visits::update().seen(vec![name.to_string()]))
}

async fn call(_: &Visits, ctx: &Context) -> Result<Update![Visits: seen]> {
    Ok(Visits::update().seen(ctx.call("inner", Inner, Visits::default()).await?.seen))
}

graph! { Inner<Visits> { nodes { visit } START -> visit -> END; } }
graph! { Outer<Visits> { nodes { visit, Inner, call } START -> [visit, Inner, call] -> END; } }

#[tokio::test]
async fn each_run_has_its_own_values_at_every_depth() -> Result<()> {
    let run = |name| {
        Outer
            .invoke(Visits::default())
            .context(User("hidden"))
            .context(User(name))
            .context(Token(""))
    };
    let (ann, bob) = tokio::try_join!(run("ann"), run("bob"))?;
    assert_eq!(
        (ann.seen.concat(), bob.seen.concat()),
        ("ann".repeat(3), "bob".repeat(3))
    );
    Ok(())
}

#[tokio::test]
async fn a_node_can_be_tested_alone() -> Result<()> {
    let mut visits = Visits::default();
    visits.apply(
        visit(&visits, &Context::new(()).with_context(User("ann")))
            .await?
            .widen(),
    )?;
    assert_eq!(visits.seen, ["ann"]);
    Ok(())
}

async fn sign(_: &Visits, ctx: &Context) -> Result<Update<Visits>> {
    ctx.ask::<()>("go", ()).await?;
    Ok(Visits::update().seen(vec![ctx.context::<Token>()?.0.len().to_string()]))
}

graph! { Signed<Visits> { nodes { sign } START -> sign -> END; } }

#[tokio::test]
async fn a_value_is_not_stored_so_a_resume_needs_it_again() -> Result<()> {
    let store = MemoryStore::new();
    let thread = Signed.thread(&store, "t")?;
    thread
        .invoke(Visits::update())
        .context(Token("sesame"))
        .await?
        .paused()
        .unwrap();
    let error = thread.resume().answer("go", ()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MissingContext);
    assert!(
        error.to_string().contains("Token`; add `.context(..)`"),
        "{error}"
    );

    let visits = thread
        .resume()
        .context(Token("sesame"))
        .await?
        .done()
        .unwrap();
    assert_eq!(visits.seen, ["6"]);
    for record in store
        .read(thread.id(), Key::MIN..=Key::MAX, usize::MAX)
        .await?
    {
        assert!(!String::from_utf8_lossy(&record.bytes).contains("sesame"));
    }
    Ok(())
}
