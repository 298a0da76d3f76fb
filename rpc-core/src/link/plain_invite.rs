//! The invite of a link that has no key to pin, such as the simulated network: `address` or `address/ticket`.

use std::net::SocketAddr;

/// Writes an invite.
pub fn plain_invite(address: SocketAddr, ticket: Option<u128>) -> String {
    match ticket {
        Some(ticket) => format!("{address}/{ticket:x}"),
        None => address.to_string(),
    }
}

/// Reads the ticket of an invite that [`plain_invite`] wrote.
pub fn plain_invite_ticket(invite: &str) -> Option<u128> {
    u128::from_str_radix(invite.split_once('/')?.1, 16).ok()
}
