//! Parses and formats invites. An invite is the only text that a client needs to join a server.

use std::{fmt, str::FromStr};

use data_encoding::BASE32_NOPAD;
use farcall_core::{Error, ErrorKind, Result};

use crate::{
    address::{Address, normalize},
    fingerprint::Fingerprint,
    web_key::WebKey,
};

const SCHEME: &str = "farcall://";

/// A server's address, the fingerprint of its key, and an optional ticket: `farcall://HOST:PORT/FINGERPRINT[/TICKET]`.
///
/// A web invite has the whole key in place of its fingerprint. The invite of a host behind a router has the address of
/// its matchmaker, and a longer text that also names the host there.
///
/// A plain `host:port` also parses. Stray spaces, quotes, line ends and upper case are ignored. `Display` writes the
/// whole invite. `Debug` and error messages leave out the ticket, because it is secret.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Invite {
    pub(crate) address: Address,
    pub(crate) fingerprint: Option<Fingerprint>,
    /// An invite has either this or a fingerprint.
    pub(crate) web_key: Option<WebKey>,
    pub(crate) via: Option<Via>,
    pub(crate) ticket: Option<u128>,
}

/// How a guest finds a host at the matchmaker that is the invite's address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Via {
    pub(crate) host_id: [u8; 16],
    /// It is `None` if a certificate authority vouches for the matchmaker.
    pub(crate) matchmaker: Option<Fingerprint>,
}

impl Invite {
    pub(crate) fn new(address: Address, fingerprint: Option<Fingerprint>) -> Self {
        Self { address, fingerprint, web_key: None, via: None, ticket: None }
    }

    /// Reads the part after the address. Its length tells its form.
    fn read_key(&mut self, bytes: &[u8]) -> Option<()> {
        if let Ok(key) = bytes.try_into() {
            self.web_key = Some(WebKey(key));
            return Some(());
        }
        let (fingerprint, rest) = bytes.split_first_chunk()?;
        self.fingerprint = Some(Fingerprint(*fingerprint));
        if !rest.is_empty() {
            let (&host_id, rest) = rest.split_first_chunk()?;
            let matchmaker = if rest.is_empty() { None } else { Some(Fingerprint(rest.try_into().ok()?)) };
            self.via = Some(Via { host_id, matchmaker });
        }
        Some(())
    }

    fn key_bytes(&self) -> Vec<u8> {
        let via = self
            .via
            .iter()
            .flat_map(|via| via.host_id.into_iter().chain(via.matchmaker.into_iter().flat_map(|it| it.0)));
        self.fingerprint
            .into_iter()
            .flat_map(|it| it.0)
            .chain(self.web_key.into_iter().flat_map(|it| it.0))
            .chain(via)
            .collect()
    }

    /// Parses an invite, and checks that its address can be dialled.
    pub(crate) fn parse_to_dial(text: &str) -> Result<Self> {
        let invite: Self = text.parse()?;
        if invite.address.port() == 0 {
            let message = "no server has port 0; use the server's invite or its `local_addr()`";
            return Err(Error::new(ErrorKind::Address, message));
        }
        Ok(invite)
    }

    /// Parses the address of a matchmaker.
    #[cfg(all(feature = "nat", not(target_family = "wasm")))]
    pub(crate) fn parse_matchmaker(text: &str) -> Result<Self> {
        let invite =
            Self::parse_to_dial(text).map_err(|error| Error::new(error.kind(), format!("the matchmaker: {error}")))?;
        if invite.via.is_some() {
            return Err(Error::new(ErrorKind::Address, "this is a host's invite, and not that of its matchmaker"));
        }
        Ok(invite)
    }

    /// Returns the server's `host:port`.
    pub fn address(&self) -> String {
        self.address.to_string()
    }

    /// Replaces the address with another `host:port`. If `address` has no port, the port stays the same.
    pub fn with_address(self, address: &str) -> Result<Self> {
        Ok(Self { address: Address::parse(&normalize(address), Some(self.address.port()))?, ..self })
    }

    /// Returns whether the invite names the server's key. A plain `host:port` does not.
    #[doc(hidden)]
    pub fn has_key(&self) -> bool {
        self.fingerprint.is_some() || self.web_key.is_some()
    }

    /// Returns `web` with this invite's ticket, if the two name the same address and no different keys.
    #[doc(hidden)]
    #[cfg(not(target_family = "wasm"))]
    pub fn to_web(&self, web: &Self) -> Option<Self> {
        let is_same = self.address == web.address && web.pinned_key().is_none_or(|key| Some(key) == self.pinned_key());
        is_same.then(|| Self { ticket: self.ticket, ..web.clone() })
    }

    /// Returns the fingerprint of the key that the invite names, in either form.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn pinned_key(&self) -> Option<Fingerprint> {
        self.fingerprint.or_else(|| Some(crate::trust::certificate::fingerprint_of_key(&self.web_key?.key_info())))
    }

    /// Returns the ticket, which is the secret that a client sends to take a held seat.
    pub fn ticket(&self) -> Option<u128> {
        self.ticket
    }

    /// Sets the ticket.
    #[must_use]
    pub fn with_ticket(self, ticket: u128) -> Self {
        Self { ticket: Some(ticket), ..self }
    }
}

impl FromStr for Invite {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let error = |message: &str| Error::new(ErrorKind::Address, message);
        let damaged =
            |part| error(&format!("the invite's {part} is cut short or damaged; copy the whole invite again"));
        let text = normalize(text);
        let rest = text.strip_prefix(SCHEME).unwrap_or(&text);
        if rest.contains("://") {
            return Err(error("give one invite, which starts with `farcall://`, or a plain `host:port`"));
        }
        if rest.contains('-') && rest.parse::<crate::JoinCode>().is_ok() {
            return Err(error(
                "this is a join code, which only `connect_by_code` takes; give an invite or a `host:port`",
            ));
        }
        let mut parts = rest.trim_end_matches('/').splitn(3, '/');
        let address = Address::parse(parts.next().unwrap_or_default(), None)?;
        let mut invite = Self::new(address, None);
        match parts.next() {
            None if text.starts_with(SCHEME) => return Err(damaged("fingerprint")),
            None | Some("") => {}
            Some(part) => {
                let name = if part.len() > 60 { "key" } else { "fingerprint" };
                base32_bytes(part).and_then(|bytes| invite.read_key(&bytes)).ok_or_else(|| damaged(name))?;
            }
        }
        let ticket = parts.next().map(|part| from_base32(part).ok_or_else(|| damaged("ticket"))).transpose()?;
        Ok(Self { ticket: ticket.map(u128::from_be_bytes), ..invite })
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.has_key() && self.ticket.is_none() {
            return self.address.fmt(f);
        }
        write!(f, "{SCHEME}{}/{}", self.address, to_base32(&self.key_bytes()))?;
        if let Some(ticket) = self.ticket {
            write!(f, "/{}", to_base32(&ticket.to_be_bytes()))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ticket = if self.ticket.is_some() { " with a ticket" } else { "" };
        write!(f, "Invite({}{ticket})", Self { ticket: None, ..self.clone() })
    }
}

pub(crate) fn to_base32(bytes: &[u8]) -> String {
    BASE32_NOPAD.encode(bytes).to_ascii_lowercase()
}

pub(crate) fn from_base32<const N: usize>(text: &str) -> Option<[u8; N]> {
    base32_bytes(text)?.try_into().ok()
}

pub(crate) fn base32_bytes(text: &str) -> Option<Vec<u8>> {
    BASE32_NOPAD.decode(text.to_ascii_uppercase().as_bytes()).ok()
}
