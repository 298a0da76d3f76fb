//! The QUIC transport settings and close codes.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use farcall_core::{Limits, internal::link::LANES};
use quinn::{AckFrequencyConfig, Side, TransportConfig, VarInt};

use super::congestion::GameControllerFactory;
use crate::conditions::FOREVER;

pub(super) const MIN_SEND_WINDOW: u64 = 16 << 10;

/// The close code for a close that the game asked for. The game's reason is sent with it.
pub(super) const CLOSE_NORMAL: VarInt = VarInt::from_u32(0);
/// The close code for a peer that broke the rules of the lanes, or exceeded a limit.
pub(super) const CLOSE_VIOLATION: VarInt = VarInt::from_u32(1);

/// Returns how many received bytes of one lane quinn buffers. The receive buffer can hold the same amount again.
pub(super) fn stream_window(side: Side) -> u32 {
    if side.is_server() { 512 << 10 } else { 2 << 20 }
}

/// Returns how many received bytes of all lanes quinn buffers. It is more than the lanes' windows together. Otherwise
/// paused channels could use it up and block the main log.
pub(super) fn receive_window(side: Side) -> u32 {
    stream_window(side) * (LANES as u32 + 2)
}

/// Asks the server to acknowledge every fourth packet at once, instead of every second one. The acknowledgement of a
/// burst of calls can then travel with their answers. A gap is still reported at once. A server asks for no such thing,
/// because its congestion controller needs prompt acknowledgements to measure queues.
fn fewer_acknowledgements() -> AckFrequencyConfig {
    let mut config = AckFrequencyConfig::default();
    config.ack_eliciting_threshold(3u32.into()).reordering_threshold(1u32.into());
    config
}

pub(super) fn transport(side: Side, limits: &Limits) -> Arc<TransportConfig> {
    let idle = limits.idle_timeout.clamp(Duration::from_millis(10), FOREVER);
    // QUIC uses the shorter of the two sides' idle time-outs. So the server also sends keep-alives, in case the client
    // sends its own too rarely for the server's time-out.
    let keep_alive = if side.is_server() { idle / 2 } else { idle / 3 };
    let mut config = TransportConfig::default();
    config
        .max_idle_timeout(idle.try_into().ok())
        .keep_alive_interval(Some(keep_alive))
        .initial_rtt(Duration::from_millis(100))
        .congestion_controller_factory(Arc::new(GameControllerFactory { epoch: Instant::now() }))
        // Jitter reorders the packets of a burst, so a packet counts as lost only when it is late, and not as soon as
        // three others have overtaken it.
        .packet_threshold(1_000)
        .time_threshold(1.25)
        .ack_frequency_config(side.is_client().then(fewer_acknowledgements))
        .max_concurrent_bidi_streams(0u32.into())
        .max_concurrent_uni_streams((LANES as u32).into())
        .stream_receive_window(stream_window(side).into())
        .receive_window(receive_window(side).into())
        .send_window(MIN_SEND_WINDOW)
        .datagram_receive_buffer_size(Some(256 << 10))
        // This buffer is small, because a datagram in it can no longer be dropped when it gets too old.
        .datagram_send_buffer_size(4 << 10);
    Arc::new(config)
}
