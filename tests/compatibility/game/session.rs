//! One server and one client, which use each kind of call and each kind of field.

use std::{thread, time::Duration};

use farcall::{
    BadNetwork, ClientOptions, Conditions, ConnectionState, LeaveReason, Limits, Reason, Refusal, Result,
    ServerOptions, prelude::*,
};
use serde::{Deserialize, Serialize};

use crate::{FRAME, announce, run_until};

const PASSWORD: &str = "open sesame";

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
enum Cargo {
    Empty,
    Ore(u64),
    Crate { label: String, weight: Option<f32> },
}

#[derive(Remote, Default)]
struct Ship {
    hold: Vec<Cargo>,
    pings: u32,
    #[remote(latest)]
    center: [f32; 2],
    #[remote(owner_only)]
    ammo: u32,
}

#[derive(Remote, Default)]
struct Shield {
    strength: u32,
}

/// Its field changes in every frame, so the changes travel only by datagram.
#[derive(Remote, Default)]
#[remote(singleton)]
struct Clock {
    #[remote(latest)]
    frame: u32,
}

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn fire(&mut self, shots: u32) -> Result<u32, String> {
        self.ammo = self.ammo.checked_sub(shots).ok_or("out of ammo")?;
        Ok(self.ammo)
    }

    #[rpc(to = server)]
    fn load(&mut self, cargo: Cargo) {
        self.hold.push(cargo);
    }

    #[rpc(to = server, latest)]
    fn steer(&mut self, center: [f32; 2]) {
        self.center = center;
    }

    #[rpc(to = server, unreliable)]
    fn ping(&mut self) {
        self.pings += 1;
    }

    #[rpc(to = server, channel = "chat")]
    fn shout(&self, text: String) -> String {
        text.to_uppercase()
    }

    #[rpc(to = server)]
    fn set_shield(&self, cx: &mut ServerCx<Self>, strength: Option<u32>) -> bool {
        let id = cx.id();
        match strength {
            Some(strength) => cx.attach(id, Shield { strength }).is_some(),
            None => cx.detach(id.cast::<Shield>()),
        }
    }

    #[rpc(to = server, from = anyone)]
    fn capture(&self, cx: &mut ServerCx<Self>) -> bool {
        let id = cx.id();
        let captor = cx.caller();
        cx.set_owner(id, captor)
    }

    #[rpc(to = server)]
    fn scuttle(&self, cx: &mut ServerCx<Self>, last_words: String) {
        let id = cx.id();
        cx.at(id).sink(last_words);
        cx.despawn(id);
    }

    #[rpc(to = all, event = Sunk)]
    fn sink(&self, last_words: String) {}

    /// The server calls `double` on the client, and passes back the client's answer or its reason for refusing.
    #[rpc(to = server)]
    fn quiz(&self, cx: &mut ServerCx<Self>, number: u32) -> Reply<Result<u32, String>> {
        let id = cx.id();
        let answer = cx.at(id).double(number);
        let (responder, reply) = Reply::pending();
        cx.on_reply(answer, |_, answer| responder.send(answer.map_err(|error| format!("{:?}", error.reason()))));
        reply
    }

    #[rpc(to = peer)]
    fn double(&self, number: u32) -> u32;

    #[rpc(to = server)]
    fn mutiny(&self, cx: &mut ServerCx<Self>) {
        let mutineer = cx.caller();
        cx.kick(mutineer, "mutiny");
    }
}

/// A short idle time-out lets the client resume soon.
fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.idle_timeout = Duration::from_secs(2);
    limits
}

pub(crate) fn serve() -> Result<()> {
    let mut server = ServerOptions::new().name("harbour").password(PASSWORD).limits(limits()).bind("127.0.0.1:0")?;
    server.spawn_singleton(Clock::default());
    server.spawn(Ship { hold: vec![Cargo::Ore(u64::MAX)], ammo: 7, ..Ship::default() });
    server.on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Joined { .. } = heard.event {
            world.spawn_for(heard.target, Ship { ammo: 10, ..Ship::default() });
        }
    });
    announce(&server.invite());
    loop {
        server.poll();
        server.get_mut(Clock::ID).unwrap().frame += 1;
        server.flush();
        thread::sleep(FRAME);
    }
}

pub(crate) fn play(invite: &str) -> Result<()> {
    assert_eq!(farcall::status(invite)?.name, "harbour");
    let refusal = farcall::connect(invite)?.block_until_connected();
    assert_eq!(refusal, Err(LeaveReason::Refused(Refusal::WrongPassword)));

    let network = BadNetwork::new(Conditions::default());
    let options = ClientOptions::new().name("Ada").password(PASSWORD).limits(limits()).bad_network(network.clone());
    let client = &mut options.connect(invite)?;
    run_until(client, |client| client.ids::<Ship>().len() == 2);
    let mine = client.mine::<Ship>().unwrap();
    let wreck = client.ids::<Ship>().find(|&ship| ship != mine).unwrap();

    call_the_server(client, mine, wreck)?;
    answer_the_server(client, mine)?;
    replicate_fields(client, mine, wreck)?;
    change_objects(client, mine, wreck)?;
    resume(client, mine, &network)?;

    client.at(mine).mutiny();
    run_until(client, |client| client.connection() == ConnectionState::Closed(LeaveReason::Kicked("mutiny".into())));
    Ok(())
}

fn call_the_server(client: &mut Client, mine: Id<Ship>, wreck: Id<Ship>) -> Result<()> {
    let reply = client.at(mine).fire(3);
    assert_eq!(client.block_on(reply)?, Ok(7));
    let reply = client.at(mine).fire(8);
    assert_eq!(client.block_on(reply)?, Err("out of ammo".into()));
    let reply = client.at(wreck).fire(1);
    assert_eq!(client.block_on(reply).unwrap_err().reason(), &Reason::NotOwner);

    // This text needs several packets.
    let reply = client.at(mine).shout("ahoy! ".repeat(1_000));
    assert_eq!(client.block_on(reply)?, "AHOY! ".repeat(1_000));

    run_until(client, |client| {
        client.at(mine).ping();
        client.get(mine).unwrap().pings > 0
    });
    Ok(())
}

fn answer_the_server(client: &mut Client, mine: Id<Ship>) -> Result<()> {
    let reply = client.at(mine).quiz(21);
    assert_eq!(client.block_on(reply)?, Err("NoHandler".into()));
    client.handle::<Double>(|_, _, Double { number }| number * 2);
    let reply = client.at(mine).quiz(21);
    assert_eq!(client.block_on(reply)?, Ok(42));
    Ok(())
}

fn replicate_fields(client: &mut Client, mine: Id<Ship>, wreck: Id<Ship>) -> Result<()> {
    assert_eq!(client.get(wreck).unwrap().hold, [Cargo::Ore(u64::MAX)]);
    let cargo = [Cargo::Empty, Cargo::Ore(300), Cargo::Crate { label: "thé".into(), weight: Some(0.1) }];
    for item in cargo.clone() {
        client.at(mine).load(item);
    }
    run_until(client, |client| client.get(mine).unwrap().hold == cargo);

    client.at(mine).steer([1.5, -2.0]);
    run_until(client, |client| client.get(mine).unwrap().center == [1.5, -2.0]);
    for _ in 0..10 {
        let frame = client.get(Clock::ID).unwrap().frame;
        run_until(client, |client| client.get(Clock::ID).unwrap().frame > frame);
    }

    assert_eq!(client.get(mine).unwrap().ammo, 7);
    assert_eq!(client.get(wreck).unwrap().ammo, 0, "only the owner holds this field");
    let reply = client.at(wreck).capture();
    assert!(client.block_on(reply)?);
    assert_eq!(client.owner(wreck), client.peer_id());
    assert_eq!(client.get(wreck).unwrap().ammo, 7);
    Ok(())
}

fn change_objects(client: &mut Client, mine: Id<Ship>, wreck: Id<Ship>) -> Result<()> {
    for strength in [Some(50), None, Some(60)] {
        let reply = client.at(mine).set_shield(strength);
        assert!(client.block_on(reply)?);
        assert_eq!(client.get(mine.cast::<Shield>()).map(|shield| shield.strength), strength);
    }

    let sinkings = client.inbox::<Sunk>();
    client.at(wreck).scuttle("farewell".into());
    run_until(client, |client| client.get(wreck).is_none());
    let heard: Vec<_> = sinkings.drain().map(|heard| (heard.target, heard.event.last_words)).collect();
    assert_eq!(heard, [(wreck, "farewell".into())]);
    Ok(())
}

/// A call that is lost with the connection must run once after the resume.
fn resume(client: &mut Client, mine: Id<Ship>, network: &BadNetwork) -> Result<()> {
    let peer = client.peer_id();
    network.set(Conditions::default().loss(1.0));
    let reply = client.at(mine).fire(1);
    run_until(client, |client| client.connection() == ConnectionState::Resuming);
    network.set(Conditions::default());
    assert_eq!(client.block_on(reply)?, Ok(6));
    let reply = client.at(mine).fire(1);
    assert_eq!(client.block_on(reply)?, Ok(5));
    assert_eq!(client.peer_id(), peer);
    Ok(())
}
