//! The tests that are ignored need the servers that .ci/checks/memory.sh starts.

mod cache;
mod contract;
mod model;
mod postgres;
mod scale;
mod sqlite;

use graph_memory::{Memory, Search};

const ANN: [&str; 2] = ["users", "ann"];

fn var(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is set by .ci/checks/memory.sh"))
}

async fn keys(memory: &Memory, search: Search) -> Vec<String> {
    let found = memory.search(search).await.unwrap();
    found.iter().map(|found| found.key().into()).collect()
}

/// The keys of Ann's documents that match.
async fn ask(memory: &Memory, query: &str) -> Vec<String> {
    keys(memory, Search::under(ANN).query(query)).await
}

/// Stores texts for Ann, under their keys.
async fn tell(memory: &Memory, texts: &[(&str, &str)]) {
    for &(key, text) in texts {
        memory.put(ANN, key, text).await.unwrap();
    }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, impl ToString>, expected: &str) {
    let text = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(text.contains(expected), "{expected:?} is not in {text:?}");
}
