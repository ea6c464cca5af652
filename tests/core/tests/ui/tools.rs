use graph_agents::{ToolContext, tool};

struct City;

/// Takes a type without the derives.
#[tool]
async fn underived(_city: City) {}

/// Returns a type without `Serialize`.
#[tool]
async fn unserializable() -> City {
    City
}

/// Fails with a type that is no error.
#[tool]
async fn fails() -> Result<String, City> {
    Err(City)
}

/// Owns its context.
#[tool]
async fn owned_context(_ctx: ToolContext<'_>) {}

/// Borrows inside an argument.
#[tool]
async fn borrows(_city: Option<&str>) {}

/// Is generic.
#[tool]
async fn generic(_city: impl Into<String>) {}

#[tool(description = "Tells the weather.")]
async fn described() {}

fn main() {}
