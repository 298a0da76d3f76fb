//! One WebTransport session. A connection has only one, and its request is on stream 0.

use std::{
    error::Error,
    pin::Pin,
    task::{Context, Poll},
};

use bytes::Bytes;
use farcall_core::internal::link::LANES;
use quinn::{Connection, ConnectionError, SendStream, VarInt};
use tokio::time::timeout;
use web_transport_proto::{Capsule, ConnectResponse, Frame, Settings};

use super::http3;
use crate::{
    lanes::{Violation, peer_close_timeout},
    quic::{
        carrier::{Carrier, StreamKind},
        settings::CLOSE_NORMAL,
    },
    web_wire,
};

/// HTTP/3 opens a control stream and two for QPACK. A browser may add one of a reserved type.
const HTTP3_STREAMS: u32 = 4;

pub(super) struct Session {
    /// A browser gives the connection up if this stream ends.
    _control: SendStream,
    response: SendStream,
    /// It is `None` once the page has ended the session.
    end: Option<Pin<Box<dyn Future<Output = Option<Bytes>> + Send>>>,
    close: Option<Capsule>,
}

impl Session {
    /// Answers the browser's request, and returns it with the session.
    pub(super) async fn accept(
        connection: &Connection,
    ) -> Result<(Self, http3::Request), Box<dyn Error + Send + Sync>> {
        connection.set_max_concurrent_bi_streams(1u32.into());
        connection.set_max_concurrent_uni_streams((LANES as u32 + HTTP3_STREAMS).into());
        let mut settings = Settings::default();
        settings.enable_webtransport(1);
        let mut control = connection.open_uni().await?;
        settings.write(&mut control).await?;

        let (mut response, mut request) = connection.accept_bi().await?;
        let parsed = http3::read_request(&mut request).await?;
        ConnectResponse::OK.write(&mut response).await?;
        let end = Box::pin(http3::read_end(request));
        Ok((Self { _control: control, response, end: Some(end), close: None }, parsed))
    }

    /// Sends the reason, and waits until the browser has ended the session too. Only then has the page been told.
    async fn send_close(&mut self, connection: &Connection) -> Option<()> {
        let mut capsule = Vec::new();
        self.close.take()?.encode(&mut capsule);
        let mut frame = Vec::new();
        Frame::DATA.encode(&mut frame);
        web_transport_proto::VarInt::from_u32(capsule.len() as u32).encode(&mut frame);
        frame.extend(capsule);
        // The lanes of a slow client may have filled the window.
        connection.set_send_window(u64::MAX);
        self.response.set_priority(i32::MAX).ok()?;
        self.response.write_all(&frame).await.ok()?;
        self.response.finish().ok()?;
        self.end.take()?.await.map(drop)
    }
}

impl Carrier for Session {
    const STREAM_HEADER: &'static [u8] = &[0x40, 0x54, 0];
    const IS_BROWSER: bool = true;

    fn stream_kind(header: &[u8]) -> Result<StreamKind, Violation> {
        http3::stream_kind(header)
    }

    fn wrap_datagram(payload: Bytes) -> Bytes {
        [&[0], &payload[..]].concat().into()
    }

    fn unwrap_datagram(datagram: &[u8]) -> Option<&[u8]> {
        http3::datagram_payload(datagram)
    }

    fn poll_end(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let reason = std::task::ready!(self.end.as_mut().map_or(Poll::Pending, |end| end.as_mut().poll(cx)));
        self.end = None;
        Poll::Ready(reason)
    }

    fn close_reason(_: ConnectionError) -> Option<Bytes> {
        None
    }

    fn close(&mut self, _: &Connection, code: VarInt, reason: &[u8]) {
        let reason =
            if code == CLOSE_NORMAL { web_wire::write_reason(reason) } else { String::from_utf8_lossy(reason).into() };
        self.close = Some(Capsule::CloseWebTransportSession { code: code.into_inner() as u32, reason });
    }

    async fn finish(mut self, connection: &Connection) {
        let _ = timeout(peer_close_timeout(connection.rtt()), self.send_close(connection)).await;
        connection.close(http3::NO_ERROR, &[]);
    }
}
