//! Plans a trip with three workers at once. Try `--down hotels`.

use graph_examples::{
    cli,
    trip_planner::{Agency, Service, Suppliers, Trip, TripPlanner, stand_in},
};
use graph_runtime::prelude::*;

fn main() {
    let [request, down] = cli::options(
        "Plans a trip from sample offers.",
        [
            (
                "request",
                "A trip from London to Paris with cultural activities",
                "the trip",
            ),
            (
                "down",
                "none",
                "a supplier that fails: flights, hotels or activities",
            ),
        ],
    );
    let down = match &*down {
        "none" => None,
        "flights" => Some(Service::Flights),
        "hotels" => Some(Service::Hotels),
        "activities" => Some(Service::Activities),
        _ => cli::fail(2, "--down takes flights, hotels, activities or none"),
    };
    cli::run(async {
        let planner = TripPlanner.with(Agency {
            model: cli::model_or(stand_in())?,
            suppliers: Suppliers::failing(down.map(|service| (service, u32::MAX))),
        });
        let mut events = planner.stream(Trip {
            request,
            ..Trip::default()
        });
        while let Some(event) = events.next().await {
            if let (Some(task), EventKind::Retry { attempt, error, .. }) = (event.task, event.kind)
            {
                eprintln!("{task}, attempt {attempt}: {error}");
            }
        }
        show(&events.finish().await?);
        Ok(())
    });
}

fn show(trip: &Trip) {
    let (taste, cap) = (trip.wishes.taste, trip.hotel_cap);
    println!(
        "{} to {} ({taste:?}, hotels up to ${cap})",
        trip.origin, trip.destination
    );
    match &trip.itinerary.flight {
        Some(f) => println!(
            "Flight: {}, ${}, {}h {}m",
            f.airline,
            f.price,
            f.minutes / 60,
            f.minutes % 60
        ),
        None => println!("Flight: none found"),
    }
    match &trip.itinerary.hotel {
        Some(h) => println!("Hotel: {}, ${}, rated {}", h.name, h.price, h.rating),
        None => println!("Hotel: none found"),
    }
    for a in &trip.itinerary.activities {
        println!("Activity: {}, ${}, {} hours", a.name, a.price, a.hours);
    }
    for warning in &trip.warnings {
        println!("Warning: {warning}");
    }
}
