use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    count: u32,
    #[reduce(append)]
    notes: Vec<String>,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Flow<Job> {
        nodes {
            work,
            not_async = |job| Ok(Job::update().count(job.count)),
            no_result = async |job| Job::update().count(job.count),
            not_send = async |_| {
                let shared = std::rc::Rc::new(1);
                std::future::ready(()).await;
                Ok(((), *shared > 0))
            },
        }
        START -> work -> not_async -> no_result -> not_send;
        not_send(done) -> if done { END } else { work };
    }
}

fn main() {}
