use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Trip {
    flight: String,
    hotel: String,
    #[reduce(append)]
    notes: Vec<String>,
}

async fn fly(_: &Trip) -> Result<Update![Trip: flight, notes]> {
    Ok(Trip::update())
}

async fn stay(_: &Trip) -> Result<Update![Trip: hotel, notes]> {
    Ok(Trip::update())
}

async fn anything(_: &Trip) -> Result<Update<Trip>> {
    Ok(Trip::update())
}

async fn forget(_: &Trip) -> Result<Update![Trip: replace notes]> {
    Ok(Trip::update())
}

async fn leg(_: &Trip, _: &Context, _: u8) -> Result<Update![Trip: flight]> {
    Ok(Trip::update())
}

graph! { SameField<Trip> { nodes { fly, stay, rebook = fly } START -> [fly, stay, rebook] -> END; } }
graph! { OneWideNode<Trip> { nodes { fly, anything, stay } START -> [fly, anything, stay] -> END; } }
graph! { Replaces<Trip> { nodes { forget, stay } START -> [forget, stay] -> END; } }
graph! { FanOut<Trip> { nodes { leg } START -> for n in 0..2 => leg(n); leg -> END; } }
graph! { Fallback<Trip> { nodes { fly, #[on_error(fly)] stay } START -> [fly, stay] -> END; } }

graph! { Team<Trip> { nodes { stay, fly } START -> stay -> fly -> END; } }
graph! { InSubgraph<Trip> { nodes { fly, Team } START -> [fly, Team] -> END; } }

#[derive(State, Clone)]
struct Year {
    #[reduce(nested)]
    summer: Trip,
}

async fn plan(_: &Year) -> Result<Update![Year: summer]> {
    Ok(Year::update())
}

graph! { Nested<Year> { nodes { plan, replan = plan } START -> [plan, replan] -> END; } }

fn main() {}
