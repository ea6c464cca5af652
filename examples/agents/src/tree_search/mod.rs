//! Language Agent Tree Search on the Game of 24. A model picks moves and rates where they lead, UCT
//! decides where to look next, and the rules alone say who has won.

mod game;
mod stand_in;

use std::iter::successors;

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;

pub use game::Position;
pub use stand_in::stand_in;

/// How much an unexplored branch counts against a good one.
const EXPLORATION: f64 = 0.5;

#[derive(State, Clone, Debug, Default)]
pub struct Search {
    /// Each branch is at the index of its id. The root is 0.
    #[reduce(upsert)]
    pub tree: Vec<Branch>,
    pub selected: usize,
    /// The ratings of the selected branch's new children.
    #[reduce(append)]
    pub ratings: Vec<(usize, f64)>,
    pub rollouts_left: u32,
    pub solution: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Branch {
    pub id: usize,
    pub parent: Option<usize>,
    pub position: Position,
    pub visits: u32,
    /// The sum of its rewards, each from 0 to 1.
    pub reward: f64,
    /// Nothing under it is left to try.
    pub is_spent: bool,
}

impl Keyed for Branch {
    type Key = usize;
    fn key(&self) -> Option<&usize> {
        Some(&self.id)
    }
}

graph! {
    /// Grows a tree of moves until one makes 24.
    pub TreeSearch<Search, Model> {
        nodes { select, expand, #[concurrency(8)] reflect, backpropagate }

        START -> select -> expand;
        expand(children) -> for child in children => reflect(child);
        reflect -> backpropagate -> if state.is_over() { END } else { select };
    }
}

/// Walks down to a leaf, always to the child with the highest upper confidence bound.
pub async fn select(search: &Search) -> Result<Update<Search>> {
    let best_child = |parent: &&Branch| {
        let bound = |child: &Branch| {
            let visits = f64::from(child.visits);
            child.reward / visits + EXPLORATION * (f64::from(parent.visits).ln() / visits).sqrt()
        };
        let open = search.children(parent.id).filter(|child| !child.is_spent);
        open.max_by(|a, b| bound(a).total_cmp(&bound(b)))
    };
    let leaf = successors(search.tree.first(), best_child).last();
    Ok(Search::update().selected(leaf.ok_or("the tree has no root")?.id))
}

const PICK: &str =
    "In the Game of 24, each line is what one move would leave. Pick those worth trying.";
const RATE: &str = "How likely is it that + - * / can make 24 from these numbers, each used once?";

#[derive(Deserialize, JsonSchema)]
struct Picks {
    /// The lines' labels.
    #[schemars(length(max = 36))]
    labels: Vec<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Rating {
    /// From 0, impossible, to 10, certain.
    #[schemars(range(max = 10))]
    score: u8,
}

async fn expand(search: &Search, ctx: &Context<Model>) -> Result<(Update<Search>, Vec<usize>)> {
    let moves = search.tree[search.selected].position.moves();
    let menu = moves.iter().enumerate();
    let menu: String = menu
        .map(|(n, next)| format!("{n}: {:?}\n", next.numbers()))
        .collect();
    let picks: Picks = ctx
        .deps()
        .extract(ctx, Request::from(menu).with_prompt(PICK))
        .await?;

    let picked = moves
        .into_iter()
        .enumerate()
        .filter(|(n, _)| picks.labels.contains(n));
    let children = picked
        .zip(search.tree.len()..)
        .map(|((_, position), id)| Branch {
            id,
            parent: Some(search.selected),
            is_spent: position.numbers().len() == 1,
            position,
            ..Branch::default()
        });
    let children: Vec<_> = children.collect();
    let ids = children.iter().map(|child| child.id).collect();
    Ok((Search::update().tree(children), ids))
}

async fn reflect(
    search: &Search,
    ctx: &Context<Model>,
    id: usize,
) -> Result<Update![Search: ratings]> {
    let position = &search.tree[id].position;
    let reward = match position.numbers() {
        last if last.len() == 1 => position.solution().is_some().into(),
        numbers => {
            let request = Request::from(format!("{numbers:?}")).with_prompt(RATE);
            let rating: Rating = ctx.deps().extract(ctx, request).await?;
            f64::from(rating.score.min(10)) / 10.0
        }
    };
    Ok(Search::update().ratings(vec![(id, reward)]))
}

/// Gives each new child its rating, and every branch above them the best of those.
async fn backpropagate(search: &Search) -> Result<Update<Search>> {
    let visited = |id: usize, reward: f64| {
        let mut branch = search.tree[id].clone();
        branch.visits += 1;
        branch.reward += reward;
        branch
    };
    let mut changed: Vec<_> = search
        .ratings
        .iter()
        .map(|(id, r)| visited(*id, *r))
        .collect();
    let solution = changed
        .iter()
        .find_map(|child| child.position.solution().map(String::from));

    let best = search.ratings.iter().fold(0.0, |best, (_, r)| r.max(best));
    let mut just_spent = None;
    for id in successors(Some(search.selected), |id| search.tree[*id].parent) {
        let is_spent = search
            .children(id)
            .all(|c| c.is_spent || Some(c.id) == just_spent);
        just_spent = is_spent.then_some(id);
        changed.push(Branch {
            is_spent,
            ..visited(id, best)
        });
    }
    Ok(Search::update()
        .tree(changed)
        .replace_ratings(vec![])
        .rollouts_left(search.rollouts_left.saturating_sub(1))
        .solution(solution))
}

impl Search {
    pub fn new(position: Position, rollouts: u32) -> Self {
        Self {
            tree: vec![Branch {
                position,
                ..Branch::default()
            }],
            rollouts_left: rollouts,
            ..Self::default()
        }
    }

    fn children(&self, id: usize) -> impl Iterator<Item = &Branch> {
        self.tree
            .iter()
            .filter(move |branch| branch.parent == Some(id))
    }

    fn is_over(&self) -> bool {
        self.solution.is_some() || self.rollouts_left == 0 || self.tree[0].is_spent
    }
}
