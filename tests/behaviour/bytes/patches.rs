//! A small change to a large reliable field sends only the change.

use std::collections::{BTreeMap, HashMap, HashSet};

use farcall::{ClientOptions, ConnectionState, LeaveReason, Limit, Reason, ServerOptions, prelude::*, sim::Net};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::{cost, local_rig};
use crate::{
    raw::{Raw, appear, batch, varint},
    rig::*,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Slot {
    item: u32,
    count: u16,
    durability: u8,
}

fn slot(rng: &mut Rng) -> Slot {
    Slot { item: rng.u32(..50_000), count: rng.u16(..100), durability: rng.u8(..) }
}

/// A text that a client cannot read while it holds a question mark.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct Certain(String);

impl TryFrom<String> for Certain {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains('?') { Err("it is not certain") } else { Ok(Self(text)) }
    }
}

#[derive(Remote, Clone, Debug, Default, PartialEq)]
struct Warehouse {
    notes: String,
    slots: Vec<Slot>,
    prices: HashMap<u32, u32>,
    visitors: HashSet<String>,
    shelves: BTreeMap<u8, HashMap<String, Slot>>,
    tiles: Vec<u8>,
    verdict: Certain,
    #[remote(owner_only)]
    diary: String,
}

#[farcall::methods]
impl Warehouse {
    #[rpc(to = all)]
    fn append(&mut self, text: String) {
        self.notes.push_str(&text);
    }

    #[rpc(to = all)]
    fn restock(&mut self, slots: Vec<Slot>) {
        self.slots = slots;
    }
}

fn text(rng: &mut Rng, len: usize) -> String {
    (0..len).map(|_| rng.alphanumeric()).collect()
}

fn full_warehouse(rng: &mut Rng) -> Warehouse {
    Warehouse {
        notes: text(rng, 5_000),
        slots: (0..200).map(|_| slot(rng)).collect(),
        prices: (0..1_000).map(|item| (item, rng.u32(..))).collect(),
        visitors: (0..300).map(|_| text(rng, 12)).collect(),
        tiles: (0..10_000).map(|_| rng.u8(..4)).collect(),
        ..Warehouse::default()
    }
}

#[test]
fn each_kind_of_small_change_costs_a_few_bytes() {
    type Change = fn(&mut Warehouse);
    let changes: [(&str, u64, Change); 12] = [
        ("a slot is replaced", 16, |it| it.slots[150] = Slot { item: 40_000, count: 99, durability: 200 }),
        ("a slot is removed", 16, |it| _ = it.slots.remove(70)),
        ("the first and the last slot swap", 32, |it| it.slots.swap(0, 198)),
        ("the slots are used as a queue", 24, |it| it.slots.rotate_left(1)),
        ("the halves swap", 24, |it| it.slots.rotate_left(100)),
        ("a price changes", 12, |it| _ = it.prices.insert(900, 123_456_789)),
        ("a price is added", 24, |it| _ = it.prices.insert(1_000, 5)),
        ("a visitor comes", 32, |it| _ = it.visitors.insert("Marta".into())),
        ("a word is inserted", 24, |it| it.notes.insert_str(2_000, "word")),
        ("the notes are cut short", 16, |it| it.notes.truncate(1_000)),
        ("two tiles far apart change", 16, |it| (it.tiles[10], it.tiles[9_000]) = (7, 7)),
        ("the tiles scroll", 120, |it| it.tiles.rotate_left(100)),
    ];
    let mut rig = local_rig();
    let id = rig.show(full_warehouse(&mut Rng::with_seed(1)));
    for (what, max_bytes, change) in changes {
        let bytes = cost(&mut rig, |rig| change(rig.server.get_mut(id).unwrap()));
        assert!((1..=max_bytes).contains(&bytes), "{what}: {bytes} bytes");
        assert_eq!(rig.clients[0].get(id), rig.server.get(id), "{what}");
    }
}

#[test]
fn a_value_that_has_nothing_in_common_with_the_last_costs_no_more_than_itself() {
    let (mut rig, mut rng) = (local_rig(), Rng::with_seed(1));
    let id = rig.show(full_warehouse(&mut rng));
    let bytes = cost(&mut rig, |rig| rig.server.get_mut(id).unwrap().notes = text(&mut rng, 5_000));
    assert!(bytes <= 5_010, "{bytes}");
}

#[test]
fn hash_maps_and_sets_that_are_rebuilt_with_equal_contents_are_no_change() {
    let build = || {
        let mut rng = Rng::with_seed(1);
        let shelf = |rng: &mut Rng| (0..20).map(|_| (text(rng, 4), slot(rng))).collect();
        Warehouse { shelves: (0..3).map(|number| (number, shelf(&mut rng))).collect(), ..full_warehouse(&mut rng) }
    };
    let mut rig = local_rig();
    let id = rig.show(build());
    let events = rig.clients[0].inbox::<Lifecycle<Warehouse>>();
    assert_eq!(cost(&mut rig, |rig| *rig.server.get_mut(id).unwrap() = build()), 0);
    assert_eq!(events.drain().len(), 0);
}

#[test]
fn random_edits_reach_clients_of_both_versions_and_a_late_one() {
    for seed in 0..6 {
        let (mut rig, mut rng) = (Rig::new(1), Rng::with_seed(seed));
        rig.join(ClientOptions::new().wire_version_1());
        rig.net.set_conditions(lag(20).jitter(ms(20)).loss(0.1));
        let id = rig.server.spawn(Warehouse::default());
        for turn in 0..200 {
            let warehouse = rig.server.get_mut(id).unwrap();
            for _ in 0..rng.usize(1..5) {
                let start = rng.usize(..=warehouse.tiles.len());
                let end = rng.usize(start..=warehouse.tiles.len().min(start + 80));
                let moved: Vec<u8> =
                    warehouse.tiles.splice(start..end, (0..rng.u8(..60)).map(|_| rng.u8(..3))).collect();
                let place = rng.usize(..=warehouse.tiles.len());
                warehouse.tiles.splice(place..place, moved.into_iter().take(rng.usize(..160)));
            }
            match rng.u8(..4) {
                0 => rig.server.at(id).append(text(&mut rng, 9)),
                1 => rig.server.at(id).restock((0..20).map(|_| slot(&mut rng)).collect()),
                2 => warehouse.slots.insert(0, slot(&mut rng)),
                _ => {}
            }
            if turn == 100 {
                rig.dial(ClientOptions::new());
            }
            rig.run(10);
        }
        rig.run(3_000);
        for client in &rig.clients {
            assert_eq!(client.get(id), rig.server.get(id), "seed {seed}");
        }
    }
}

#[test]
fn a_patch_after_a_value_that_the_client_could_not_use_is_applied_to_that_value() {
    let mut rig = local_rig();
    let id = rig.show(Warehouse { verdict: Certain("a".repeat(500)), ..Warehouse::default() });
    let inbox = rig.clients[0].inbox();
    for (at, letter) in [(100, "?"), (200, "b"), (100, "c")] {
        let edit = |rig: &mut Rig| rig.server.get_mut(id).unwrap().verdict.0.replace_range(at..=at, letter);
        assert!(cost(&mut rig, edit) < 16);
    }
    assert_eq!(rig.clients[0].get(id), rig.server.get(id));
    assert_eq!(faults(&inbox).len(), 2);
}

#[test]
fn a_client_with_a_lower_limit_follows_a_value_across_that_limit() {
    let mut rig = Rig::new(0);
    rig.join(ClientOptions::new().limits(limits(|limits| limits.field_bytes = 1_000)));
    let id = rig.show(Warehouse { notes: "a".repeat(980), ..Warehouse::default() });
    let inbox = rig.clients[0].inbox();
    for len in (981..1_010).chain((970..1_010).rev()) {
        rig.server.get_mut(id).unwrap().notes = "a".repeat(len);
        rig.run(20);
    }
    assert_eq!(rig.clients[0].get(id), rig.server.get(id));
    let faults = faults(&inbox);
    assert!(!faults.is_empty());
    assert!(faults.iter().all(|(_, reason)| *reason == Reason::OverLimit(Limit::FieldBytes)), "{faults:?}");
}

#[test]
fn each_new_owner_gets_a_whole_value_before_its_patches() {
    let mut rig = Rig::new(2);
    let id = rig.show(Warehouse { diary: text(&mut Rng::with_seed(1), 500), ..Warehouse::default() });
    for turn in 0..6 {
        rig.server.get_mut(id).unwrap().diary.push('a');
        let owner = rig.peer(turn % 2);
        rig.server.set_owner(id, owner);
        rig.server.get_mut(id).unwrap().diary.insert(0, 'b');
        rig.run(50);
        assert_eq!(rig.clients[turn % 2].get(id), rig.server.get(id));
        assert_eq!(rig.clients[1 - turn % 2].get(id).unwrap().diary, "");
    }
}

#[test]
fn a_client_that_falls_behind_and_then_resumes_ends_with_the_right_value() {
    let mut rng = Rng::with_seed(1);
    let mut rig = Rig::with(ServerOptions::new(), 1);
    let id = rig.show(full_warehouse(&mut rng));
    rig.net.set_conditions(lag(20).loss(1.0));
    for turn in 0..1_400 {
        let warehouse = rig.server.get_mut(id).unwrap();
        warehouse.slots[turn % 200] = slot(&mut rng);
        // The new notes fill the backlog, so that the changes are merged.
        warehouse.notes = rng.alphanumeric().to_string().repeat(10_000);
        if turn == 1_200 {
            assert_eq!(rig.clients[0].connection(), ConnectionState::Resuming);
            rig.net.set_conditions(lag(20));
        }
        rig.run(10);
    }
    rig.run(10_000);
    assert_eq!(rig.clients[0].get(id), rig.server.get(id));
}

#[test]
fn many_patches_of_a_huge_value_in_one_flush_stay_within_what_a_client_allows() {
    let mut rig = Rig::new(1);
    let id = rig.show(Warehouse { notes: "a".repeat(900_000), ..Warehouse::default() });
    for _ in 0..7 {
        rig.server.at(id).append("b".into());
    }
    rig.run(3_000);
    assert_eq!(rig.clients[0].get(id), rig.server.get(id));
}

#[test]
fn a_server_whose_patches_do_not_fit_or_build_too_much_is_left() {
    let value = [&[2][..], &rmp_serde::to_vec(&"a".repeat(500_000)).unwrap()].concat();
    let change =
        |edits: &[u64]| [6, 1, 130].iter().chain(edits).chain(&[0]).flat_map(|&n| varint(n)).collect::<Vec<_>>();
    // Each of these steps keeps 400,000 bytes, and then goes back to the start.
    let rewind = [400_000, 0b10, 2 * 400_000 - 1];
    let misfit = |reason: &LeaveReason| matches!(reason, LeaveReason::BadMessage(why) if why.contains("patch"));
    let leave = |frames: &[u8]| {
        let (mut raw, mut client) = Raw::welcome(&Net::new(1), ClientOptions::new());
        raw.send(&batch(&appear(1, "Warehouse", &value)));
        raw.send(&batch(frames));
        client.poll();
        closed(&client)
    };
    assert!(misfit(&leave(&change(&[600_000, 1]))));
    assert!(misfit(&leave(&change(&[0, 0b11, 1]))));
    assert!(misfit(&leave(&change(&[10, 0b11, 2 * 100]))));
    assert_eq!(
        leave(&change(&[&rewind.repeat(1_000)[..], &[0, 1]].concat())),
        LeaveReason::OverLimit(Limit::FieldBytes)
    );
    assert_eq!(leave(&change(&[0, 1]).repeat(10)), LeaveReason::OverLimit(Limit::BacklogBytes));
}

#[test]
fn a_recording_of_patches_gives_the_right_value_after_a_seek_either_way() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("patches.farcall");
    let (net, mut rng) = (Net::new(1), Rng::with_seed(1));
    let mut server = net.server();
    let mut client = net.client_with(ClientOptions::new().record(&path)).unwrap();
    let id = server.spawn(Warehouse { slots: (0..500).map(|_| slot(&mut rng)).collect(), ..Warehouse::default() });
    let second = std::time::Duration::from_secs(1);
    let (mut history, mut received_at_first) = (Vec::new(), None);
    for _ in 0..20 {
        net.run(second, &mut server, [&mut client]);
        received_at_first.get_or_insert(client.stats().bytes_received);
        history.push(server.get(id).unwrap().clone());
        let slots = &mut server.get_mut(id).unwrap().slots;
        slots.insert(rng.usize(..slots.len()), slot(&mut rng));
    }
    let received = client.stats().bytes_received;
    drop(client);
    // The value has about 4 kB, so all these changes were patches.
    assert!(received - received_at_first.unwrap() < 10_000);

    let (playback, mut viewer) = crate::replay::paused(&path);
    for index in [15, 3, 19, 0, 8, 9] {
        playback.seek(second * index + second / 2);
        viewer.poll();
        assert_eq!(viewer.get(id), Some(&history[index as usize]), "{index}");
    }
}
