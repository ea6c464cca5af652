//! Threads with what the fixture lacks: nested and migrated states, the other reducers, subgraphs
//! within subgraphs, loops, and no typed exit.

use graph_runtime::{prelude::*, store::MemoryStore};

pub const PREFIX: &str = "rounds";

#[derive(State, Clone, Debug, Default)]
#[state(version = 2, from = Earlier)]
pub struct Game {
    #[reduce(add)]
    pub score: u8,
    #[reduce(max)]
    pub best: Option<u8>,
    #[reduce(nested)]
    pub table: Table,
}

#[derive(State, Clone, Debug, Default)]
pub struct Table {
    #[reduce(with = Vec::push, input = u8)]
    pub cards: Vec<u8>,
    #[reduce(concat)]
    pub talk: String,
}

#[derive(State, Clone, Debug, Default)]
pub struct Earlier {
    pub score: u8,
}

impl From<Earlier> for Game {
    fn from(Earlier { score }: Earlier) -> Self {
        Self {
            score,
            ..Self::default()
        }
    }
}

async fn deal(game: &Game) -> Result<(Update![Game: score, best], u8)> {
    Ok((Game::update().score(1).best(Some(game.score)), 2))
}

async fn play(_: &Game, _: &Context, card: u8) -> Result<Update![Game: table]> {
    Ok(Game::update().table(Table::update().cards(card)))
}

async fn bid(_: &Game, ctx: &Context) -> Result<Update![Game: table]> {
    let word = ctx.ask("bid", "?").await?;
    Ok(Game::update().table(Table::update().talk(word)))
}

async fn confer(game: &Game, ctx: &Context) -> Result<Update![Game: best]> {
    let end = ctx.call("aside", Aside, game.clone()).await?;
    Ok(Game::update().best(end.best))
}

graph! {
    Aside<Game> { nodes { bid } START -> bid -> END; }
}

graph! {
    pub Round<Game> {
        nodes { deal, confer, aside = Aside }
        START -> deal -> [confer, aside] -> END;
    }
}

graph! {
    pub Rounds<Game> {
        nodes { deal, play, round = Round }
        START -> deal;
        deal(card) -> [play(card), play(0)];
        play -> round -> if state.score < 4 { deal } else { END };
    }
}

pub async fn write(store: &MemoryStore) -> Result<()> {
    let stops = [Rounds::play, Rounds::round, Round::confer, Aside::bid];
    for (number, node) in stops.into_iter().enumerate() {
        let thread = Rounds.thread(store, format!("{PREFIX} before {number}"))?;
        _ = thread.pause_before(node).invoke(Game::update()).await?;
    }
    for answers in [0, 1, 2, 4] {
        let thread = Rounds.thread(store, format!("{PREFIX} answered {answers}"))?;
        _ = thread.invoke(Game::update()).await?;
        for _ in 0..answers {
            let question = thread.status().await?.questions.remove(0);
            _ = thread.resume().answer(&question.id, "pass").await?;
        }
    }
    Ok(())
}
