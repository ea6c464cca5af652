//! The process id that the other end of a connection announced when it let us in.
//!
//! The driver has no accessor for the id, but writes it into a cancel request. So this module has
//! the driver write one into memory. Nothing is sent anywhere.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::{
    Client,
    tls::{ChannelBinding, TlsConnect, TlsStream},
};

pub(crate) async fn announced(client: &Client) -> Option<i32> {
    let (mut written, token) = (Vec::new(), client.cancel_token());
    let request = token.cancel_query_raw(Capture(&mut written), SkipHandshake);
    request.await.ok()?;
    // A cancel request ends with the id and a secret key, of four bytes each.
    let id = written.last_chunk::<8>()?.first_chunk()?;
    Some(i32::from_be_bytes(*id))
}

/// A stream that keeps what is written to it, and agrees to TLS if it is asked.
struct Capture<'a>(&'a mut Vec<u8>);

impl AsyncRead for Capture<'_> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut &b"S"[..]).poll_read(context, buffer)
    }
}

impl AsyncWrite for Capture<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl TlsStream for Capture<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

struct SkipHandshake;

impl<'a> TlsConnect<Capture<'a>> for SkipHandshake {
    type Stream = Capture<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Capture<'a>, Infallible>>;

    fn connect(self, stream: Capture<'a>) -> Self::Future {
        ready(Ok(stream))
    }
}
