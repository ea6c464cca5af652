use graph_agents::{json, testing::ScriptedModel};
use graph_examples::tree_search::{Branch, Position, Search, TreeSearch, select, stand_in};
use graph_runtime::{Run, prelude::*};

fn play(model: ScriptedModel, numbers: &str, rollouts: u32) -> Run<Search> {
    let input = Search::new(Position::parse(numbers).unwrap(), rollouts);
    TreeSearch.with(model.into()).invoke(input)
}

#[tokio::test]
async fn transcript() {
    let transcript = play(stand_in(), "8 8 8", 9).transcript().await;
    assert!(TreeSearch.topology().untaken([&transcript]).is_empty());
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn it_finds_a_solution_that_needs_fractions() {
    let search = play(stand_in(), "3 3 8 8", 100).await.unwrap();
    assert_eq!(search.solution.unwrap(), "8 / (3 - (8 / 3))");
}

#[tokio::test]
async fn it_stops_when_the_tree_or_the_rollouts_run_out() {
    let search = play(stand_in(), "1 1 1 1", 100).await.unwrap();
    assert!(search.solution.is_none() && search.tree[0].is_spent);
    let search = play(stand_in(), "1 1 1 1", 2).await.unwrap();
    assert_eq!((search.tree[0].visits, search.tree[0].is_spent), (2, false));
}

#[tokio::test]
async fn a_model_can_neither_make_up_a_move_nor_declare_a_win() {
    let boastful = ScriptedModel::from_fn(|_| json!({ "labels": [0, 99], "score": 10 }));
    let search = play(boastful, "1 2 3 4", 100).await.unwrap();
    assert_eq!((search.solution, search.tree.len()), (None, 4));
}

#[tokio::test]
async fn selection_weighs_a_good_branch_against_a_little_known_one() {
    // The bounds are 0.7 + 0.5 * sqrt(ln 10 / 9) = 0.95, and the rival's reward + 0.76.
    for (rival, expected) in [(0.1, 1), (0.3, 2)] {
        let branch = |id, parent, visits, reward| Branch {
            id,
            parent,
            visits,
            reward,
            ..Branch::default()
        };
        let tree = vec![
            branch(0, None, 10, 6.5),
            branch(1, Some(0), 9, 6.3),
            branch(2, Some(0), 1, rival),
        ];
        let mut search = Search {
            tree,
            ..Search::default()
        };
        search.apply(select(&search).await.unwrap()).unwrap();
        assert_eq!(search.selected, expected);
    }
}
