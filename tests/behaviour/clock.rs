//! A machine's own time.

use std::time::Duration;

use farcall::{ConnectionState, sim::Net};

#[test]
fn local_time_runs_on_a_client_that_has_closed() {
    let net = Net::new(1);
    let mut client = net.client();
    client.disconnect();
    let before = client.local_time();
    net.advance(Duration::from_secs(3));
    client.poll();
    assert!(matches!(client.connection(), ConnectionState::Closed(_)));
    assert_eq!(client.local_time() - before, Duration::from_secs(3));
}
