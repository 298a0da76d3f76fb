//! Parses and formats invites. An invite is the only text that a client needs to join a server.

use std::{fmt, str::FromStr};

use data_encoding::BASE32_NOPAD;
use farcall_core::{Error, ErrorKind, Result};

use crate::{
    address::{Address, normalize},
    fingerprint::Fingerprint,
};

const SCHEME: &str = "farcall://";

/// A server's address, the fingerprint of its key, and an optional ticket: `farcall://HOST:PORT/FINGERPRINT[/TICKET]`.
///
/// A plain `host:port` also parses. Stray spaces, quotes, line ends and upper case are ignored. `Display` writes the
/// whole invite. `Debug` and error messages leave out the ticket, because it is secret.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Invite {
    pub(crate) address: Address,
    pub(crate) fingerprint: Option<Fingerprint>,
    pub(crate) ticket: Option<u128>,
}

impl Invite {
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
        self.fingerprint.is_some()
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
        let mut parts = rest.trim_end_matches('/').splitn(3, '/');
        let address = Address::parse(parts.next().unwrap_or_default(), None)?;
        let fingerprint = match parts.next() {
            None if text.starts_with(SCHEME) => return Err(damaged("fingerprint")),
            None | Some("") => None,
            Some(part) => Some(Fingerprint::parse(part).ok_or_else(|| damaged("fingerprint"))?),
        };
        let ticket = parts.next().map(|part| from_base32(part).ok_or_else(|| damaged("ticket"))).transpose()?;
        Ok(Self { address, fingerprint, ticket: ticket.map(u128::from_be_bytes) })
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.fingerprint.is_none() && self.ticket.is_none() {
            return self.address.fmt(f);
        }
        write!(f, "{SCHEME}{}/", self.address)?;
        if let Some(fingerprint) = self.fingerprint {
            fingerprint.fmt(f)?;
        }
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
    BASE32_NOPAD.decode(text.to_ascii_uppercase().as_bytes()).ok()?.try_into().ok()
}
