use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

async fn judge(_: &Job) -> Result<((), bool)> {
    Ok(((), true))
}

async fn takes_text(_: &Job, _: &Context, _: String) -> Result<()> {
    Ok(())
}

struct Unique;

async fn consume(_: &Job, _: &Context, _: Unique) -> Result<()> {
    Ok(())
}

graph! {
    Flow<Job> {
        nodes {
            #[retyr(3)] a = work,
            #[retry(0)] b = work,
            #[timeout(30)] c = work,
            #[cfg(test)] d = work,
            #[on_error(takes_text)] e = work,
            #[on_error(work)] judge,
            #[retry(2)] consume,
        }
        START -> a -> b -> c -> d -> e -> judge;
        judge(good) -> if good { END } else { consume(Unique) };
        consume -> END;
    }
}

fn main() {}
