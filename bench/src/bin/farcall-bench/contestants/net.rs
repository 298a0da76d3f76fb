//! The sockets, runtime and QUIC settings that the other contestants share.

use std::net::{SocketAddr, UdpSocket};

use anyhow::Result;
use farcall_bench::{calls::Replies, drive::LOOPBACK};
use futures_util::{StreamExt, stream};
use rustix::net::sockopt;
use tokio::runtime::{Builder, Runtime};

/// A QUIC server's address and certificate.
pub type Contact = (SocketAddr, Vec<u8>);

/// Opens a socket whose buffers are large enough that a burst is not lost.
pub fn udp_socket() -> Result<UdpSocket> {
    let socket = UdpSocket::bind(LOOPBACK)?;
    sockopt::set_socket_recv_buffer_size(&socket, 4 << 20)?;
    sockopt::set_socket_send_buffer_size(&socket, 4 << 20)?;
    Ok(socket)
}

/// Makes a runtime with one thread, so that no call waits for a wake-up across threads.
pub fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().enable_all().build()?)
}

/// Keeps `in_flight` of the calls going until all are answered.
pub async fn pipeline<E: std::error::Error + Send + Sync + 'static>(
    calls: impl Iterator<Item: Future<Output = Result<f32, E>>>,
    in_flight: usize,
    replies: &mut Replies,
) -> Result<()> {
    let mut answers = stream::iter(calls).buffer_unordered(in_flight);
    while let Some(answer) = answers.next().await {
        replies.record(answer?);
    }
    Ok(())
}

/// Defines `bind` and `dial` for quinn, or for noq, the fork of it that irpc uses.
macro_rules! quic_endpoints {
    ($quic:ident, streams: $streams:expr) => {
        fn transport() -> std::sync::Arc<$quic::TransportConfig> {
            let mut config = $quic::TransportConfig::default();
            config.max_concurrent_bidi_streams($streams.into()).max_concurrent_uni_streams(0u32.into());
            config.keep_alive_interval(Some(std::time::Duration::from_secs(10)));
            config.into()
        }

        fn endpoint(server: Option<$quic::ServerConfig>) -> Result<$quic::Endpoint> {
            let runtime = std::sync::Arc::new($quic::TokioRuntime);
            Ok($quic::Endpoint::new(Default::default(), server, net::udp_socket()?, runtime)?)
        }

        fn bind() -> Result<($quic::Endpoint, net::Contact)> {
            // rcgen's default kind of key makes a handshake several times as slow.
            let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let certificate = rcgen::CertificateParams::new(["localhost".to_owned()])?.self_signed(&pair)?;
            let key = $quic::rustls::pki_types::PrivateKeyDer::Pkcs8(pair.serialize_der().into());
            let mut config = $quic::ServerConfig::with_single_cert(vec![certificate.der().clone()], key)?;
            config.transport_config(transport());
            let endpoint = endpoint(Some(config))?;
            let contact = (endpoint.local_addr()?, certificate.der().to_vec());
            Ok((endpoint, contact))
        }

        async fn dial(from: &$quic::Endpoint, (address, certificate): &net::Contact) -> Result<$quic::Connection> {
            let mut roots = $quic::rustls::RootCertStore::empty();
            roots.add(certificate.clone().into())?;
            let mut config = $quic::ClientConfig::with_root_certificates(roots.into())?;
            config.transport_config(transport());
            Ok(from.connect_with(config, *address, "localhost")?.await?)
        }
    };
}
pub(crate) use quic_endpoints;
