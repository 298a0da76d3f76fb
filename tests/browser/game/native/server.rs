//! The test game's server: a plain one, or several zones.

use std::{fs, path::PathBuf, sync::mpsc::TryRecvError, thread, time::Duration};

use browser_game::rules::{Board, Pawn, Travel};
use farcall::{BadNetwork, Banned, Conditions, Limits, Result, ServerOptions, ServerSide, World, prelude::*};
use farcall_cluster::{InZone, ZoneOptions};
use serde::Deserialize;

use crate::{FRAME, input_lines};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    port: u16,
    loss: f64,
    identity: Option<PathBuf>,
    origins: Option<Vec<String>>,
    /// A folder into which to write a new authority, and its certificate for `localhost`.
    authority: Option<PathBuf>,
    /// The file of a ledger. With it, there are three zones, of which the last accepts no browsers.
    ledger: Option<String>,
    /// With it, the server hosts on every address, with the default limits and no added delay.
    matchmaker: Option<String>,
}

impl Settings {
    fn conditions(&self) -> Conditions {
        Conditions::default().delay(Duration::from_millis(20)).jitter(Duration::from_millis(5)).loss(self.loss)
    }
}

pub(crate) fn run(settings: Settings) -> Result<()> {
    if let Some(ledger) = &settings.ledger {
        return run_zones(ledger);
    }
    let network = BadNetwork::new(settings.conditions());
    let mut server = match &settings.matchmaker {
        Some(matchmaker) => ServerOptions::new().browsers().matchmaker(matchmaker).bind("0.0.0.0:0")?,
        None => options(&settings).bad_network(network.clone()).bind(("127.0.0.1", settings.port))?,
    };
    set_up(&mut server);
    let drone = server.spawn(Pawn { name: "drone".into(), ..Pawn::default() });
    print_invites(&server.invite(), server.web_invite());
    let (lines, mut last_code, mut is_still) = (input_lines(), None, false);
    loop {
        let code = server.join_code().and_then(Result::ok);
        if let Some(code) = code.as_ref().filter(|_| code != last_code) {
            println!("code {code}");
        }
        last_code = code;
        match lines.try_recv().as_deref().map(|line| line.splitn(3, ' ').collect::<Vec<_>>()).as_deref() {
            Ok(["kick", name, reason]) => _ = server.peer_named(name).map(|peer| server.kick(peer, reason)),
            Ok(["ban", name, reason]) => server.ban(Banned::Name((*name).into()), None, reason)?,
            Ok(["announce", text]) => server.at(Board::ID).announce((*text).into(), 0),
            Ok(["seat"]) => {
                println!("seat {}", server.hold_seat(Duration::from_secs(60)).unwrap().web_invite().unwrap())
            }
            Ok(["where", name]) => {
                let stats = server.stats(server.peer_named(name).unwrap()).unwrap();
                println!("at {} {}", stats.address.unwrap().ip(), if stats.is_relayed { "relayed" } else { "direct" });
            }
            Ok(["pause"]) => is_still = !is_still,
            Ok(["outage"]) => network.set(Conditions::default().loss(1.0)),
            Ok(["mend"]) => network.set(settings.conditions()),
            Ok(["close"]) | Err(TryRecvError::Disconnected) => return Ok(()),
            Ok(other) => panic!("there is no command {other:?}"),
            Err(TryRecvError::Empty) => {}
        }
        server.poll();
        if !is_still {
            let seconds = server.server_time().as_secs_f32();
            server.get_mut(drone).unwrap().position = [seconds, 0.0];
        }
        server.flush();
        thread::sleep(FRAME);
    }
}

fn options(settings: &Settings) -> ServerOptions {
    let mut limits = Limits::default();
    limits.idle_timeout = Duration::from_secs(3);
    let mut options = ServerOptions::new().limits(limits).browsers();
    if let Some(origins) = &settings.origins {
        options = options.browsers_from(origins);
    }
    if let Some(file) = &settings.identity {
        options = options.identity_file(file);
    }
    if let Some(folder) = &settings.authority {
        let mut params = rcgen::CertificateParams::default();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
        let new_key = || rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let authority = rcgen::CertifiedIssuer::self_signed(params, new_key()).unwrap();
        let key = new_key();
        let own = rcgen::CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &authority).unwrap();
        for (name, text) in
            [("authority.pem", authority.pem()), ("chain.pem", own.pem()), ("key.pem", key.serialize_pem())]
        {
            fs::write(folder.join(name), text).unwrap();
        }
        options = options.certificate(folder.join("chain.pem"), folder.join("key.pem")).public_address("localhost");
    }
    options
}

fn run_zones(ledger: &str) -> Result<()> {
    let browsers = || ServerOptions::new().browsers();
    let mut zones = Vec::new();
    for (name, options) in [("north", browsers()), ("south", browsers()), ("cellar", ServerOptions::new())] {
        let mut zone = ZoneOptions::new(name).ledger(ledger).server(options).start("127.0.0.1:0")?;
        set_up(&mut zone);
        zone.handle::<Travel>(|_, cx, Travel { zone }| drop(cx.hand_off(cx.caller(), &zone)));
        zones.push(zone);
    }
    let (lines, mut is_ready) = (input_lines(), false);
    while lines.try_recv() != Err(TryRecvError::Disconnected) {
        for zone in &mut zones {
            zone.poll()?;
            zone.flush();
        }
        if !is_ready && zones.iter_mut().all(|zone| zone.zones().len() == 3) {
            is_ready = true;
            print_invites(&zones[0].invite(), zones[0].web_invite());
        }
        thread::sleep(FRAME);
    }
    Ok(())
}

fn set_up(world: &mut World<ServerSide>) {
    world.spawn_singleton(Board::default());
    world.on_any::<PeerEvent>(|world, heard| match heard.event {
        PeerEvent::Joined { name, .. } => {
            println!("joined {name}");
            if world.owned_by::<Pawn>(heard.target).next().is_none() {
                world.spawn_for(heard.target, Pawn { name, ..Pawn::default() });
            }
        }
        PeerEvent::Left { name, reason, .. } => println!("left {name}: {reason}"),
        PeerEvent::Resumed => println!("resumed {}", world.peer_name(heard.target).unwrap()),
        _ => {}
    });
}

fn print_invites(invite: &str, web_invite: Option<String>) {
    println!("invite {invite}\nweb invite {}", web_invite.unwrap());
}
