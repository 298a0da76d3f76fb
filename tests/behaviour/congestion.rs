//! Real QUIC through a bad network, because the simulated one has no congestion control. The bounds only tell progress
//! from starvation. The `internet` benchmark measures the delays.

use std::time::Instant;

use farcall::{BadNetwork, ClientOptions, ServerOptions};

use crate::{
    quic::{pair, until},
    rig::*,
};

#[test]
fn datagrams_at_five_times_the_link_rate_starve_no_call_on_real_quic() {
    let network = BadNetwork::new(lag(20).bandwidth(1_000_000));
    let (mut server, mut client, id) = pair(ServerOptions::new(), ClientOptions::new().bad_network(network));
    let start = Instant::now();
    let now = || start.elapsed().as_millis() as u32;
    let mut sent = 0;
    let mut ages = Vec::new();
    while now() < 4_000 {
        // The call is larger than the room that a datagram leaves in its packet.
        server.at(id).say("x".repeat(10_000));
        let asked = now();
        until(&mut server, &mut client, |server, client| {
            // A frame that comes late does not catch up, or a slow machine would fall further and further behind.
            let due = now() * 625 / 1_000;
            for _ in 0..(due - sent).min(20) {
                server.at(id).spark(now(), vec![0; 1_000]);
            }
            sent = due;
            let lines = log(client);
            ages.extend(numbers(&lines, "spark").iter().map(|written| now() - written));
            assert!(now() - asked < 3_000, "the call has starved");
            lines.iter().any(|line| line.starts_with("say"))
        });
    }
    ages.sort_unstable();
    assert!(ages.len() > 50, "only {} datagrams arrived", ages.len());
    assert!(ages[ages.len() / 2] < 500, "the median datagram was {} ms old", ages[ages.len() / 2]);
}
