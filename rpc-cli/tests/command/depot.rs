//! A type for the tests whose values are the game's own structs and enums.

use std::{collections::BTreeMap, fmt, net::IpAddr};

use farcall::{ServerOptions, prelude::*};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::rig::TestServer;

#[derive(Remote, Default)]
struct Depot {
    last: Option<Order>,
    #[remote(latest, precision = 0.01)]
    crane: [f32; 2],
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Order {
    #[serde(alias = "amount")]
    count: u8,
    tilt: i8,
    steps: Vec<Step>,
    host: Option<IpAddr>,
    labels: BTreeMap<String, char>,
    loads: BTreeMap<Id<Depot>, Vec<u8>>,
    note: Option<Loose>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    Wait,
    Go([f32; 2]),
    Swap(u8, bool),
    Give { from: Id<Depot>, to: PeerId },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Loose {
    Number(u64),
    Text(String),
}

type Title = String;
type Home = Id<Depot>;

#[farcall::methods]
impl Depot {
    #[rpc(to = server, from = anyone)]
    fn echo(&self, order: Order) -> Order {
        order
    }

    #[rpc(to = server, from = anyone)]
    fn words(&self, title: Title, loose: Loose, home: Option<Home>) -> (Title, Option<Home>, Loose) {
        (title, home, loose)
    }

    #[rpc(to = all, from = anyone)]
    fn place(&mut self, order: Order) {
        self.last = Some(order);
    }
}

/// Its shapes are cyclic, huge, or unsafe to print.
#[derive(Remote, Default)]
struct Maze {}

#[derive(Serialize, Deserialize)]
struct Room {
    #[serde(default, rename = "\u{1b}[2Jdoors")]
    doors: Vec<Self>,
    next: Option<Box<Self>>,
    echo: Option<Echo>,
    wall: Option<Wall>,
}

#[derive(Serialize, Deserialize)]
struct Echo(Option<Box<Self>>);

/// It claims to be an array of 2^60 items.
#[derive(Serialize)]
struct Wall;

impl<'de> Deserialize<'de> for Wall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bricks;
        impl de::Visitor<'_> for Bricks {
            type Value = [u8; 0];

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("bricks")
            }
        }
        deserializer.deserialize_tuple(1 << 60, Bricks).map(|_| Self)
    }
}

#[farcall::methods]
impl Maze {
    #[rpc(to = server, from = anyone)]
    fn walk(&self, room: Room) -> Room {
        room
    }
}

/// Starts a server that has a `Depot` and a `Maze`, and returns it with the number of the depot.
pub(crate) fn start() -> (TestServer, u64) {
    let mut server = ServerOptions::new().bind("127.0.0.1:0").unwrap();
    let depot = server.spawn(Depot::default());
    server.spawn(Maze::default());
    (TestServer::serve(server), serde_json::to_value(depot).unwrap().as_u64().unwrap())
}
