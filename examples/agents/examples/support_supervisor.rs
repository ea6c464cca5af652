//! Routes a support request, and shows each decision as it is made.

use graph_examples::{
    cli,
    support_supervisor::{Decision, SupportSupervisor, Ticket, stand_in},
};
use graph_runtime::prelude::*;

fn main() {
    let sample = "I was charged twice, and the app crashes on start.";
    let [request] = cli::options(
        "Routes a support request.",
        [("request", sample, "the request")],
    );
    cli::run(async {
        let support = SupportSupervisor.with(cli::model_or(stand_in())?);
        let mut events = support.stream(Ticket {
            request,
            answers: vec![],
        });
        while let Some(event) = events.next().await {
            if let EventKind::Custom { payload, .. } = event.kind
                && let Some(Decision { reason, next }) = payload.get()
            {
                eprintln!("supervisor: {next:?}, since {reason}");
            }
        }
        println!("{}", events.finish().await?.answers.join("\n"));
        Ok(())
    });
}
