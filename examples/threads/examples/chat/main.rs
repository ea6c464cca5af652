//! A React chat page on one port, and the graph behind it on another, as they would be deployed.

mod page;
mod stand_in;

use graph_agents::{Agent, Approval, Model, ReAct, tool};
use graph_examples::cli;
use graph_runtime::store::MemoryStore;
use graph_server::{Dialect, Server, axum};
use tokio::net::TcpListener;

/// Tells the weather in a place.
#[tool]
async fn weather(place: String) -> String {
    format!("It is sunny in {place}, and 21 °C.")
}

/// Books a table at a restaurant.
#[tool]
async fn book(restaurant: String) -> String {
    format!("Your table at {restaurant} is booked.")
}

fn main() {
    let [port] = cli::options(
        "Serves a chat page, and an agent for it to talk to. Needs Node and npm.",
        [(
            "port",
            "3000",
            "the page's port on 127.0.0.1, or 0 for any that is free",
        )],
    );
    let Ok(port) = port.parse::<u16>() else {
        cli::fail(2, format!("{port:?} is not a port"));
    };
    cli::run(async {
        let model = cli::real_model()?.unwrap_or_else(|| {
            eprintln!("A scripted model stands in. Set GRAPH_MODEL to use a real one.");
            Model::new(stand_in::StandIn)
        });
        let agent = Agent::new("concierge", model)
            .tool(weather::tool())
            .tool(book::tool())
            .approval(Approval::tools(["book"]));

        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        let port = listener.local_addr()?.port();
        let server = Server::builder(MemoryStore::new())
            .dialect(Dialect::LangGraph)
            .allow_origin(format!("http://127.0.0.1:{port}"))
            .allow_origin(format!("http://localhost:{port}"))
            .graph("concierge", ReAct.with(agent))
            .listen(0)
            .await?;

        let page = page::build(server.address())?;
        tokio::spawn(axum::serve(listener, page).into_future());
        println!("http://127.0.0.1:{port}");
        Ok(server.serve().await?)
    });
}
