//! Three workers look for flights, hotels and activities at once. Each has three attempts and a
//! fallback, so one that fails does not sink the trip.

mod stand_in;
mod suppliers;

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;

pub use stand_in::stand_in;
pub use suppliers::{Activity, Flight, Hotel, Service, Suppliers, Taste};

#[derive(State, Clone, Debug, Default)]
pub struct Trip {
    pub request: String,
    pub wishes: Wishes,
    pub origin: String,
    pub destination: String,
    pub hotel_cap: u32,
    pub flights: Vec<Flight>,
    pub hotels: Vec<Hotel>,
    pub activities: Vec<Activity>,
    #[reduce(append)]
    pub warnings: Vec<String>,
    pub itinerary: Itinerary,
}

/// What the traveller asked for. Leave out a place that they did not name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Wishes {
    pub origin: Option<String>,
    pub destination: Option<String>,
    pub comfort: Comfort,
    pub taste: Taste,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub enum Comfort {
    Budget,
    #[default]
    Standard,
    Luxury,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Itinerary {
    pub flight: Option<Flight>,
    pub hotel: Option<Hotel>,
    pub activities: Vec<Activity>,
}

#[derive(Debug)]
pub struct Agency {
    pub model: Model,
    pub suppliers: Suppliers,
}

graph! {
    /// Reads a request, searches three suppliers at once, and puts a trip together.
    pub TripPlanner<Trip, Agency> {
        nodes {
            coordinator,
            #[needs(wishes)] delegator,
            #[needs(origin, destination)] #[retry(3)] #[on_error(go_without)] flights,
            #[needs(destination)] #[retry(3)] #[on_error(go_without)] hotels,
            #[needs(wishes)] #[retry(3)] #[on_error(go_without)] activities,
            // It could not promise `needs(flights)`, since the fallback goes without them.
            #[after(flights, hotels, activities)] #[needs(hotel_cap)] assemble,
        }

        START -> coordinator -> delegator -> [flights, hotels, activities] -> assemble -> END;
    }
}

async fn coordinator(trip: &Trip, ctx: &Context<Agency>) -> Result<Update![Trip: wishes]> {
    let request = Request::from(&trip.request).with_prompt("Read this request for a trip.");
    Ok(Trip::update().wishes(ctx.deps().model.extract(ctx, request).await?))
}

/// Turns the wishes into the workers' orders.
async fn delegator(trip: &Trip) -> Result<Update![Trip: origin, destination, hotel_cap]> {
    let wishes = trip.wishes.clone();
    Ok(Trip::update()
        .origin(wishes.origin.unwrap_or("London".into()))
        .destination(wishes.destination.unwrap_or("Paris".into()))
        .hotel_cap(match wishes.comfort {
            Comfort::Budget => 200,
            Comfort::Standard => 400,
            Comfort::Luxury => 800,
        }))
}

// The workers share a step, so each names the fields that it writes. Make two of them name
// `flights`, and the graph no longer compiles.

async fn flights(trip: &Trip, ctx: &Context<Agency>) -> Result<Update![Trip: flights]> {
    let found = ctx
        .deps()
        .suppliers
        .flights(&trip.origin, &trip.destination);
    Ok(Trip::update().flights(found.await?))
}

async fn hotels(trip: &Trip, ctx: &Context<Agency>) -> Result<Update![Trip: hotels]> {
    let found = ctx.deps().suppliers.hotels(&trip.destination);
    Ok(Trip::update().hotels(found.await?))
}

async fn activities(trip: &Trip, ctx: &Context<Agency>) -> Result<Update![Trip: activities]> {
    let found = ctx.deps().suppliers.activities(trip.wishes.taste);
    Ok(Trip::update().activities(found.await?))
}

/// All three may write `warnings` in one step, because it appends.
async fn go_without(
    _: &Trip,
    _: &Context<Agency>,
    error: RunError,
) -> Result<Update![Trip: warnings]> {
    Ok(Trip::update().warnings(vec![error.to_string()]))
}

async fn assemble(trip: &Trip) -> Result<Update<Trip>> {
    let affordable = trip.hotels.iter().filter(|h| h.price <= trip.hotel_cap);
    Ok(Trip::update().itinerary(Itinerary {
        flight: trip.flights.iter().min_by_key(|f| f.price).cloned(),
        hotel: affordable
            .max_by(|a, b| a.rating.total_cmp(&b.rating))
            .cloned(),
        activities: trip.activities.clone(),
    }))
}
