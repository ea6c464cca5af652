//! Where a server is, and how a connection to it is opened.

use std::fmt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use graph_runtime::BoxError;
use rmcp::ServiceExt;

use crate::error::{self, Secrets};
use crate::process::{self, Process};
use crate::session::{Listener, Session};
use crate::{Connection, Error, http};

/// A list that goes on for longer is taken to be endless.
const MAX_PAGES: usize = 1000;

/// An MCP server to connect to: a program to start, or a URL.
///
/// ```no_run
/// use std::time::Duration;
///
/// # async fn example(token: &str) -> Result<(), graph_mcp::Error> {
/// let connection = graph_mcp::Server::http("https://example.com/mcp")
///     .header("authorization", format!("Bearer {token}"))
///     .timeout(Duration::from_secs(10))
///     .connect()
///     .await?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Server {
    place: Place,
    /// What errors call it. A whole command line or URL may hold a key.
    label: String,
    headers: Vec<(String, String)>,
    prefix: Option<String>,
    timeout: Duration,
    connect_timeout: Duration,
}

enum Place {
    Program(Box<Command>),
    Url(String),
}

impl Server {
    /// A program that speaks on its standard input and output. No shell reads its arguments. It inherits
    /// the environment and standard error, unless `command` says otherwise.
    pub fn command(command: Command) -> Self {
        let label = command.get_program().to_string_lossy().into_owned();
        Self::new(Place::Program(command.into()), label)
    }

    /// The program that a command line starts, through `sh -c`, or `cmd /C` on Windows. If any part of
    /// the line would come from your users, use [`command`](Self::command).
    pub fn shell(line: &str) -> Self {
        let first = line
            .split_whitespace()
            .next()
            .filter(|word| !word.contains('='));
        let label = first.unwrap_or("shell command").to_owned();
        Self::new(Place::Program(process::shell(line).into()), label)
    }

    /// A server that speaks streamable HTTP at `url`.
    pub fn http(url: &str) -> Self {
        let label = http::origin(url).unwrap_or_else(|| "URL".to_owned());
        Self::new(Place::Url(url.to_owned()), label)
    }

    fn new(place: Place, label: String) -> Self {
        Self {
            place,
            label,
            headers: Vec::new(),
            prefix: None,
            timeout: Duration::from_secs(60),
            connect_timeout: Duration::from_secs(60),
        }
    }

    /// Sets a header of every request over HTTP. Its value is struck from errors.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Names each of its tools `PREFIX_NAME`, so that the names do not depend on what other servers offer.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Sets how long one call may take. The default is a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets how long the server may take to start and to list its tools. The default is a minute.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// Starts or reaches the server, and lists its tools.
    ///
    /// # Errors
    ///
    /// If the URL or a header is invalid, or the server cannot be started or reached, exits, refuses, or
    /// does not answer in time. No process is then left running.
    pub async fn connect(self) -> Result<Connection, Error> {
        let (label, timeout, mut secrets) =
            (self.label.clone(), self.connect_timeout, Secrets::default());
        let cause = match tokio::time::timeout(timeout, Box::pin(self.open(&mut secrets))).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(cause)) => secrets.strike(cause.to_string()),
            Err(_) => format!("it did not answer within {timeout:?}"),
        };
        Err(Error(format!(
            "cannot connect to the MCP server `{label}`: {cause}"
        )))
    }

    async fn open(self, secrets: &mut Secrets) -> Result<Connection, BoxError> {
        let (service, process) = match self.place {
            Place::Url(url) => {
                let transport = http::transport(&url, &self.headers, secrets)?;
                (Listener::new().serve(transport).await, None)
            }
            Place::Program(_) if !self.headers.is_empty() => {
                return Err("a program takes no headers; set its environment instead".into());
            }
            Place::Program(command) => {
                let (process, pipes) = Process::spawn(*command)?;
                (Listener::new().serve(pipes).await, Some(process))
            }
        };
        let service = match service {
            Ok(service) => service,
            Err(error) => {
                let mut cause = error::of_handshake(&error);
                if let Some(process) = process
                    && let Some(status) = process.end().await
                {
                    cause = format!("it ended with {status} ({cause})");
                }
                return Err(cause.into());
            }
        };

        let info = service.peer_info().ok_or("it did not describe itself")?;
        let mut listed = Vec::new();
        if info.capabilities.tools.is_some() {
            let pages = service.list_all_tools_with_max_pages(MAX_PAGES).await;
            listed = pages.map_err(|error| error::of_request(&error))?.items;
        }
        Ok(Connection {
            session: Arc::new(Session::new(
                service,
                process,
                self.timeout,
                secrets.clone(),
            )),
            listed: listed.into(),
            name: (info.server_info.as_ref())
                .map_or("mcp", |server| &server.name)
                .to_owned(),
            prefix: self.prefix,
        })
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.label).finish()
    }
}
