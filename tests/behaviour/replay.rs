//! A client records, and another plays it back.

use std::{fs, path::PathBuf, thread};

use farcall::{ClientOptions, ConnectionState, Playback, Reason, prelude::*};
use tempfile::TempDir;

use crate::{game::*, rig::*};

/// Each ship's hull and place.
type Ships = Vec<(Id<Ship>, i32, [f32; 2])>;

fn ships(client: &Client) -> Ships {
    client.ids().filter_map(|id: Id<Ship>| client.get(id).map(|ship| (id, ship.hull, ship.center))).collect()
}

struct Match {
    _folder: TempDir,
    path: PathBuf,
    /// What the live client held after each of ten seconds, when all was at rest.
    seconds: Vec<Ships>,
    log: Vec<String>,
}

/// Ten seconds on a bad network, with every kind of delivery and a lost connection.
fn record() -> Match {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.farcall");
    let mut rig = Rig::new(0);
    rig.join(ClientOptions::new().password("hunter2").record(&path));
    rig.net.set_conditions(lag(20).jitter(ms(10)).loss(0.05));
    let mut seconds = Vec::new();
    for second in 0..10_u8 {
        let id = rig.server.spawn(ship(100));
        for step in 0..10_u8 {
            rig.server.get_mut(id).unwrap().center = [second.into(), step.into()];
            rig.server.at(id).hit(second.into());
            rig.server.at(id).whisper(step.into());
            rig.server.at(id).spark(step.into(), vec![]);
            rig.run(20);
        }
        if second % 3 == 2 {
            rig.server.despawn(rig.clients[0].ids::<Ship>().next().unwrap());
        }
        rig.run(800);
        seconds.push(ships(&rig.clients[0]));
    }
    rig.net.set_conditions(lag(20).loss(1.0));
    rig.server.spawn(ship(7));
    rig.until(|rig| rig.clients[0].connection() == ConnectionState::Resuming);
    rig.net.set_conditions(lag(20));
    rig.until(|rig| rig.clients[0].iter::<Ship>().any(|(_, ship)| ship.hull == 7));
    seconds.push(ships(&rig.clients[0]));
    Match { _folder: folder, path, seconds, log: log(&mut rig.clients[0]) }
}

pub(crate) fn paused(path: &PathBuf) -> (Playback, Client) {
    let playback = Playback::open(path).unwrap();
    playback.set_paused(true);
    let mut client = playback.client().unwrap();
    client.insert_state(Log::default());
    client.poll();
    (playback, client)
}

#[test]
fn a_replay_goes_through_what_the_live_client_did() {
    let recorded = record();
    let (playback, mut client) = paused(&recorded.path);
    while !playback.is_finished() {
        playback.advance(ms(10));
        client.poll();
        client.flush();
    }
    assert_eq!((Some(&ships(&client)), log(&mut client)), (recorded.seconds.last(), recorded.log));
    assert!(!playback.is_cut_short());
    assert!(!fs::read(&recorded.path).unwrap().windows(7).any(|it| it == b"hunter2"));
    let id = client.ids::<Ship>().next().unwrap();
    assert!(matches!(client.at(id).whoami().try_take().unwrap().unwrap_err().reason(), Reason::NoServer(_)));
}

#[test]
fn a_seek_either_way_gives_the_world_of_that_moment_and_runs_no_call() {
    let recorded = record();
    let (playback, mut client) = paused(&recorded.path);
    for second in [4, 8, 1, 1, 9, 0] {
        playback.seek(ms(second as u64 * 1_000 + 950));
        client.poll();
        assert_eq!((&ships(&client), log(&mut client)), (&recorded.seconds[second], vec![]), "at {second}");
    }
    playback.advance(ms(1_000));
    client.poll();
    assert_eq!(numbers(&log(&mut client), "hit"), [1; 10]);
}

#[test]
fn the_clock_follows_pause_and_speed() {
    let recorded = record();
    let (playback, mut client) = paused(&recorded.path);
    playback.set_speed(1e9);
    thread::sleep(ms(2));
    assert_eq!(playback.position(), ms(0));
    playback.set_paused(false);
    thread::sleep(ms(2));
    client.poll();
    assert!(playback.is_finished());
    assert!(Some(&ships(&client)) == recorded.seconds.last());
    playback.set_speed(f32::NAN);
    playback.seek(ms(500));
    thread::sleep(ms(2));
    assert_eq!(playback.position(), ms(500));
}

#[test]
fn a_file_that_is_cut_anywhere_plays_up_to_the_cut() {
    let recorded = record();
    let whole = fs::read(&recorded.path).unwrap();
    let hits = numbers(&recorded.log, "hit");
    let mut max = None;
    for end in (0..whole.len()).step_by(401).chain([whole.len() - 1]) {
        fs::write(&recorded.path, &whole[..end]).unwrap();
        if let Err(error) = Playback::open(&recorded.path) {
            assert!(max.is_none(), "{error}");
            assert!(error.to_string().contains("match.farcall"), "{error}");
            continue;
        }
        let (playback, mut client) = paused(&recorded.path);
        playback.advance(playback.length());
        client.poll();
        let played = numbers(&log(&mut client), "hit");
        assert!(hits.starts_with(&played));
        assert!(max.replace(played.len()) <= Some(played.len()));
        assert!(!matches!(client.connection(), ConnectionState::Closed(_)));
    }
    assert_eq!(max, Some(hits.len()));
    assert!(Playback::open(&recorded.path).unwrap().is_cut_short());
}

#[test]
fn a_recording_is_never_overwritten() {
    let recorded = record();
    let rig = Rig::new(0);
    let before = fs::read(&recorded.path).unwrap();
    let error = rig.net.client_with(ClientOptions::new().record(&recorded.path)).unwrap_err();
    assert!(error.to_string().contains("never overwritten"));
    assert!(fs::read(&recorded.path).unwrap() == before);
}

#[test]
fn a_version_1_recording_plays_and_a_later_one_is_refused() {
    let sample = include_bytes!("samples/recording-1.farcall");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample");
    fs::write(&path, sample).unwrap();
    let (playback, mut client) = paused(&path);
    playback.advance(playback.length());
    client.poll();
    let held: Vec<_> = ships(&client).into_iter().map(|(_, hull, center)| (hull, center)).collect();
    assert_eq!(
        held,
        [
            (70, [3.0, 9.0]),
            (60, [4.0, 9.0]),
            (50, [5.0, 9.0]),
            (40, [6.0, 9.0]),
            (30, [7.0, 9.0]),
            (20, [8.0, 9.0]),
            (10, [9.0, 9.0]),
            (7, [0.0; 2])
        ]
    );
    assert_eq!(numbers(&log(&mut client), "whisper").len(), 100);

    let mut later = sample.to_vec();
    later[b"farcall recording\0".len()] = 3;
    fs::write(&path, later).unwrap();
    assert!(Playback::open(&path).unwrap_err().to_string().contains("version 3"));
}
