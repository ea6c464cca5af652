use std::time::Duration;

use graph_examples::trip_planner::{
    Agency, Service, Suppliers, Taste, Trip, TripPlanner, stand_in,
};
use graph_runtime::{Run, prelude::*};
use tokio::time::Instant;

fn plan(request: &str, failures: &[(Service, u32)]) -> Run<Trip> {
    let planner = TripPlanner.with(Agency {
        model: stand_in().into(),
        suppliers: Suppliers::failing(failures.iter().copied()),
    });
    planner.invoke(Trip {
        request: request.into(),
        ..Trip::default()
    })
}

#[tokio::test(start_paused = true)]
async fn transcript() {
    let failures = [(Service::Flights, 2), (Service::Activities, 3)];
    insta::assert_snapshot!(plan("A budget trip to Rome", &failures).transcript().await);
}

#[tokio::test(start_paused = true)]
async fn london_to_paris_takes_as_long_as_one_worker() {
    let start = Instant::now();
    let trip = plan("London to Paris with cultural activities", &[]).await;
    assert_eq!(start.elapsed(), Duration::from_millis(100));
    let itinerary = trip.unwrap().itinerary;
    assert_eq!(itinerary.flight.unwrap().airline, "EconoFly");
    assert_eq!(itinerary.hotel.unwrap().name, "Grand Hotel");
    let activities: Vec<_> = itinerary.activities.iter().map(|a| &a.name).collect();
    assert_eq!(activities, ["Guided City Tour", "Local Food Experience"]);
}

#[tokio::test(start_paused = true)]
async fn the_request_sets_the_places_the_cap_and_the_taste() {
    use Taste::*;
    for (request, expected) in [
        ("", ("London", "Paris", 400, General)),
        (
            "I want to go to San José from New York, in luxury",
            ("New York", "San José", 800, General),
        ),
        (
            "Budget Oslo to Rome. Great food!",
            ("Oslo", "Rome", 200, Culinary),
        ),
        (
            "from cape town to lima for hiking",
            ("cape town", "lima", 400, Outdoor),
        ),
        ("Museums in Vienna", ("London", "Vienna", 400, Cultural)),
    ] {
        let trip = plan(request, &[]).await.unwrap();
        let found = (
            &*trip.origin,
            &*trip.destination,
            trip.hotel_cap,
            trip.wishes.taste,
        );
        assert_eq!(found, expected, "{request}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_has_three_attempts_and_its_failure_spares_the_rest() {
    let trip = plan("", &[(Service::Flights, 2), (Service::Hotels, 3)])
        .await
        .unwrap();
    assert!(trip.itinerary.flight.is_some() && trip.itinerary.hotel.is_none());
    assert_eq!(trip.itinerary.activities.len(), 2);
    assert!(matches!(&*trip.warnings, [only] if only.contains("hotels")));
}
