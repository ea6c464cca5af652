use graph_runtime::prelude::*;

#[derive(Clone)]
struct Note;

fn add_text(_: &mut String, _: String) {}

#[derive(State, Clone)]
struct Misfit {
    #[reduce(append)]
    text: String,
    #[reduce(add)]
    names: Vec<String>,
    #[reduce(merge)]
    list: Vec<u8>,
    #[reduce(concat)]
    count: u32,
    #[reduce(max)]
    best: Note,
    #[reduce(with = add_text)]
    number: u8,
}

#[derive(State, Clone)]
struct Unkeyed {
    #[reduce(upsert)]
    notes: Vec<Note>,
}

#[derive(State, Clone)]
struct NotNested {
    #[reduce(nested)]
    note: Note,
}

fn main() {}
