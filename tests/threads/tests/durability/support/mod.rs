pub mod tap;

use std::{
    fmt::Debug,
    sync::{Arc, Mutex},
    time::Duration,
};

use graph_postgres::PostgresStore;
use graph_runtime::store::{Batch, Claim, Key, Lease, Record, ThreadId};
pub use graph_runtime::{CheckpointId, Origin, Phase, Status, prelude::*};
pub use graph_thread_tests::AnyStore;

/// Makes three tests of each `async fn(AnyStore) -> Result<()>`.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::support::Result;

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn memory() -> Result<()> {
                super::$test(std::sync::Arc::new(graph_runtime::store::MemoryStore::new())).await
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() -> Result<()> {
                let folder = tempfile::tempdir()?;
                let store = graph_sqlite::SqliteStore::open(folder.path().join("test.db")).await?;
                super::$test(std::sync::Arc::new(store)).await
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() -> Result<()> {
                super::$test(crate::support::empty_postgres().await?).await
            }
        }
    )*};
}

pub fn var(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is set by .ci/checks/postgres.sh"))
}

/// A name that no other test, or earlier run of this one, has used.
pub fn unique() -> String {
    format!("test_{:x}", fastrand::u64(..))
}

pub async fn empty_postgres() -> Result<AnyStore> {
    let store = PostgresStore::builder(var("GRAPH_POSTGRES_URL")).schema(unique());
    Ok(Arc::new(store.pool_size(2).connect().await?))
}

/// The state of most graphs here.
#[derive(State, Clone, Debug, Default, PartialEq)]
pub struct Doc {
    pub title: String,
    #[reduce(append)]
    pub log: Vec<String>,
    #[reduce(add)]
    pub count: u8,
}

pub type Logged = Result<Update![Doc: log]>;

pub fn log(line: impl Into<String>) -> Logged {
    Ok(Doc::update().log(vec![line.into()]))
}

pub fn nothing() -> Update<Doc> {
    Doc::update()
}

pub fn titled(title: &str) -> Update<Doc> {
    Doc::update().title(title.into())
}

/// A node that logs its own name.
pub async fn mark(_: &Doc, ctx: &Context<Calls>) -> Logged {
    ctx.deps().add(ctx.id());
    log(ctx.id().to_string())
}

/// A node that asks for a word, and logs it.
pub async fn inquire(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    let word: String = ctx.ask("word", &doc.title).await?;
    log(format!("{}{word}", doc.title))
}

/// What nodes did, outside any state.
#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    pub fn add(&self, call: impl ToString) {
        self.0.lock().unwrap().push(call.to_string());
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub fn count(&self, call: &str) -> usize {
        self.all().iter().filter(|made| *made == call).count()
    }
}

/// Unwraps a run's result.
pub trait Expect<S, Output> {
    fn done(self) -> Output;
    fn paused(self) -> Status<S>;
}

impl<S: Debug, Output: Debug> Expect<S, Output> for Result<Outcome<S, Output>, RunError> {
    #[track_caller]
    fn done(self) -> Output {
        match self {
            Ok(Outcome::Done(output)) => output,
            other => panic!("the run should finish: {other:#?}"),
        }
    }

    #[track_caller]
    fn paused(self) -> Status<S> {
        match self {
            Ok(Outcome::Paused(status)) => *status,
            other => panic!("the run should pause: {other:#?}"),
        }
    }
}

/// Checks that a call failed in this way, with a message that holds `text`.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T, RunError>, kind: ErrorKind, text: &str) -> RunError {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error:?}");
    assert!(error.to_string().contains(text), "{text:?} in {error:?}");
    error
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    let waited = tokio::time::timeout(Duration::from_secs(120), wait).await;
    waited.expect("the condition should come true");
}

pub async fn records(store: &AnyStore, id: &str) -> Result<Vec<Record>> {
    let id = ThreadId::new(id)?;
    Ok(store.read(&id, Key::MIN..=Key::MAX, usize::MAX).await?)
}

/// Makes `put` the thread's only records.
pub async fn overwrite(store: &AnyStore, id: &str, put: Vec<Record>) -> Result<()> {
    let lease = Lease::new(ThreadId::new(id)?, Lease::MAX_TTL);
    store.acquire(&lease, Claim::IfFree).await?;
    let delete = vec![Key::MIN..=Key::MAX];
    store.write(&lease, Batch { delete, put }).await?;
    Ok(store.release(&lease).await?)
}
