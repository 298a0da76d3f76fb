//! Parses what a browser sends in HTTP/3. Each function reads a bounded number of bytes.

use bytes::Bytes;
use quinn::VarInt;
use tokio::io::{AsyncRead, AsyncReadExt};
use web_transport_proto::{Capsule, ConnectRequest, Http3CapsuleReader, StreamUni, http::header::ORIGIN};

use crate::{lanes::Violation, quic::carrier::StreamKind, web_wire};

pub(in crate::quic) const ALPN: &[u8] = b"h3";
/// `H3_NO_ERROR`.
pub(super) const NO_ERROR: VarInt = VarInt::from_u32(0x100);
/// `H3_GENERAL_PROTOCOL_ERROR`.
pub(super) const PROTOCOL_ERROR: VarInt = VarInt::from_u32(0x101);
/// The most that a request may have, and also the most that may follow it on its stream. A hello has the same limit.
const MAX_REQUEST_BYTES: u64 = 16 << 10;

/// A page's request for a session.
pub(super) struct Request {
    /// It is empty if the request names none.
    pub(super) origin: String,
    /// The page does not want to play here, but asks for the host that has this code.
    pub(super) code: Option<String>,
}

pub(super) async fn read_request(stream: impl AsyncRead + Unpin) -> Result<Request, String> {
    let mut stream = stream.take(MAX_REQUEST_BYTES);
    let request = ConnectRequest::read(&mut stream).await.map_err(|error| match stream.limit() {
        0 => format!("the request is larger than {MAX_REQUEST_BYTES} bytes"),
        _ => format!("this is not a request for WebTransport: {error}"),
    })?;
    let code = request.url.path().strip_prefix(web_wire::CODE_PATH).map(str::to_owned);
    if code.is_none() && request.url.path() != web_wire::PATH {
        return Err(format!("this server has only the path {}", web_wire::PATH));
    }
    let origin = request.headers.get(ORIGIN).and_then(|origin| origin.to_str().ok()).unwrap_or_default().to_owned();
    Ok(Request { origin, code })
}

/// Reads the rest of a request's stream, until the session ends. Returns the page's reason, or `None` if the connection
/// counts as lost.
pub(super) async fn read_end(stream: impl AsyncRead + Unpin) -> Option<Bytes> {
    let mut capsules = Http3CapsuleReader::new(stream.take(MAX_REQUEST_BYTES));
    loop {
        match capsules.read().await.ok()? {
            Some(Capsule::CloseWebTransportSession { code, reason }) => return web_wire::read_reason(code, &reason),
            Some(_) => {}
            // WebTransport counts the plain end of the stream as a normal close.
            None => return Some(Bytes::new()),
        }
    }
}

/// A lane's stream begins with the type of WebTransport, the id of the session, and the prefix of the lane.
pub(super) fn stream_kind(mut header: &[u8]) -> Result<StreamKind, Violation> {
    let Ok(kind) = StreamUni::decode(&mut header) else { return Ok(StreamKind::Incomplete) };
    if kind != StreamUni::WEBTRANSPORT {
        return Ok(StreamKind::Foreign);
    }
    match (web_transport_proto::VarInt::decode(&mut header).map(u64::from), header) {
        (Ok(0), [prefix, ..]) => Ok(StreamKind::Lane(*prefix)),
        (Ok(0) | Err(_), _) => Ok(StreamKind::Incomplete),
        (Ok(_), _) => Err(Violation("a stream belongs to another session")),
    }
}

/// A datagram begins with the id of its session, divided by four.
pub(super) fn datagram_payload(mut datagram: &[u8]) -> Option<&[u8]> {
    let session = web_transport_proto::VarInt::decode(&mut datagram).ok()?;
    (session.into_inner() == 0).then_some(datagram)
}

/// Gives the same bytes to every parser of this file, for the fuzzer.
pub fn parse_http3(bytes: &[u8]) {
    let mut rest = bytes;
    let parsing = std::pin::pin!(async {
        let _ = read_request(&mut rest).await;
        read_end(rest).await;
        read_end(bytes).await;
    });
    assert!(parsing.poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_ready());
    // The reader keeps a header until its kind is known, so that must not take more than two varints and a byte.
    assert!(bytes.len() < 17 || !matches!(stream_kind(&bytes[..17]), Ok(StreamKind::Incomplete)));
    datagram_payload(bytes);
}
