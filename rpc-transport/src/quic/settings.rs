//! How QUIC is tuned.

use std::{sync::Arc, time::Duration};

use farcall_core::{Limits, link::LANES};
use quinn::{Side, TransportConfig, VarInt};

use crate::conditions::FOREVER;

pub(super) const MIN_SEND_WINDOW: u64 = 32 << 10;

/// The close code of a game that hung up. The reason that goes with it is its farewell.
pub(super) const CLOSE_NORMAL: VarInt = VarInt::from_u32(0);
/// The close code for a peer that broke the rules of the lanes, or passed a limit.
pub(super) const CLOSE_VIOLATION: VarInt = VarInt::from_u32(1);

/// What QUIC buffers of one lane. Our own buffer holds as much again.
pub(super) fn stream_window(side: Side) -> u32 {
    if side.is_server() { 512 << 10 } else { 2 << 20 }
}

pub(super) fn transport(side: Side, limits: &Limits) -> Arc<TransportConfig> {
    let idle = limits.idle_timeout.clamp(Duration::from_millis(10), FOREVER);
    // The shorter of the two sides' time-outs rules, so a server must speak up when its client is too slow to.
    let keep_alive = if side.is_server() { idle / 2 } else { idle / 3 };
    let mut config = TransportConfig::default();
    config
        .max_idle_timeout(idle.try_into().ok())
        .keep_alive_interval(Some(keep_alive))
        .initial_rtt(Duration::from_millis(100))
        .max_concurrent_bidi_streams(0u32.into())
        .max_concurrent_uni_streams((LANES as u32).into())
        .stream_receive_window(stream_window(side).into())
        // More than all lanes together, or held channels would block the main log.
        .receive_window((stream_window(side) * (LANES as u32 + 2)).into())
        .send_window(MIN_SEND_WINDOW)
        .datagram_receive_buffer_size(Some(256 << 10))
        // Small, since a datagram in here can no longer be dropped for its age.
        .datagram_send_buffer_size(4 << 10);
    Arc::new(config)
}
