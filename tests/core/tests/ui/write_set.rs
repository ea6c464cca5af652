use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Trip {
    flight: String,
    hotel: String,
    #[reduce(append)]
    notes: Vec<String>,
}

async fn outside_its_set(_: &Trip) -> Result<Update![Trip: flight]> {
    Ok(Trip::update().flight("EF 12".into()).hotel("Grand".into()))
}

async fn replaces(_: &Trip) -> Result<Update![Trip: notes]> {
    Ok(Trip::update().replace_notes(Vec::new()))
}

async fn misspelt(_: &Trip) -> Result<Update![Trip: hotel, flihgt]> {
    Ok(Trip::update())
}

fn main() {}
