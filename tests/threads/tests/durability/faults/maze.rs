//! A graph whose way and writes follow from a seed in its state.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use fastrand::Rng;
use graph_runtime::TaskContext;
use graph_thread_tests::fixture::Card;

use crate::support::*;

pub const LAPS: u64 = 3;

#[derive(State, Clone, Debug, Default, PartialEq)]
pub struct Walk {
    pub seed: u64,
    /// Which fork this is.
    pub branch: u8,
    #[reduce(add)]
    pub lap: u64,
    #[reduce(append)]
    trail: Vec<String>,
    #[reduce(merge)]
    table: BTreeMap<u8, u8>,
    #[reduce(concat)]
    text: String,
    #[reduce(upsert)]
    cards: Vec<Card>,
    /// Large enough to bring on snapshots.
    bulk: Option<String>,
}

/// One start of a node.
#[derive(Clone, Debug)]
pub struct Visit {
    pub branch: u8,
    pub lap: u64,
    pub path: graph_runtime::Path,
    pub step: u64,
    pub task: graph_runtime::TaskId,
}

#[derive(Clone, Default)]
pub struct World {
    /// Nodes answer their own questions, so that the graph runs without a thread.
    pub unattended: bool,
    pub visits: Arc<Mutex<Vec<Visit>>>,
    pub recorded: Calls,
    pub repeated: Calls,
}

#[derive(Serialize, Deserialize)]
enum Way {
    Fork,
    Fan(u8),
    Call,
    Out,
}

type Ctx = Context<World>;
type Marks = Result<Update![Walk: trail, table, text]>;

fn visit(walk: &Walk, ctx: &Ctx) -> Rng {
    let task: &TaskContext = ctx;
    ctx.deps().visits.lock().unwrap().push(Visit {
        branch: walk.branch,
        lap: walk.lap,
        path: task.path().clone(),
        step: task.step(),
        task: task.id(),
    });
    Rng::with_seed((walk.seed << 16) + (walk.trail.len() as u64) * 16 + walk.lap)
}

async fn plan(walk: &Walk, ctx: &Ctx) -> Result<(Update<Walk>, Way)> {
    let mut random = visit(walk, ctx);
    let card = Card(random.u8(..3), walk.lap.to_string());
    let update = Walk::update()
        .lap(1)
        .bulk((random.u8(..4) > 0).then(|| random.alphabetic().to_string().repeat(12_000)))
        .remove_cards(vec![random.u8(..3)])
        .cards(vec![card]);
    let way = match (walk.seed + walk.lap + u64::from(random.u8(..4) == 0)) % 3 {
        _ if walk.lap >= LAPS => Way::Out,
        0 => Way::Fork,
        1 => Way::Fan(random.u8(..4)),
        _ => Way::Call,
    };
    Ok((update, way))
}

async fn step(walk: &Walk, ctx: &Ctx) -> Marks {
    let mut random = visit(walk, ctx);
    let update = Walk::update().trail(vec![ctx.id().to_string()]);
    let update = update.table([(random.u8(..4), random.u8(..))].into());
    Ok(update.text(random.alphabetic().into()))
}

/// Records an effect, and asks for its result back.
async fn consult(walk: &Walk, ctx: &Ctx) -> Marks {
    let (world, key) = (ctx.deps(), ctx.idempotency_key());
    let marks = step(walk, ctx).await?;
    let effect = async {
        if world.recorded.count(&key) > 0 {
            world.repeated.add(&key);
        }
        Ok(format!("{} of lap {}", ctx.id(), walk.lap))
    };
    let mut word = ctx.once("effect", effect).await?;
    world.recorded.add(&key);
    if !world.unattended {
        word = ctx.ask("echo", word).await?;
    }
    Ok(marks.trail(vec![word]))
}

async fn item(walk: &Walk, ctx: &Ctx, n: u8) -> Marks {
    match n % 2 {
        0 => step(walk, ctx).await,
        _ => consult(walk, ctx).await,
    }
}

async fn call(walk: &Walk, ctx: &Ctx) -> Marks {
    visit(walk, ctx);
    let team = Team.with(ctx.deps().clone());
    let end = ctx.call("team", team, walk.clone()).await?;
    Ok(Walk::update().trail(end.trail).table(end.table))
}

graph! {
    Team<Walk, World> {
        nodes { enter = step, beside = step, consult }
        START -> enter -> [beside, consult] -> END;
    }
}

graph! {
    pub Maze<Walk, World> {
        nodes { plan, left = step, further = step, team = Team.with(deps.clone()), item, call }
        START -> plan;
        plan(way) -> match way {
            Way::Fork => [left, team],
            Way::Fan(count) => for n in 0..count => item(n),
            Way::Call => call,
            Way::Out => END,
        };
        left -> further;
        [further, team] -> plan;
        item | call -> plan;
    }
}
