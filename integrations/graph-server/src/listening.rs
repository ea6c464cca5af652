//! A port of the server's own, and the connections to it.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use axum::{Extension, extract::ConnectInfo, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::Layer;

use crate::{ServeError, Server, ServerBuilder, clock};

/// How long a connection may take to send its next request's headers. Proxies keep an idle one for a
/// minute, and must be the first to close it.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// How long clients get to read the rest of their responses once the runs have ended.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

impl ServerBuilder {
    /// Starts the server on a port of 127.0.0.1. Port 0 picks a free one.
    ///
    /// # Errors
    ///
    /// As for [`listen_on`](Self::listen_on).
    pub async fn listen(self, port: u16) -> Result<Listening, ServeError> {
        self.listen_on((Ipv4Addr::LOCALHOST, port)).await
    }

    /// Starts the server on any address. One that is not loopback needs authentication.
    ///
    /// # Errors
    ///
    /// As for [`start`](Self::start), and if the address lacks authentication or cannot be bound.
    pub async fn listen_on(self, address: impl Into<SocketAddr>) -> Result<Listening, ServeError> {
        let address = address.into();
        let server = self.allow_host(address.ip().to_string()).prepare()?;
        let listening = Listening::bind(server.clone(), address);
        let listening = listening.map_err(|cause| ServeError::Bind(address, cause))?;
        clock::start(&server.app);
        Ok(listening)
    }
}

/// A server with an open port, from [`ServerBuilder::listen`].
#[derive(Debug)]
#[must_use = "nothing is answered until `serve` is awaited"]
pub struct Listening {
    server: Server,
    listener: TcpListener,
    address: SocketAddr,
}

impl Listening {
    fn bind(server: Server, address: SocketAddr) -> io::Result<Self> {
        let socket = match address.ip() {
            IpAddr::V4(_) => TcpSocket::new_v4()?,
            IpAddr::V6(_) => TcpSocket::new_v6()?,
        };
        // On Windows this option would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        Ok(Self {
            server,
            address: socket.local_addr()?,
            listener: socket.listen(4096)?,
        })
    }

    /// The address, with the port that was picked.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until Ctrl-C or SIGTERM, and then [drains](Server::shutdown).
    ///
    /// # Errors
    ///
    /// If the process cannot listen for signals.
    pub async fn serve(self) -> io::Result<()> {
        #[cfg(unix)]
        let mut terminate =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        #[cfg(windows)]
        let mut terminate = tokio::signal::windows::ctrl_close()?;
        self.serve_until(async move {
            tokio::select! {
                Ok(()) = tokio::signal::ctrl_c() => {}
                _ = terminate.recv() => {}
            }
        })
        .await
    }

    /// Serves until `stop` finishes, and then [drains](Server::shutdown).
    ///
    /// # Errors
    ///
    /// None at present: a connection that cannot be accepted is tried again.
    pub async fn serve_until(self, stop: impl Future) -> io::Result<()> {
        let (server, mut listener) = (self.server, self.listener);
        let (connections, abort) = (TaskTracker::new(), CancellationToken::new());
        // No connection outlives this call, even if its future is dropped.
        let _abort_on_return = abort.drop_guard_ref();
        let accepting = async {
            loop {
                let (stream, peer) = Listener::accept(&mut listener).await;
                let serving = serve_connection(server.clone(), stream, peer);
                connections.spawn(abort.clone().run_until_cancelled_owned(serving));
            }
        };
        // Clients can still read and cancel while the runs drain.
        let stopping = async {
            stop.await;
            server.shutdown().await;
        };
        tokio::select! {
            () = accepting => {}
            () = stopping => {}
        }
        drop(listener);
        connections.close();
        _ = tokio::time::timeout(CLOSE_TIMEOUT, connections.wait()).await;
        Ok(())
    }
}

/// Serves one connection. `axum::serve` would wait for its headers for ever.
async fn serve_connection(server: Server, stream: TcpStream, peer: SocketAddr) {
    // Tokens are small writes that must not wait for each other.
    _ = stream.set_nodelay(true);
    let service = Extension(ConnectInfo(peer)).layer(server.router());
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service));
    tokio::select! {
        _ = &mut connection => {}
        () = server.app.runs.drained() => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            _ = connection.await;
        }
    }
}
