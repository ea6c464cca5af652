//! Plays the Game of 24 by tree search. Try `--numbers "3 3 8 8"`.

use graph_examples::{
    cli,
    tree_search::{Position, Search, TreeSearch, stand_in},
};
use graph_runtime::prelude::*;

fn main() {
    let [numbers, rollouts] = cli::options(
        "Makes 24 from a few numbers with + - * /.",
        [
            ("numbers", "4 9 10 13", "two to four numbers from 1 to 99"),
            ("rollouts", "100", "the most branches to expand"),
        ],
    );
    let position = Position::parse(&numbers).unwrap_or_else(|error| cli::fail(2, error));
    let Ok(rollouts @ 1..) = rollouts.parse() else {
        cli::fail(2, "--rollouts takes a whole number from 1");
    };
    cli::run(async {
        let graph = TreeSearch.with(cli::model_or(stand_in())?);
        let search = graph.invoke(Search::new(position, rollouts)).await?;
        let root = &search.tree[0];
        eprintln!("{} rollouts, {} branches", root.visits, search.tree.len());
        match search.solution {
            Some(sum) => println!("{sum} = 24"),
            None if root.is_spent => return Err("none of the model's moves leads to 24".into()),
            None => return Err("no solution yet; allow more --rollouts".into()),
        }
        Ok(())
    });
}
