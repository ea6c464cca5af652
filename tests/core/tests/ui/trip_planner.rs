//! The `trip_planner` example's graph, with a hotel worker that also sets `flights`.

use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Trip {
    flights: Vec<String>,
    hotels: Vec<String>,
    activities: Vec<String>,
    #[reduce(append)]
    warnings: Vec<String>,
}

graph! {
    TripPlanner<Trip> {
        nodes {
            coordinator = alone,
            delegator = alone,
            #[retry(3)] #[on_error(go_without)] flights,
            #[retry(3)] #[on_error(go_without)] hotels,
            #[retry(3)] #[on_error(go_without)] activities,
            assemble = alone,
        }

        START -> coordinator -> delegator -> [flights, hotels, activities] -> assemble -> END;
    }
}

async fn alone(_: &Trip) -> Result<Update<Trip>> {
    Ok(Trip::update())
}

async fn flights(_: &Trip) -> Result<Update![Trip: flights]> {
    Ok(Trip::update().flights(vec!["EconoFly".into()]))
}

async fn hotels(_: &Trip) -> Result<Update![Trip: hotels, flights]> {
    Ok(Trip::update().hotels(vec!["Grand Hotel".into()]).flights(vec!["LuxAir".into()]))
}

async fn activities(_: &Trip) -> Result<Update![Trip: activities]> {
    Ok(Trip::update().activities(vec!["Guided City Tour".into()]))
}

async fn go_without(_: &Trip, _: &Context, error: RunError) -> Result<Update![Trip: warnings]> {
    Ok(Trip::update().warnings(vec![error.to_string()]))
}

fn main() {}
