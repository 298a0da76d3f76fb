//! How lanes, datagrams and the close reason travel on a QUIC connection: as they are, or inside WebTransport.

use std::task::{Context, Poll};

use bytes::Bytes;
use quinn::{Connection, ConnectionError, VarInt};

use super::settings::CLOSE_NORMAL;
use crate::lanes::Violation;

/// What the first bytes of a peer's stream say about it.
#[derive(Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "web"), allow(dead_code, reason = "only WebTransport has longer headers, and other streams"))]
pub(super) enum StreamKind {
    /// More bytes are needed.
    Incomplete,
    /// The stream is a lane with this prefix.
    Lane(u8),
    /// The stream belongs to the carrier, and its bytes are discarded.
    Foreign,
}

pub(super) trait Carrier: Send {
    /// What a stream has before the prefix of its lane.
    const STREAM_HEADER: &'static [u8];
    /// Whether a browser stands between QUIC and the peer's code. A browser acknowledges data that the page has not
    /// read, and discards that data at a close. It also resets all streams before it tells why the session has ended.
    const IS_BROWSER: bool;

    /// `header` is all that has been read of the stream, and grows by one byte between two calls.
    fn stream_kind(header: &[u8]) -> Result<StreamKind, Violation>;
    fn wrap_datagram(payload: Bytes) -> Bytes;
    fn unwrap_datagram(datagram: &[u8]) -> Option<&[u8]>;
    /// Is ready if the peer has ended the session on a connection that is still open. It gives the peer's reason, or
    /// `None` if the connection counts as lost.
    fn poll_end(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>>;
    /// Returns the peer's reason, if the connection has ended with a normal close.
    fn close_reason(error: ConnectionError) -> Option<Bytes>;
    /// Closes the connection, or leaves that to [`finish`](Self::finish).
    fn close(&mut self, connection: &Connection, code: VarInt, reason: &[u8]);
    /// Runs after the game has been told that the connection has ended.
    fn finish(self, connection: &Connection) -> impl Future<Output = ()> + Send;
}

/// farcall's own protocol, which adds nothing to QUIC.
pub(super) struct PlainQuic;

impl Carrier for PlainQuic {
    const STREAM_HEADER: &'static [u8] = &[];
    const IS_BROWSER: bool = false;

    fn stream_kind(header: &[u8]) -> Result<StreamKind, Violation> {
        Ok(header.first().map_or(StreamKind::Incomplete, |&prefix| StreamKind::Lane(prefix)))
    }

    fn wrap_datagram(payload: Bytes) -> Bytes {
        payload
    }

    fn unwrap_datagram(datagram: &[u8]) -> Option<&[u8]> {
        Some(datagram)
    }

    fn poll_end(&mut self, _: &mut Context<'_>) -> Poll<Option<Bytes>> {
        Poll::Pending
    }

    fn close_reason(error: ConnectionError) -> Option<Bytes> {
        match error {
            ConnectionError::ApplicationClosed(close) if close.error_code == CLOSE_NORMAL => Some(close.reason),
            _ => None,
        }
    }

    fn close(&mut self, connection: &Connection, code: VarInt, reason: &[u8]) {
        connection.close(code, reason);
    }

    async fn finish(self, _: &Connection) {}
}
