//! Sample offers, the same for every city, from services that can be made to fail.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use graph_agents::JsonSchema;
use graph_runtime::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flight {
    pub airline: String,
    pub route: String,
    pub price: u32,
    pub minutes: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hotel {
    pub name: String,
    pub city: String,
    pub price: u32,
    pub rating: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Activity {
    pub name: String,
    pub price: u32,
    pub hours: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Taste {
    Cultural,
    Culinary,
    Outdoor,
    #[default]
    General,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    Flights,
    Hotels,
    Activities,
}

#[derive(Debug, Default)]
pub struct Suppliers {
    failures_left: Mutex<HashMap<Service, u32>>,
}

impl Suppliers {
    /// Each of these services fails so many calls before it works.
    pub fn failing(failures: impl IntoIterator<Item = (Service, u32)>) -> Self {
        let failures_left = Mutex::new(failures.into_iter().collect());
        Self { failures_left }
    }

    pub async fn flights(&self, origin: &str, destination: &str) -> Result<Vec<Flight>> {
        self.call(Service::Flights).await?;
        let flight = |airline: &str, price, minutes| Flight {
            airline: airline.into(),
            route: format!("{origin} to {destination}"),
            price,
            minutes,
        };
        Ok(vec![
            flight("EconoFly", 350, 135),
            flight("LuxAir", 720, 115),
        ])
    }

    pub async fn hotels(&self, city: &str) -> Result<Vec<Hotel>> {
        self.call(Service::Hotels).await?;
        let hotel = |name: &str, price, rating| Hotel {
            name: name.into(),
            city: city.into(),
            price,
            rating,
        };
        Ok(vec![
            hotel("Downtown Inn", 175, 3.8),
            hotel("Grand Hotel", 340, 4.5),
        ])
    }

    /// All activities, with the one that suits `taste` first.
    pub async fn activities(&self, taste: Taste) -> Result<Vec<Activity>> {
        self.call(Service::Activities).await?;
        let activity = |name: &str, price, hours| Activity {
            name: name.into(),
            price,
            hours,
        };
        let tour = activity("Guided City Tour", 35, 3);
        let food = activity("Local Food Experience", 75, 4);
        Ok(match taste {
            Taste::Culinary => vec![food, tour],
            _ => vec![tour, food],
        })
    }

    async fn call(&self, service: Service) -> Result<()> {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let mut failures = self.failures_left.lock().map_err(|e| e.to_string())?;
        match failures.get_mut(&service) {
            None | Some(0) => Ok(()),
            Some(left) => {
                *left -= 1;
                Err("the supplier does not answer".into())
            }
        }
    }
}
