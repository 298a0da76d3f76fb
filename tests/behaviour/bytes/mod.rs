//! Wire version 2: what a change costs, and that it still arrives whole.

mod patches;
mod precision;
mod samples;
mod shapes;

use crate::rig::Rig;

/// The length and the time of a short batch, in the first 16 s.
const BATCH_HEADER_BYTES: u64 = 3;

/// Returns the bytes that the next flush sends to a local client for `change`, and lets them arrive.
fn cost(rig: &mut Rig, change: impl FnOnce(&mut Rig)) -> u64 {
    let sent = |rig: &Rig| rig.server.stats(rig.peer(0)).unwrap().bytes_sent;
    let before = sent(rig);
    change(rig);
    rig.server.flush();
    let bytes = sent(rig) - before;
    rig.run(10);
    bytes.saturating_sub(BATCH_HEADER_BYTES)
}

/// A rig whose first client is local, so that no packet headers are counted.
fn local_rig() -> Rig {
    let mut rig = Rig::new(0);
    let client = rig.server.local_client();
    rig.add(client);
    rig.run(200);
    rig
}
