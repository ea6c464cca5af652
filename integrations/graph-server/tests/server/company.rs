//! What the tests of tenants, timers and the catalog share: their graphs, and each kind of catalog.

use std::time::{Duration, SystemTime};

use axum::http::{StatusCode, request::Parts};
use graph_memory::Memory;
use graph_postgres::PostgresStore;
use graph_runtime::{prelude::*, store::MemoryStore};
use graph_server::{Identity, RunConfig, Server, ServerBuilder};
use graph_sqlite::SqliteStore;
use serde_json::{Value, json};

use crate::{
    client::{Client, reply, request},
    graphs::{postgres, with_graphs},
};

#[derive(State, Clone, Default)]
pub struct Case {
    /// Milliseconds to wait.
    wait: u64,
    role: String,
    notes: String,
    #[reduce(append)]
    log: Vec<String>,
}

fn note(text: impl Into<String>) -> Result<Update<Case>> {
    Ok(Case::update().log(vec![text.into()]))
}

fn after(case: &Case) -> SystemTime {
    SystemTime::now() + Duration::from_millis(case.wait)
}

/// Logs who it runs for, and remembers that it did.
async fn sign(_: &Case, ctx: &Context) -> Result<Update<Case>> {
    let (who, config): (&Identity, &RunConfig) = (ctx.context()?, ctx.context()?);
    ctx.context::<Memory>()?
        .put(
            ["visits"],
            &config.run_id,
            json!({ "thread": config.thread_id }),
        )
        .await?;
    let tone = config
        .context
        .get("tone")
        .and_then(Value::as_str)
        .unwrap_or("plain");
    Ok(note(format!("{} {tone}", who.owner()))?.notes("for staff".into()))
}

async fn rest(case: &Case, ctx: &Context) -> Result<()> {
    Ok(ctx.sleep_until("rest", after(case)).await?)
}

async fn confirm(case: &Case, ctx: &Context) -> Result<Update<Case>> {
    note(
        ctx.ask_until("confirm", "Go on?", after(case), "timed out".to_owned())
            .await?,
    )
}

graph! { Signer<Case> { nodes { sign } START -> sign -> END; } }
graph! { Office<Case> { nodes { desk = Signer } START -> desk -> END; } }
graph! { Rester<Case> { nodes { rest, sign } START -> rest -> sign -> END; } }
graph! { Confirmer<Case> { nodes { confirm } START -> confirm -> END; } }

/// A database, from which any number of servers can be built.
#[derive(Clone)]
pub enum Base {
    Store(MemoryStore),
    Sqlite(SqliteStore),
    Postgres(PostgresStore),
}

impl Base {
    pub async fn postgres() -> Self {
        Self::Postgres(postgres(&format!("base_{:x}", fastrand::u64(..))).await)
    }

    pub fn bare(&self) -> ServerBuilder {
        match self.clone() {
            Self::Store(store) => Server::builder(store),
            Self::Sqlite(store) => Server::sqlite(store),
            Self::Postgres(store) => Server::postgres(store),
        }
    }

    pub fn store(&self) -> std::sync::Arc<dyn graph_runtime::store::Store> {
        match self.clone() {
            Self::Store(store) => std::sync::Arc::new(store),
            Self::Sqlite(store) => std::sync::Arc::new(store),
            Self::Postgres(store) => std::sync::Arc::new(store),
        }
    }

    pub fn builder(&self) -> ServerBuilder {
        let server = with_graphs(self.bare()).memory(Memory::new());
        server
            .graph("signer", Signer)
            .graph("office", Office)
            .graph("rester", Rester)
            .graph("confirmer", Confirmer)
    }

    pub async fn serve(&self) -> Client {
        Client::of(self.builder()).await
    }

    /// A server whose tenants name themselves in a header.
    pub async fn serve_tenants(&self) -> Client {
        Client::of(self.builder().identify(identify)).await
    }
}

pub async fn identify(request: Parts) -> Result<Identity, StatusCode> {
    let name = request
        .headers
        .get("x-tenant")
        .and_then(|name| name.to_str().ok());
    name.map(Identity::new).ok_or(StatusCode::UNAUTHORIZED)
}

/// Makes a test of an `async fn(Base)` for each of these kinds of catalog.
macro_rules! on_catalogs {
    (@test $test:ident [$($kind:ident),*]) => {
        mod $test {
            use crate::company::{Base, on_catalogs};
            $(on_catalogs!(@$kind $test);)*
        }
    };
    (@store $test:ident) => {
        #[tokio::test]
        async fn store() {
            super::$test(Base::Store(Default::default())).await;
        }
    };
    (@sqlite $test:ident) => {
        #[tokio::test]
        async fn sqlite() {
            let folder = tempfile::tempdir().unwrap();
            let file = graph_sqlite::SqliteStore::builder(folder.path().join("test.db"));
            let file = file.durability(graph_runtime::store::Durability::Relaxed);
            super::$test(Base::Sqlite(file.open().await.unwrap())).await;
        }
    };
    (@postgres $test:ident) => {
        #[tokio::test]
        #[ignore = "needs PostgreSQL"]
        async fn postgres() {
            super::$test(Base::postgres().await).await;
        }
    };
    ($kinds:tt $($test:ident),* $(,)?) => {$(on_catalogs!(@test $test $kinds);)*};
}
pub(crate) use on_catalogs;

impl Client {
    /// Sends a request as a tenant, whom a server without tenants takes no notice of.
    pub async fn call_as(
        &self,
        tenant: &str,
        method: &str,
        path: &str,
        body: Value,
    ) -> (u16, Value) {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        reply(
            self.send(request(method, path).header("x-tenant", tenant), body)
                .await,
        )
        .await
    }

    /// The body of a response that must be a success.
    pub async fn ok_as(&self, tenant: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, body) = self.call_as(tenant, method, path, body).await;
        assert!(
            (200..300).contains(&status),
            "{method} {path}: {status} {body}"
        );
        body
    }

    pub async fn ok(&self, method: &str, path: &str, body: Value) -> Value {
        self.ok_as("anyone", method, path, body).await
    }

    pub async fn log(&self, thread: &str) -> Value {
        self.get(&format!("/threads/{thread}")).await["values"]["log"].take()
    }
}

/// Adds fields to a request's body.
pub fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    body
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), waiting)
        .await
        .expect("the condition should come true");
}
