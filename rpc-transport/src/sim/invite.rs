//! The invite of a simulated server: its address, and after a `/` the ticket in hexadecimal, if there is one.
//!
//! A simulated server has no key, so this is not the `farcall://` form of [`Invite`](crate::Invite).

use std::net::SocketAddr;

pub(super) fn format_invite(address: SocketAddr, ticket: Option<u128>) -> String {
    match ticket {
        Some(ticket) => format!("{address}/{ticket:x}"),
        None => address.to_string(),
    }
}

/// Returns the ticket in a simulated server's invite, or `None` if the invite has no readable ticket.
pub fn parse_ticket(invite: &str) -> Option<u128> {
    let (_address, ticket) = invite.split_once('/')?;
    u128::from_str_radix(ticket, 16).ok()
}
