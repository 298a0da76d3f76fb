//! A recording, played to a game and to a tool. Start it from `tests/behaviour/samples/recording-1.farcall`.
#![no_main]

use farcall::Client;
use farcall_core::internal::link::{ClientConfig, LinkContext, read_recording};
use farcall_fuzz::wire;
use farcall_transport::replay::Playhead;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok((records, _)) = read_recording(&file.to_vec().into()) else { return };
    let playhead = Playhead::new(records, farcall_transport::system_platform());
    playhead.set_paused(true);
    for observes in [false, true] {
        let config = ClientConfig { observes, is_replay: true, ..ClientConfig::default() };
        let context = LinkContext::new(playhead.clone());
        let link = playhead.link(context.wake.clone());
        let mut client = Client::over(context, Box::new(link), config).unwrap();
        for (quarters, runs_calls) in [(1, true), (4, true), (2, false), (4, true)] {
            playhead.seek(playhead.length() / 4 * quarters, runs_calls);
            wire::draw(&farcall::sim::Net::new(1), &mut client);
        }
    }
});
