//! One connection, which leads either straight to a server or to a pooler such as PgBouncer.

use std::future::poll_fn;

use deadpool_postgres::ClientWrapper;
use graph_runtime::store::Durability;
use tokio::sync::mpsc;
use tokio_postgres::{AsyncMessage, Config, Error, Row, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{
    process_id,
    sql::{self, Statement},
};

pub(crate) type Params<'a> = [&'a (dyn ToSql + Sync)];

/// Notifications past this many are dropped until some have been read.
const NOTIFICATIONS: usize = 256;

pub(crate) struct Connection {
    pub client: ClientWrapper,
    /// Whether the server took writes when the connection was made.
    pub is_writable: bool,
    /// The payloads of the channels that it listens to.
    pub notifications: mpsc::Receiver<String>,
    route: Route,
}

enum Route {
    /// The server's session is ours alone, so it keeps our settings and prepared statements.
    Direct,
    /// Other clients may use the session between our transactions, so we leave nothing in it.
    Pooled { begin: String },
}

impl Connection {
    pub async fn open(
        config: &Config,
        tls: MakeRustlsConnect,
        durability: Durability,
    ) -> Result<Self, Error> {
        let (client, mut driver) = config.connect(tls).await?;
        let (sender, notifications) = mpsc::channel(NOTIFICATIONS);
        let drive = async move {
            while let Some(Ok(message)) = poll_fn(|cx| driver.poll_message(cx)).await {
                if let AsyncMessage::Notification(notification) = message {
                    _ = sender.try_send(notification.payload().to_owned());
                }
            }
        };
        let client = ClientWrapper::new(client, tokio::spawn(drive));
        let about = "SELECT pg_backend_pid(), current_setting('transaction_read_only') = 'off'";
        let about = client.query_typed_one(about, &[]).await?;
        let (backend, is_writable) = (about.try_get(0)?, about.try_get(1)?);
        // A pooler announces a made-up id, since it has not yet chosen a server process for us.
        let route = if process_id::announced(&client).await == Some(backend) {
            client
                .batch_execute(&sql::set_up_session(durability))
                .await?;
            Route::Direct
        } else {
            let begin = sql::begin_pooled(durability, is_writable);
            Route::Pooled { begin }
        };
        Ok(Self {
            client,
            is_writable,
            notifications,
            route,
        })
    }

    /// It gives `false` behind a pooler, since the session is not ours to leave listening.
    pub async fn listen(&self, channel: &str) -> Result<bool, Error> {
        match self.route {
            Route::Direct => self
                .client
                .batch_execute(&format!("LISTEN {channel}"))
                .await
                .map(|()| true),
            Route::Pooled { .. } => Ok(false),
        }
    }

    /// Runs the statement and commits it, in one round trip on either route.
    pub async fn query(&self, sql: &Statement, params: &Params<'_>) -> Result<Vec<Row>, Error> {
        let client = &self.client;
        let begin = match &self.route {
            Route::Direct if sql.settings.is_empty() => {
                let prepared = client.prepare_typed_cached(&sql.text, &sql.types).await?;
                return client.query(&prepared, params).await;
            }
            Route::Direct => sql::BEGIN,
            Route::Pooled { begin } => begin,
        };
        let begin = [begin, &sql.settings].concat();
        let params = Vec::from_iter(params.iter().copied().zip(sql.types.iter().cloned()));
        // The driver sends each request when it is first polled, and does not wait for the one before.
        // After a failure, the server takes the `COMMIT` as a rollback.
        let (begun, rows, committed) = tokio::join!(
            biased;
            client.batch_execute(&begin),
            client.query_typed(&sql.text, &params),
            client.batch_execute("COMMIT"),
        );
        begun.and(rows).and_then(|rows| committed.map(|()| rows))
    }
}
