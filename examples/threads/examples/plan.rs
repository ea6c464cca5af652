//! The README's program. `build.rs` draws the README's diagram from it.

use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Trip {
    flight: String,
    hotel: String,
    #[reduce(append)]
    notes: Vec<String>,
}

async fn fly(_: &Trip) -> Result<Update![Trip: flight, notes]> {
    Ok(Trip::update()
        .flight("EconoFly".into())
        .notes(vec!["window seat".into()]))
}

async fn stay(_: &Trip) -> Result<Update![Trip: hotel, notes]> {
    Ok(Trip::update()
        .hotel("Grand Hotel".into())
        .notes(vec!["late check-in".into()]))
}

graph! {
    Plan<Trip> {
        nodes { fly, #[retry(3)] stay }
        START -> [fly, stay] -> if state.hotel.is_empty() { [fly, stay] } else { END };
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let trip = Plan.invoke(Trip::default()).await?;
    assert_eq!(trip.notes, ["window seat", "late check-in"]);
    println!("{}", Plan::MERMAID);
    Ok(())
}
