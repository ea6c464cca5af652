use graph_runtime::prelude::*;

#[derive(State, Clone)]
enum Phase {
    Draft,
}

#[derive(State, Clone)]
struct Pair(u8, u8);

#[derive(State, Clone)]
struct Misspelt {
    #[reduce(apend)]
    notes: Vec<String>,
    #[reduce(average)]
    score: f64,
    #[reduce(with = "keep")]
    best: u8,
}

fn main() {
    let _: Update<Misspelt> = Misspelt::update().notes(Vec::new()).replace_score(0.0);
}
