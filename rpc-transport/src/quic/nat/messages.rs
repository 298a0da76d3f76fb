//! What hosts, guests and the matchmaker say to each other. Each message is one MessagePack value, and a whole stream.

use std::net::SocketAddr;

use farcall_core::{
    Escaped,
    internal::zone::{CodecOptions, decode, encode},
};
use quinn::{Connection, RecvStream, SendStream};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const MAX_MESSAGE_BYTES: usize = 2_048;

/// A result whose error is a text for the player.
pub(super) type Outcome<T> = Result<T, String>;
pub(super) type HostId = [u8; 16];

/// A host's id is public, and only the host knows the secret that leads to it. So nobody else can register as that host.
pub(super) fn host_id(secret: &[u8; 16]) -> HostId {
    let hash = digest(&SHA256, secret);
    std::array::from_fn(|index| hash.as_ref()[index])
}

/// The first and only message that a host or a guest sends of its own accord.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Request {
    /// The answer is an `Outcome` with the code. The host is known for as long as its connection lasts.
    Register(Registration),
    /// The answer is an `Outcome<Found>`, and then an `Outcome` with the host's address on the relay.
    Find(Wanted),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Registration {
    pub(super) secret: [u8; 16],
    pub(super) fingerprint: [u8; 32],
    /// The whole key, if the host accepts browsers.
    pub(super) web_key: Option<Vec<u8>>,
    /// The host's address on its own network.
    pub(super) local: SocketAddr,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Wanted {
    Code(String),
    Id(HostId),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Found {
    pub(super) id: HostId,
    pub(super) fingerprint: [u8; 32],
    pub(super) public: SocketAddr,
    /// It is given only to a guest behind the same router.
    pub(super) local: Option<SocketAddr>,
}

/// What the matchmaker asks of a host. The answer comes on the same stream.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Order {
    /// The host opens its router for this guest, and answers with nil.
    Punch { guest: SocketAddr },
    /// The host lets this guest use its relay. The answer is an `Outcome` with its address there.
    Relay { guest: SocketAddr, access: TurnAccess },
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TurnAccess {
    pub(super) server: SocketAddr,
    pub(super) user: String,
    pub(super) password: String,
}

fn describe(error: impl ToString) -> String {
    Escaped(&error.to_string()).to_string()
}

pub(super) async fn write(mut stream: SendStream, message: &impl Serialize) -> Outcome<()> {
    let mut bytes = Vec::new();
    encode(message, &mut bytes, CodecOptions::default()).map_err(describe)?;
    stream.write_all(&bytes).await.map_err(describe)?;
    stream.finish().map_err(describe)
}

pub(super) async fn read<T: DeserializeOwned>(mut stream: RecvStream) -> Outcome<T> {
    decode(&stream.read_to_end(MAX_MESSAGE_BYTES).await.map_err(describe)?, CodecOptions::default()).map_err(describe)
}

pub(super) async fn send(connection: &Connection, message: &impl Serialize) -> Outcome<()> {
    write(connection.open_uni().await.map_err(describe)?, message).await
}

pub(super) async fn receive<T: DeserializeOwned>(connection: &Connection) -> Outcome<T> {
    read(connection.accept_uni().await.map_err(describe)?).await
}

/// Receives one of the matchmaker's answers.
pub(super) async fn receive_answer<T: DeserializeOwned>(connection: &Connection) -> Outcome<T> {
    let answer = receive::<Outcome<T>>(connection).await;
    answer.map_err(|why| format!("the matchmaker gave no answer: {why}"))?.map_err(describe)
}

pub(super) async fn ask<T: DeserializeOwned>(connection: &Connection, order: &Order) -> Outcome<T> {
    let (send, receive) = connection.open_bi().await.map_err(describe)?;
    write(send, order).await?;
    read(receive).await
}
