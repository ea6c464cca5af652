//! At 100,000 documents, each search does a small part of the work of a scan. Work is counted, not timed.

use graph_memory::{Is, Listing, Memory, Namespace, Put, Search};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

use crate::{
    contract::Counting,
    postgres::{self, psql},
};

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn with_model(memory: Memory) -> Memory {
    memory.with_embedder(Counting::of(&["red", "green"]))
}

/// A thousand users take turns to write, and every document has the word `tea`.
async fn fill(memory: &Memory) {
    let put = |n: usize| {
        let text = format!("{} tea r{n}", ["red", "green", "black"][n % 3]);
        let user = (n % 1000).to_string();
        Put::new(["users", &user], n.to_string(), json!({ "text": text }))
    };
    for batch in 0..100 {
        memory
            .write((batch * 1000..).take(1000).map(put))
            .await
            .unwrap();
    }
}

/// `work` counts what a call costs. Each search has a filter, so that it must look into what it meets.
fn check(runtime: &Runtime, unit: &str, work: impl Fn(&dyn Fn(&Memory)) -> u64) {
    let search = |search: Search, expected| {
        let search = search.filter(["missing"], Is::Equal, ());
        work(&|memory| {
            let found = runtime.block_on(memory.search(search.clone()));
            assert_eq!(found.unwrap().len(), expected);
        })
    };
    let all = || Search::under(Namespace::default());
    let user = || Search::under(["users", "500"]);
    let scan = search(all().filter(["text"], Is::Equal, ()), 0);
    let users = Listing::under(["users"]).limit(10);
    let listing = work(&|memory| {
        let found = runtime.block_on(memory.namespaces(users.clone()));
        assert_eq!(found.unwrap().len(), 10);
    });
    let costs = [
        ("a rare word", search(all().words("r54321"), 1)),
        ("a common word", search(all().words("tea"), 10)),
        (
            "a common word, all users",
            search(Search::under(["users"]).words("tea"), 10),
        ),
        (
            "common and rare words",
            search(all().words("red tea r54321"), 10),
        ),
        ("one user, a common word", search(user().words("tea"), 10)),
        ("one user, by meaning", search(user().query("red"), 10)),
        ("one user, no query", search(user(), 10)),
        ("ten namespaces", listing),
    ];
    println!("\n{unit}: a scan takes {scan}, and {costs:#?}");
    for (name, cost) in costs {
        assert!(cost * 10 < scan, "{name}");
    }
}

#[test]
#[ignore = "is slow"]
fn in_memory() {
    let (runtime, memory) = (runtime(), with_model(Memory::new()));
    runtime.block_on(fill(&memory));
    check(&runtime, "allocations", |call| {
        allocation_counter::measure(|| call(&memory)).count_total
    });
}

#[test]
#[ignore = "is slow, and needs Linux and the process to itself"]
fn on_sqlite() {
    let (runtime, folder) = (runtime(), tempfile::tempdir().unwrap());
    let path = folder.path().join("memory.db");
    let open = || with_model(runtime.block_on(Memory::sqlite(&path)).unwrap());
    let first = open();
    runtime.block_on(fill(&first));
    let bytes_read = || {
        let counts = std::fs::read_to_string("/proc/self/io").unwrap();
        let count = counts.lines().find_map(|line| line.strip_prefix("rchar: "));
        count.unwrap().parse::<u64>().unwrap()
    };
    check(&runtime, "KiB read", |call| {
        // A new connection has no pages in its cache.
        let (memory, before) = (open(), bytes_read());
        call(&memory);
        (bytes_read() - before) / 1024
    });
}

#[test]
#[ignore = "needs PostgreSQL to itself"]
fn on_postgres() {
    let runtime = runtime();
    let memory = with_model(runtime.block_on(postgres::open("GRAPH_POSTGRES_URL")));
    runtime.block_on(fill(&memory));
    let admin = |sql| psql("GRAPH_POSTGRES_ADMIN_URL", sql);
    let pages = |call: &dyn Fn(&Memory)| {
        admin("SELECT pg_stat_statements_reset()");
        call(&memory);
        let pages = "SELECT sum(shared_blks_hit + shared_blks_read) FROM pg_stat_statements";
        admin(pages).parse().unwrap()
    };
    check(&runtime, "page visits", pages);
    psql("GRAPH_POSTGRES_URL", "ANALYZE");
    check(&runtime, "page visits, with statistics", pages);
}
