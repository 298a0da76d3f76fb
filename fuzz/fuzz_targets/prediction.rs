//! Fuzzes what a server can send to a client that has unconfirmed calls, and what such a client can send to a server.
#![no_main]

use farcall::{Limits, Spawn, prelude::*, sim::Net};
use farcall_fuzz::wire;

/// Its name comes first, so it is type 0, and its methods have the codes 16, 20 and 24.
#[derive(Remote, Default)]
struct Archer {
    #[remote(latest, rewind, precision = 0.5)]
    x: f32,
    #[remote(owner_only)]
    arrow: Option<Id<Archer>>,
}

#[farcall::methods]
impl Archer {
    #[rpc(to = all, unreliable, event = Twanged)]
    fn play(&self) {}

    #[rpc(to = server, predict)]
    fn shoot(&mut self, cx: &mut PredictCx<Self>) {
        let x = cx.ids::<Self>().find_map(|id| cx.seen(id, |archer| &archer.x)).unwrap_or(self.x);
        let arrow = cx.spawn_with(Spawn::new(Self { x, arrow: None }).owner(cx.caller()));
        self.arrow = Some(arrow);
        cx.emit(arrow, Twanged);
    }

    #[rpc(to = server, predict, pace = 60)]
    fn walk(&mut self, cx: &mut PredictCx<Self>) {
        self.x += 1.0;
        if let Some(arrow) = self.arrow.and_then(|id| cx.get_mut(id)) {
            arrow.x += 2.0;
        }
    }
}

fn frame(net: &Net, client: &mut Client) {
    wire::draw(net, client);
    for id in client.all_mine::<Archer>().take(2) {
        (0..client.steps_due(id)).for_each(|_| client.at(id).walk());
        client.at(id).shoot();
        client.interpolated(id, |archer| &archer.x);
    }
}

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    // Each frame replays every call before it, so a longer script would only be slow.
    let script = &script[..script.len().min(200)];
    let net = Net::new(1);
    let (mut link, mut client) = wire::welcomed(&net, None);
    client.on_any::<Lifecycle<Archer>>(|world, heard| _ = world.stand_in_of(heard.target));
    wire::send(&mut link, wire::with_length(&[0, 4, 1, 1, 5, 1, 1, 0, 2, 0xca, 0, 0, 0, 0, 0]));
    frame(&net, &mut client);
    wire::play(&mut link, script, || frame(&net, &mut client));

    let net = Net::new(1);
    let mut server = net.server();
    let mut link = net.network().dial(&Limits::default());
    wire::send(&mut link, wire::hello_of_version_2());
    net.run(wire::FRAME, &mut server, []);
    let before = server.usage();
    let peer = server.peers().next().unwrap();
    server.spawn_for(peer, Archer::default());
    wire::play(&mut link, script, || net.run(wire::FRAME, &mut server, []));
    drop(link);
    net.run(wire::FRAME * 10, &mut server, []);
    assert_eq!((server.usage().objects, server.usage().peers), (before.objects, 0));
});
