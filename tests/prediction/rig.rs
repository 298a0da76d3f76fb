//! A server and its players on a simulated network, at 60 frames a second.

use std::time::Duration;

use farcall::{ClientOptions, Conditions, ConnectionState, Limits, ServerOptions, prelude::*, sim::Net};
use farcall_core::internal::zone::{RedirectTargets, ZoneHooks};

use crate::game::*;

pub(crate) const FRAME: Duration = Duration::from_nanos(16_666_667);

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A link with a round trip of 100 ms.
pub(crate) fn lag() -> Conditions {
    Conditions::default().delay(ms(50))
}

pub(crate) fn cut() -> Conditions {
    lag().loss(1.0)
}

pub(crate) fn with_limits(change: impl FnOnce(&mut Limits)) -> ServerOptions {
    let mut limits = Limits::default();
    change(&mut limits);
    ServerOptions::new().limits(limits)
}

pub(crate) struct Player {
    pub(crate) client: Client,
    pub(crate) hero: Id<Hero>,
}

impl Player {
    /// Makes the steps that are due, and returns their number.
    pub(crate) fn walk(&mut self, stick: i8) -> u32 {
        let steps = self.client.steps_due(self.hero);
        for _ in 0..steps {
            self.client.at(self.hero).walk(stick, 0);
        }
        steps
    }

    pub(crate) fn me(&self) -> &Hero {
        self.client.get(self.hero).unwrap()
    }

    pub(crate) fn drawn(&self, hero: Id<Hero>) -> f32 {
        self.client.interpolated(hero, |hero| &hero.x).unwrap()
    }

    pub(crate) fn peer(&self) -> PeerId {
        self.client.peer_id().unwrap()
    }

    pub(crate) fn corrections(&self) -> u64 {
        self.client.stats().corrections
    }

    pub(crate) fn effects(&mut self) -> Vec<(&'static str, u32)> {
        journal(&mut self.client).effects.clone()
    }
}

pub(crate) struct Rig {
    pub(crate) players: Vec<Player>,
    pub(crate) server: Server,
    pub(crate) net: Net,
}

impl Rig {
    pub(crate) fn new(players: usize, conditions: Conditions) -> Self {
        Self::with(ServerOptions::new(), players, conditions)
    }

    pub(crate) fn with(options: ServerOptions, players: usize, conditions: Conditions) -> Self {
        let net = Net::new(1);
        net.set_conditions(conditions);
        let mut rig = Self { server: net.server_with(options).unwrap(), net, players: Vec::new() };
        rig.server.insert_state(Journal::default());
        for _ in 0..players {
            rig.join(ClientOptions::new());
        }
        rig
    }

    pub(crate) fn join(&mut self, options: ClientOptions) {
        let client = self.net.client_with(options).unwrap();
        self.add(client);
    }

    /// Gives a client a hero, and runs until its clock has settled.
    pub(crate) fn add(&mut self, mut client: Client) {
        client.insert_state(Journal::default());
        while client.connection() != ConnectionState::Connected {
            self.idle(1);
            client.poll();
            client.flush();
        }
        let hero = self.server.spawn_for(client.peer_id().unwrap(), hero());
        self.players.push(Player { client, hero });
        self.idle(120);
    }

    /// Runs frames in which `play` is the first player's game.
    pub(crate) fn play(&mut self, frames: u32, mut play: impl FnMut(&mut Player)) {
        self.run(frames, |_, players| play(&mut players[0]));
    }

    pub(crate) fn idle(&mut self, frames: u32) {
        self.run(frames, |_, _| {});
    }

    /// Runs frames in which `game` comes between everyone's `poll` and `flush`.
    pub(crate) fn run(&mut self, frames: u32, mut game: impl FnMut(&mut Server, &mut [Player])) {
        for _ in 0..frames {
            self.flush();
            self.net.advance(FRAME);
            self.server.poll();
            for player in &mut self.players {
                player.client.poll();
            }
            game(&mut self.server, &mut self.players);
        }
    }

    fn flush(&mut self) {
        self.server.flush();
        for player in &mut self.players {
            player.client.flush();
        }
    }

    /// The server's value of a player's hero.
    pub(crate) fn truth(&self, player: usize) -> &Hero {
        self.server.get(self.players[player].hero).unwrap()
    }

    pub(crate) fn tags(&mut self) -> Vec<u32> {
        journal(&mut self.server).ran.iter().map(|&(_, tag)| tag).filter(|&tag| tag != 0).collect()
    }
}

/// Does to a player what a zone does at a hand-off. The simulated network leads the player back to the same server.
pub(crate) fn hand_off(server: &mut Server, peer: PeerId) {
    let targets = RedirectTargets { invites: vec![server.invite()], ..Default::default() };
    ZoneHooks(server).send_redirect_targets(peer, targets);
    ZoneHooks(server).disconnect(peer, farcall::LeaveReason::Moved("elsewhere".into()));
    server.poll();
}

/// Returns the lowest and the highest speed between these positions, one frame apart, as shares of `per_frame`.
pub(crate) fn speeds(positions: &[f32], per_frame: f32) -> (f32, f32) {
    let speeds = positions.windows(2).map(|pair| (pair[1] - pair[0]) / per_frame);
    speeds.fold((f32::MAX, f32::MIN), |(low, high), speed| (low.min(speed), high.max(speed)))
}
