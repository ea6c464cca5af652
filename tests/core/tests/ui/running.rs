use graph_runtime::prelude::*;

#[derive(Clone, Default)]
struct Socket;

#[derive(State, Clone, Default)]
struct Live {
    socket: Socket,
}

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn poll(_: &Live) -> Result<()> {
    Ok(())
}

async fn connect(_: &Job) -> Result<((), Socket)> {
    Ok(((), Socket))
}

graph! { InState<Live> { nodes { poll } START -> poll -> END; } }
graph! { Returned<Job> { nodes { connect } START -> connect; connect(_socket) -> END; } }
graph! { NeedsDeps<Job, String> { nodes { connect } START -> connect -> END; } }

fn main() {
    // In memory, neither needs serde.
    let _ = (InState.invoke(Live::default()), Returned.invoke(Job::default()));

    let store = graph_runtime::store::MemoryStore::new();
    let _ = InState.thread(&store, "a");
    let _ = Returned.thread(&store, "b");
    let _ = NeedsDeps.invoke(Job::default());
}
