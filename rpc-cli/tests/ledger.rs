//! `farcall ledger`, on the ledger of zones that run in this process.

use std::{
    collections::BTreeMap,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use farcall::{ClientOptions, prelude::*};
use farcall_cluster::{Ledger, Zone, ZoneOptions};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Skills {
    sword: u32,
    luck: f32,
}

#[derive(Remote, Debug, Default, PartialEq)]
#[remote(durable)]
struct Hero {
    #[remote(migrate = gold_to_cents)]
    cents: u32,
    title: String,
    skills: Skills,
    slots: BTreeMap<u8, f32>,
    portrait: Vec<u8>,
    choice: Option<Option<u8>>,
}

fn gold_to_cents(gold: u32) -> Result<u32, &'static str> {
    gold.checked_mul(100).ok_or("too much gold")
}

#[derive(Remote, Default)]
#[remote(singleton, durable)]
struct Bank {
    gold: u32,
}

fn new_hero() -> Hero {
    Hero { cents: 10, slots: [(1, 0.5)].into(), portrait: vec![200, 1], choice: Some(None), ..Hero::default() }
}

struct Rig {
    clients: Vec<Client>,
    zones: Vec<Zone>,
    path: String,
    _folder: TempDir,
}

impl Rig {
    /// Starts two zones. Ada has played in the first, and is offline.
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("world.db").display().to_string();
        let mut rig = Self { clients: vec![], zones: vec![], path, _folder: folder };
        for name in ["north", "south"] {
            let mut zone = ZoneOptions::new(name).ledger(&rig.path).start("127.0.0.1:0").unwrap();
            zone.spawn_singleton(Bank::default());
            zone.approve_with(|_, request| request.account("ada").accept());
            zone.on_any::<PeerEvent>(|world, heard| {
                if matches!(heard.event, PeerEvent::Joined { .. }) && world.owned_by::<Hero>(heard.target).count() == 0
                {
                    world.spawn_for(heard.target, new_hero());
                }
            });
            rig.zones.push(zone);
        }
        rig.log_in();
        rig.clients.clear();
        rig.until(|rig| rig.run(&["list"]).1.contains("offline"));
        rig
    }

    fn log_in(&mut self) {
        self.clients.push(ClientOptions::new().connect(self.zones[0].invite()).unwrap());
        self.until(|rig| rig.clients[0].mine::<Hero>().is_some());
    }

    fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !is_done(self) {
            assert!(Instant::now() < deadline, "it never happened");
            for zone in &mut self.zones {
                zone.poll().unwrap();
                zone.flush();
            }
            for client in &mut self.clients {
                client.poll();
                client.flush();
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    fn start(&self, args: &[&str]) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_farcall"));
        command.arg("ledger").args(args).env("FARCALL_LEDGER", &self.path);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Returns the exit code, and all that was printed.
    fn finish(&mut self, mut child: Child) -> (i32, String) {
        self.until(|_| child.try_wait().unwrap().is_some());
        let output = child.wait_with_output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    fn run(&mut self, args: &[&str]) -> (i32, String) {
        let child = self.start(args);
        self.finish(child)
    }

    #[track_caller]
    fn json(&mut self, args: &[&str]) -> Vec<Value> {
        let (code, text) = self.run(&[args, &["--json"]].concat());
        assert_eq!(code, 0, "{text}");
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn heroes(&self) -> Vec<Hero> {
        let objects = Ledger::open(&self.path).unwrap().objects_of("ada").unwrap();
        objects.iter().map(|object| object.part().unwrap().unwrap()).collect()
    }
}

#[test]
fn saves_are_listed_and_shown() {
    let mut rig = Rig::new();
    assert_eq!(rig.json(&["list"]), [json!({"account": "ada", "zone": "north", "playing": false})]);
    assert_eq!(rig.json(&["zones"])[1], json!({"zone": "south", "kind": "zone", "state": "running", "players": 0}));
    let shown = rig.json(&["show", "ada"]);
    assert_eq!(shown[0]["parts"]["Hero"]["slots"], json!({"1": 0.5}));
    let saves = rig.json(&["saves", "Hero"]);
    assert_eq!(saves, [json!({"account": "ada", "id": shown[0]["id"], "fields": shown[0]["parts"]["Hero"]})]);
    assert!(rig.run(&["saves", "Herp"]).1.contains("Hero"));
    assert_eq!(rig.run(&["show", "eve"]), (2, "error: the account `eve` is not in the ledger\n".into()));
}

#[test]
fn an_edit_changes_only_what_it_names() {
    let mut rig = Rig::new();
    rig.json(&["edit", "ada", "Hero.cents=500", "Hero.title=12", "Hero.skills.luck=0.1", r#"Hero.slots={"2": 0.3}"#]);
    let skills = Skills { sword: 0, luck: 0.1 };
    assert_eq!(rig.heroes(), [Hero { cents: 500, title: "12".into(), skills, slots: [(2, 0.3)].into(), ..new_hero() }]);
}

#[test]
fn an_edit_that_the_game_could_not_load_is_refused_whole() {
    let mut rig = Rig::new();
    for (wrong, words) in [
        ("Hero.cents=lots", "this one is text"),
        ("Hero.cents=-1", "negative"),
        ("Hero.cents=1.5", "fraction"),
        ("Hero.cent=1", "cents"),
        ("Hero.portrait=[300]", "0 to 255"),
        ("Hero.skills={", "not JSON"),
        ("Herp.cents=1", "Hero"),
        ("cents=1", "TYPE.FIELD"),
    ] {
        let (code, text) = rig.run(&["edit", "ada", "Hero.title=Sir", wrong]);
        assert_eq!(code, 2, "{text}");
        assert!(text.contains(words), "{text}");
    }
    assert_eq!(rig.heroes(), [new_hero()]);
}

#[test]
fn a_forced_edit_breaks_a_save_and_repairs_it() {
    let mut rig = Rig::new();
    let mut ledger = Ledger::open(&rig.path).unwrap();
    rig.json(&["edit", "ada", r#"Hero.skills={"luck": 0}"#, "--force"]);
    assert_eq!(ledger.check().unwrap().len(), 1);
    rig.json(&["edit", "ada", "Hero.skills.sword=0", "--force"]);
    assert_eq!(rig.heroes(), [new_hero()]);
}

#[test]
fn an_object_is_given_and_deleted() {
    let mut rig = Rig::new();
    assert_eq!(rig.run(&["give", "ada", "Dragon"]).0, 2);
    assert_eq!(rig.run(&["give", "ada", "Bank"]).0, 2);
    let gift = rig.json(&["give", "ada", "Hero", "cents=7"]);
    assert_eq!(rig.heroes(), [new_hero(), Hero { cents: 7, ..Hero::default() }]);
    assert!(rig.run(&["edit", "ada", "Hero.cents=1"]).1.contains("--object"));
    assert_eq!(rig.json(&["delete", "ada", "--object", gift[0]["id"].as_str().unwrap()]), gift);
    assert_eq!(rig.heroes(), [new_hero()]);
    assert_eq!(rig.run(&["delete", "ada"]).0, 2);
    rig.json(&["delete", "ada", "--all"]);
    assert!(rig.json(&["list"]).is_empty());
}

#[test]
fn an_edit_of_a_playing_account_is_refused_or_waits() {
    let mut rig = Rig::new();
    rig.log_in();
    let refused = rig.run(&["edit", "ada", "Hero.cents=1"]);
    assert_eq!(refused, (6, "error: the account `ada` is playing in the zone `north`\n".into()));
    let waiting = rig.start(&["edit", "ada", "Hero.cents=2", "--wait", "1m"]);
    rig.zones[0].iter_mut::<Hero>().next().unwrap().1.title = "Dame".into();
    rig.clients.clear();
    assert_eq!(rig.finish(waiting).0, 0);
    assert_eq!(rig.heroes(), [Hero { cents: 2, title: "Dame".into(), ..new_hero() }]);
}

#[test]
fn a_zone_is_drained_edited_and_retired() {
    let mut rig = Rig::new();
    rig.log_in();
    assert!(rig.run(&["drain", "north", "west"]).1.contains("there is no zone `west`"));
    rig.json(&["drain", "north", "south"]);
    rig.until(|rig| rig.zones[1].peers().len() == 1);

    rig.until(|rig| !rig.json(&["show", "--zone", "south"]).is_empty());
    assert_eq!(rig.run(&["edit", "--zone", "south", "Bank.gold=5"]).0, 6);
    rig.zones.pop().unwrap().close().unwrap();
    rig.json(&["edit", "--zone", "south", "Bank.gold=5"]);
    rig.json(&["retire", "south", "north"]);
    rig.until(|rig| rig.zones[0].peers().len() == 1);
    let south = ZoneOptions::new("south").ledger(&rig.path).start("127.0.0.1:0").unwrap();
    assert_eq!(south.get(Bank::ID).unwrap().gold, 5);
}
