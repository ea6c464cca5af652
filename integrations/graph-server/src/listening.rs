//! A port of the server's own, and the connections to it.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use axum::{Extension, extract::ConnectInfo, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
};
use tower::Layer;

use crate::Server;

/// How long a connection may take to send its next request's headers. Proxies keep an idle one for a
/// minute, and must be the first to close it.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// How long clients get to read the rest of their answers once the runs have ended.
const FAREWELL: Duration = Duration::from_secs(5);

/// A server with an open port, from [`ServerBuilder::listen`](crate::ServerBuilder::listen).
#[derive(Debug)]
#[must_use = "nothing is answered until `serve` is awaited"]
pub struct Listening {
    server: Server,
    listener: TcpListener,
    address: SocketAddr,
}

impl Listening {
    pub(crate) fn bind(server: Server, address: SocketAddr) -> io::Result<Self> {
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
        let mut connections = JoinSet::new();
        let accepting = async {
            loop {
                let (stream, peer) = Listener::accept(&mut listener).await;
                while connections.try_join_next().is_some() {}
                connections.spawn(converse(server.clone(), stream, peer));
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
        let closing = async { while connections.join_next().await.is_some() {} };
        _ = tokio::time::timeout(FAREWELL, closing).await;
        Ok(())
    }
}

/// Serves one connection. `axum::serve` would wait for its headers for ever.
async fn converse(server: Server, stream: TcpStream, peer: SocketAddr) {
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
