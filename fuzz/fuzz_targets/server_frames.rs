//! What a server can send to a client that it has let in.
#![no_main]

use farcall::sim::Net;
use farcall_fuzz::wire;

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let net = Net::new(1);
    let (mut link, mut client) = wire::welcomed(&net, None);
    wire::play(&mut link, script, || wire::draw(&net, &mut client));
});
