//! The frame loop of a zone or of the chat service.

use std::time::Duration;

use farcall::Result;
use farcall_cluster::{Zone, ZoneOptions};

use crate::{command_line::Settings, game};

pub(crate) fn start(name: &str, settings: &Settings) -> Result<Zone> {
    let mut options = ZoneOptions::new(name).ledger(&settings.ledger).bus(&settings.bus);
    options = options.lease(Duration::from_secs(1)).watchdog(Duration::from_secs(10));
    if name == game::DUNGEON {
        options = options.instance(game::ZONES[0]);
    }
    if name == game::CHAT {
        options = options.service();
    }
    if settings.is_standby {
        options = options.standby();
    }
    let mut zone = options.start(&settings.address)?;
    if zone.is_new() {
        game::create(&mut zone, name);
    }
    game::open(&mut zone);
    Ok(zone)
}

pub(crate) fn run(mut zone: Zone, is_over: impl Fn() -> bool) -> Result<()> {
    while !is_over() {
        zone.poll()?;
        zone.flush();
        zone.wait(Duration::from_millis(50));
    }
    zone.close()
}
