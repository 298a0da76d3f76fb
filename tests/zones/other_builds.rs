//! The test plays a zone of another build, by speaking to NATS itself.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    sync::mpsc::{Receiver, channel},
    thread,
};

use farcall::{ChildLifetime, Spawn, prelude::*};
use farcall_cluster::InZone;
use serde_json::{Value, json};

use crate::{game::*, rig::*};

#[derive(Remote, Default)]
#[remote(durable, migrate = unchanged)]
struct Relic;

fn unchanged(_: serde::de::IgnoredAny) -> Result<(), &'static str> {
    Ok(())
}

/// It hears every message of the rig's world.
struct Listener {
    nats: TcpStream,
    prefix: String,
    heard: Receiver<Value>,
}

impl Listener {
    fn new(rig: &Rig) -> Self {
        let Sql::Postgres(mut sql) = rig.sql() else { unreachable!() };
        let world: String = sql.query_one("SELECT name FROM farcall_world", &[]).unwrap().get(0);
        let mut nats = TcpStream::connect(rig.bus.trim_start_matches("nats://")).unwrap();
        write!(nats, "CONNECT {{\"echo\":false}}\r\nSUB farcall1.{world}.> 1\r\nPING\r\n").unwrap();
        let mut reader = BufReader::new(nats.try_clone().unwrap());
        reader.by_ref().lines().find(|line| line.as_ref().unwrap() == "PONG");
        let (sender, heard) = channel();
        thread::spawn(move || {
            while let Some(Ok(line)) = reader.by_ref().lines().next() {
                if line.starts_with("MSG") {
                    let mut bytes = vec![0; line.rsplit(' ').next().unwrap().parse().unwrap()];
                    reader.read_exact(&mut bytes).unwrap();
                    let _ = sender.send(rmp_serde::from_slice(&bytes).unwrap_or_default());
                }
            }
        });
        Self { nats, prefix: format!("farcall1.{world}"), heard }
    }

    fn next(&self, rig: &mut Rig, kind: &str) -> Value {
        rig.until(|_| self.heard.try_iter().find_map(|message: Value| message["letter"].get(kind).cloned()))
    }

    fn ask_north(&mut self, rig: &mut Rig, reserve: &Value) -> Value {
        let message = json!({"from": format!("{}.other.1", self.prefix), "letter": {"reserve": reserve}});
        let bytes = rmp_serde::to_vec(&message).unwrap();
        let epoch = rig.sql().count("farcall_zones, generate_series(1, epoch) WHERE name = 'north'");
        let head = format!("PUB {}.north.{epoch} {}\r\n", self.prefix, bytes.len());
        self.nats.write_all(&[head.as_bytes(), &bytes, b"\r\n"].concat()).unwrap();
        self.next(rig, "reserved")["outcome"].take()
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_zone_gives_no_seat_to_a_player_whose_save_it_could_not_read() {
    let mut rig = Rig::on_servers();
    rig.start("north");
    let mut listener = Listener::new(&rig);
    for needs in [json!({"Relic": 2}), json!({"Knight": 0, "Dragon": 0})] {
        let outcome = listener.ask_north(&mut rig, &json!({"crossing": 1, "name": null, "needs": needs}));
        assert_eq!(outcome, json!({"Err": "older_build"}));
    }
    let older = json!({"crossing": 1, "name": null, "needs": {"Knight": 0, "Relic": 0}});
    let of_the_first_release = json!({"crossing": 1, "name": "ada"});
    for reserve in [older, of_the_first_release] {
        assert!(listener.ask_north(&mut rig, &reserve)["Ok"].is_string());
    }
}

#[test]
#[ignore = "needs PostgreSQL and NATS installed"]
fn a_hand_off_names_each_type_in_the_players_save_and_no_other() {
    let mut rig = Rig::on_servers();
    rig.start("south");
    rig.start("north").spawn(loot(1));
    let (ada, hero) = rig.join("ada", "north");
    let (listener, peer) = (Listener::new(&rig), rig.clients[ada].peer_id().unwrap());
    rig.zone("north").spawn_with(Spawn::new(Relic).part(Glow(1)).parent(hero, ChildLifetime::Parent));
    let moved = rig.zone("north").hand_off(peer, "south");
    assert_eq!(listener.next(&mut rig, "reserve")["needs"], json!({"Knight": 0, "Relic": 1, "Glow": 0}));
    assert_eq!(rig.outcome(moved), Ok(Ok(())));
}
