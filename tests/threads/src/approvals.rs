//! The threads in `fixtures/approvals-1.sqlite`, which wait on questions within and after `once`.

use graph_runtime::{prelude::*, store::Store};

#[derive(State, Clone, Debug, Default)]
pub struct Bills {
    pub amounts: Vec<u32>,
    pub paid: Vec<String>,
}

/// Asks within `once`, and says what was decided and when.
async fn decide(
    ctx: &Context<&'static str>,
    key: &str,
    amount: u32,
    checks: bool,
) -> Result<String> {
    let decision = async {
        let approved: bool = ctx.ask(key, format!("Pay {amount}?")).await?;
        if checks {
            ctx.ask::<()>(&format!("{key}.check"), "Sure?").await?;
        }
        Ok(format!("{amount} {approved} {}", ctx.deps()))
    };
    ctx.once(&format!("pay {amount}"), decision).await
}

async fn in_turn(bills: &Bills, ctx: &Context<&'static str>) -> Result<Update<Bills>> {
    let mut paid = Vec::new();
    for &amount in &bills.amounts {
        paid.push(decide(ctx, "approve", amount, false).await?);
    }
    Ok(Bills::update().paid(paid))
}

async fn interrupted(_: &Bills, ctx: &Context<&'static str>) -> Result<Update<Bills>> {
    let first = decide(ctx, "approve", 10, false).await?;
    ctx.ask::<()>("more", "Go on?").await?;
    Ok(Bills::update().paid(vec![first, decide(ctx, "approve", 900, false).await?]))
}

async fn side_by_side(_: &Bills, ctx: &Context<&'static str>) -> Result<Update<Bills>> {
    let checked = decide(ctx, "b", 900, true);
    let (quick, checked) = tokio::join!(biased; decide(ctx, "a", 10, false), checked);
    Ok(Bills::update().paid(vec![quick?, checked?]))
}

async fn repeated(_: &Bills, ctx: &Context<&'static str>) -> Result<Update<Bills>> {
    let mut paid = Vec::new();
    for _ in 0..3 {
        paid.push(ctx.ask("next", "Whom?").await?);
    }
    Ok(Bills::update().paid(paid))
}

graph! { pub InTurn<Bills, &'static str> { nodes { in_turn } START -> in_turn -> END; } }
graph! { pub Interrupted<Bills, &'static str> { nodes { interrupted } START -> interrupted -> END; } }
graph! { pub SideBySide<Bills, &'static str> { nodes { side_by_side } START -> side_by_side -> END; } }
graph! { pub Repeated<Bills, &'static str> { nodes { repeated } START -> repeated -> END; } }

pub async fn write(store: &(impl Store + Clone)) -> Result<()> {
    let amounts = |amounts: &[u32]| Bills::update().amounts(amounts.to_vec());

    let thread = InTurn.with("then").thread(store, "in turn")?;
    _ = thread.invoke(amounts(&[10, 900, 20])).await?;
    _ = thread.resume().answer("approve", true).await?;

    let thread = InTurn.with("then").thread(store, "edited")?;
    _ = thread.invoke(amounts(&[10])).await?;
    thread.edit(amounts(&[900])).await?;

    let thread = Interrupted.with("then").thread(store, "interrupted")?;
    _ = thread.invoke(amounts(&[])).await?;
    _ = thread.resume().answer("approve", true).await?;

    let thread = SideBySide.with("then").thread(store, "side by side")?;
    _ = thread.invoke(amounts(&[])).await?;
    _ = thread.resume().answer("a", false).answer("b", true).await?;

    let thread = Repeated.with("then").thread(store, "repeated")?;
    _ = thread.invoke(amounts(&[])).await?;
    _ = thread.resume().answer("next", "Ann").await?;
    Ok(())
}
