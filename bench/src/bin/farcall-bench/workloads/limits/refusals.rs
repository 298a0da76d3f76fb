//! Inputs beyond each default limit. The time includes making the input, and the work that leads up to the limit.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use farcall::{ClientOptions, ConnectionState, Inbox, Limits, prelude::*};
use farcall_bench::job::Figures;

use super::{
    raw::{self, Raw},
    rig::{Crate, Loaded, Poked, Probe, Rig},
};
use crate::clock;

/// Exceeds a limit, and returns the text of the refusal.
type Case = fn(&mut Rig, &Limits) -> Result<String>;

const LARGE: usize = 1_000_000;

/// Each case's name, the limit that its refusal must name, and its input.
const CASES: &[(&str, &str, Case)] = &[
    ("message", "message_bytes", |rig, limits| {
        client_fault(rig, |client| client.at(Probe::ID).bytes(vec![0; limits.message_bytes]))
    }),
    ("raw_message", "message_bytes", |rig, limits| {
        let size = 2 * limits.message_bytes;
        let arguments = [&[0x91, 0xc6][..], &(size as u32).to_be_bytes(), &vec![0; size]].concat();
        answer(Raw::join(rig)?, rig, raw::call("bytes", &arguments)?)
    }),
    ("field", "field_bytes", |rig, limits| server_fault(rig, |rig| rig.probe().text = "x".repeat(limits.field_bytes))),
    ("unreliable", "unreliable_bytes", |rig, _| client_fault(rig, |it| it.at(Probe::ID).datagram(vec![0; 1_500]))),
    ("nesting", "nesting", |rig, _| {
        let arguments = [&[0x91][..], &b"\x81\xa2In".repeat(100_000), b"\xa3End"].concat();
        answer(Raw::join(rig)?, rig, raw::call("nest", &arguments)?)
    }),
    // The decoded value would take 8 GB.
    ("decoded", "decoded_bytes", |rig, _| {
        let arguments = [&[0x91, 0xdd][..], &(LARGE as u32).to_be_bytes(), &vec![0xc0; LARGE]].concat();
        answer(Raw::join(rig)?, rig, raw::call("sparse", &arguments)?)
    }),
    ("claimed_4_gib", "message_bytes", |rig, _| answer(Raw::join(rig)?, rig, raw::varint(4 << 30))),
    ("hello", "message_bytes", |rig, _| {
        answer(Raw::dial(rig)?, rig, [raw::varint(17 << 10), vec![0; 17 << 10]].concat())
    }),
    ("calls_per_second", "calls_per_second", |rig, _| {
        client_fault(rig, |client| {
            for _ in 0..1_000 {
                client.at(Probe::ID).poke();
            }
        })
    }),
    ("bytes_per_second", "bytes_per_second", |rig, _| client_fault(rig, |it| it.at(Probe::ID).bytes(vec![0; LARGE]))),
    ("pending_replies", "pending_replies", |rig, limits| {
        let replies: Vec<_> = (0..=limits.pending_replies).map(|_| rig.client.at(Probe::ID).hold()).collect();
        Ok(rig.find(|_| replies.last()?.try_take()?.err())?.to_string())
    }),
    ("inbox_events", "inbox_events", |rig, _| {
        let _undrained = rig.server.inbox::<Poked>();
        server_fault(rig, |rig| {
            for _ in 0..10_000 {
                rig.server.at(Probe::ID).poke();
            }
        })
    }),
    ("inbox_bytes", "inbox_bytes", |rig, _| {
        let _undrained = rig.server.inbox::<Loaded>();
        server_fault(rig, |rig| rig.server.at(Probe::ID).bytes(vec![0; LARGE]))
    }),
    ("backlog", "backlog_bytes", |rig, _| {
        let mut sleeper = rig.net.client();
        let events = rig.server.inbox::<PeerEvent>();
        rig.admit(&mut sleeper)?;
        rig.find(|rig| {
            rig.server.at(Probe::ID).announce(vec![0; LARGE / 4]);
            events.drain().find_map(|heard| match heard.event {
                PeerEvent::Left { reason, .. } => Some(reason.to_string()),
                _ => None,
            })
        })
    }),
    ("connections_per_address", "connections_per_address", |rig, limits| {
        let address = "192.0.2.1".parse()?;
        let crowd = (0..limits.connections_per_address).map(|_| rig.net.client_from(address, ClientOptions::new()));
        let _crowd = crowd.collect::<Result<Vec<_>, _>>()?;
        turned_away(rig.net.client_from(address, ClientOptions::new())?, rig)
    }),
    ("connections", "connections", |rig, limits| {
        let mut crowd = Vec::new();
        for count in 1..limits.connections {
            crowd.push(rig.net.network().dial(limits));
            if count % 512 == 0 {
                rig.frame();
            }
        }
        turned_away(rig.net.client(), rig)
    }),
    // The server forgets nothing, so at the default of 512 MiB its own copy would pass the cap on this process.
    ("world", "world_bytes", |rig, limits| {
        let mut smaller = limits.clone();
        smaller.world_bytes /= 8;
        rig.client = rig.net.client_with(ClientOptions::new().limits(smaller))?;
        rig.find(|rig| {
            rig.server.spawn(Crate { contents: vec![1; LARGE / 4] });
            match rig.client.connection() {
                ConnectionState::Closed(reason) => Some(reason.to_string()),
                _ => None,
            }
        })
    }),
];

fn first_fault(rig: &mut Rig, faults: &Inbox<Fault>, mut each_frame: impl FnMut(&mut Rig)) -> Result<String> {
    rig.find(|rig| {
        each_frame(rig);
        faults.drain().next().map(|heard| heard.event.error().to_string())
    })
}

fn client_fault(rig: &mut Rig, mut each_frame: impl FnMut(&mut Client)) -> Result<String> {
    let faults = rig.client.inbox();
    first_fault(rig, &faults, |rig| each_frame(&mut rig.client))
}

fn server_fault(rig: &mut Rig, each_frame: impl FnMut(&mut Rig)) -> Result<String> {
    let faults = rig.server.inbox();
    first_fault(rig, &faults, each_frame)
}

/// Sends these bytes, and returns all that the server says in the next second.
fn answer(mut raw: Raw, rig: &mut Rig, bytes: Vec<u8>) -> Result<String> {
    raw.send(bytes);
    rig.net.run(Duration::from_secs(1), &mut rig.server, [&mut rig.client]);
    raw.receive().context("the server said nothing")
}

fn turned_away(mut client: Client, rig: &mut Rig) -> Result<String> {
    Ok(rig.admit(&mut client).err().context("it got in")?.to_string())
}

pub fn measure() -> Result<Figures> {
    let time = |(name, limit, case): &(&str, &str, Case)| {
        let mut rig = Rig::new()?;
        let start = Instant::now();
        let refusal = case(&mut rig, &Limits::default()).with_context(|| format!("the input `{name}`"))?;
        let names_it = refusal.split(|it: char| !it.is_ascii_lowercase() && it != '_').any(|word| word == *limit);
        ensure!(names_it, "the refusal of `{name}` does not name `{limit}`: {refusal:?}");
        Ok((format!("refusal_ms_{name}"), clock::millis(start.elapsed())))
    };
    CASES.iter().map(time).collect()
}
