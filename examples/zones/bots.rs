//! Players who trade, drop, pick up, talk and cross over at random.

use std::{
    fmt, thread,
    time::{Duration, Instant},
};

use farcall::{ClientOptions, ConnectionState, Limits, Result, prelude::*};

use crate::game::{Cried, DUNGEON, Hero, Loot, ZONES};

pub(crate) const BOTS: usize = 12;
/// When a bot's account logs in elsewhere, the bot waits about this long before it logs in again.
const REJOIN_DELAY: Duration = Duration::from_millis(500);

/// What all the bots have done together. `poll_with` lends it to their listeners.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Tally {
    pub(crate) trades: u32,
    pub(crate) crossings: u32,
    pub(crate) cries: u32,
    replaced: u32,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { trades, crossings, cries, replaced } = self;
        write!(f, "{trades} trades, {crossings} crossings, {cries} chat lines heard, {replaced} logins replaced")
    }
}

#[derive(Default)]
struct Mind {
    is_busy: bool,
    /// The zone that the bot has been handed off to, until the bot arrives there.
    bound_for: Option<String>,
    /// The counters that the last trade has confirmed, until they are reported.
    confirmed: Vec<(String, u32)>,
}

pub(crate) fn log_in(name: &str, invite: &str) -> Result<Client> {
    let mut limits = Limits::default();
    // A player would rather wait through a short outage, but a bot should notice a dead zone soon.
    (limits.idle_timeout, limits.connect_timeout) = (Duration::from_secs(1), Duration::from_secs(1));
    ClientOptions::new().name(name).limits(limits).connect(invite)
}

pub(crate) fn name(number: usize) -> String {
    format!("bot-{number}")
}

fn start(number: usize, invite: &str) -> Result<Client> {
    let mut client = log_in(&name(number), invite)?;
    client.insert_state(Mind::default());
    client.on_any::<Cried>(|world, _| world.state::<Tally>().cries += 1);
    client.on_any::<PeerEvent>(|world, heard| match heard.event {
        PeerEvent::Joined { .. } => {
            let bound_for = world.state::<Mind>().bound_for.take();
            let has_crossed = bound_for.as_deref() == world.server_name();
            world.state::<Tally>().crossings += u32::from(has_crossed);
        }
        PeerEvent::Left { reason: farcall::LeaveReason::Replaced, .. } => world.state::<Tally>().replaced += 1,
        _ => {}
    });
    Ok(client)
}

/// Plays until `is_enough` returns true. `report` gets a line for each counter that a zone has confirmed as saved.
pub(crate) fn play(
    invites: &[String],
    seed: u64,
    report: impl Fn(String),
    mut is_enough: impl FnMut(Tally) -> bool,
) -> Result<Tally> {
    let mut tally = Tally::default();
    let mut chance = fastrand::Rng::with_seed(seed);
    let first = |number| Ok((start(number, &invites[number % invites.len()])?, Instant::now()));
    let mut bots = (0..BOTS).map(first).collect::<Result<Vec<_>>>()?;
    while !is_enough(tally) {
        for (number, (client, last_alive)) in bots.iter_mut().enumerate() {
            client.poll_with(&mut tally);
            for (counter, value) in client.state::<Mind>().confirmed.drain(..) {
                report(format!("saved {} {counter} {value}", name(number)));
            }
            match client.connection() {
                ConnectionState::Closed(_) if last_alive.elapsed() < REJOIN_DELAY => continue,
                ConnectionState::Closed(_) => *client = start(number, &invites[chance.usize(..invites.len())])?,
                ConnectionState::Connected => _ = act(client, &mut chance),
                _ => {}
            }
            *last_alive = Instant::now();
            client.flush();
        }
        thread::sleep(Duration::from_millis(5));
    }
    Ok(tally)
}

fn act(client: &mut Client, chance: &mut fastrand::Rng) -> Option<()> {
    let me = client.mine::<Hero>()?;
    let mind = client.state::<Mind>();
    if mind.is_busy || mind.bound_for.is_some() {
        return None;
    }
    let reply = match chance.u8(..25) {
        0..8 => return trade(client, me, chance.choice(client.ids::<Hero>())?),
        8..14 => {
            let loot = chance.choice(client.ids::<Loot>())?;
            client.at(me).pick_up(loot)
        }
        14..18 => client.at(me).put_down(),
        18..20 => {
            client.at(me).say("anyone for a trade?".into());
            return None;
        }
        20 => return cross(client, me, DUNGEON),
        _ => return cross(client, me, ZONES.into_iter().find(|&zone| Some(zone) != client.server_name())?),
    };
    client.state::<Mind>().is_busy = true;
    client.on_reply(reply, |world, _| world.state::<Mind>().is_busy = false);
    Some(())
}

fn trade(client: &mut Client, me: Id<Hero>, other: Id<Hero>) -> Option<()> {
    let reply = client.at(me).trade(other);
    client.state::<Mind>().is_busy = true;
    client.on_reply(reply, |world, outcome| {
        world.state::<Mind>().is_busy = false;
        if let Ok(Some(counters)) = outcome {
            world.state::<Mind>().confirmed = counters;
            world.state::<Tally>().trades += 1;
        }
    });
    Some(())
}

fn cross(client: &mut Client, me: Id<Hero>, to: &'static str) -> Option<()> {
    let reply = client.at(me).cross(to.into());
    client.state::<Mind>().is_busy = true;
    client.on_reply(reply, move |world, outcome| {
        let mind = world.state::<Mind>();
        mind.is_busy = false;
        mind.bound_for = (outcome == Ok(Ok(()))).then(|| to.into());
    });
    Some(())
}
