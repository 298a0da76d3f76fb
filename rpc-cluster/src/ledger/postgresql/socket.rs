//! A socket that notes when bytes pass, so that a slow link can be told from a dead one.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::Duration,
};

use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

/// Keep-alive packets stop a firewall from forgetting a connection that is rarely used.
const KEEP_ALIVE: Duration = Duration::from_secs(5);

pub(super) enum Address {
    Tcp(SocketAddr),
    #[cfg(unix)]
    Unix(std::path::PathBuf),
}

/// The socket sets these flags, and their reader resets them.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) has_read: AtomicBool,
    pub(super) has_written: AtomicBool,
}

trait Stream: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Stream for T {}

pub(super) struct Socket {
    stream: Pin<Box<dyn Stream>>,
    pub(super) activity: Arc<Activity>,
}

impl Socket {
    pub(super) async fn connect(address: &Address, keeps_alive: bool) -> io::Result<Self> {
        let stream: Pin<Box<dyn Stream>> = match address {
            Address::Tcp(address) => {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                if keeps_alive {
                    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
                }
                Box::pin(stream)
            }
            #[cfg(unix)]
            Address::Unix(path) => Box::pin(tokio::net::UnixStream::connect(path).await?),
        };
        Ok(Self { stream, activity: Arc::default() })
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let poll = self.stream.as_mut().poll_read(cx, buffer);
        self.activity.has_read.fetch_or(poll.is_ready(), Relaxed);
        poll
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let poll = self.stream.as_mut().poll_write(cx, bytes);
        self.activity.has_written.fetch_or(poll.is_ready(), Relaxed);
        poll
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_shutdown(cx)
    }
}
