use std::time::Duration;

use bytes::Bytes;

use super::{BatchContext, Replica};
use crate::{
    schema::{FieldInfo, Schema, Shape, TypeInfo},
    session::{Batch, Source},
    store::Store,
    testing::NoEvents,
    types::{Handle, Holders, IdBase, LeaveReason, Limit, Limits, PeerId},
    wire::{FieldEntry, Fields, StateFrame},
};

const ME: u64 = 9;
const HANDLE: Handle = Handle(1);
const LOG: Source = Source::Lane(0);

// The fields of the only type.
const RELIABLE: usize = 0;
const LATEST: usize = 1;
const OWNER_ONLY: usize = 2;

fn datagram(stamp: u64) -> Source {
    Source::Datagram { stamp, arrived: Duration::ZERO }
}

fn one_field(buffer: &mut Vec<u8>, field: usize, value: u8) -> Fields<'_> {
    FieldEntry::Value { field, bytes: &[value] }.write(buffer);
    Fields::finish(buffer)
}

/// A tool's replica, since this crate has no remote types. The rules are the same for a game.
struct Rig(Replica);

impl Rig {
    fn new(world_bytes: usize) -> Self {
        let field = |(holders, latest)| FieldInfo {
            name: String::new(),
            aliases: vec![],
            doc: String::new(),
            type_name: "u8".into(),
            holders,
            latest,
            precision: None,
            rewind: false,
            shape: Shape::U8,
        };
        let fields = [(Holders::Everyone, false), (Holders::Everyone, true), (Holders::Owner, true)].map(field).into();
        let ship = TypeInfo {
            name: "Ship".into(),
            aliases: vec![],
            doc: String::new(),
            singleton: false,
            fields,
            methods: vec![],
        };
        let mut replica = Replica::new(&Limits { world_bytes, ..Limits::default() }, true);
        replica.start(
            PeerId(ME),
            IdBase::default(),
            Some(Schema { version: 1, types: vec![ship], shapes: Default::default() }),
            false,
        );
        Self(replica)
    }

    fn apply(&mut self, source: Source, frame: StateFrame<'_>) -> Result<(), LeaveReason> {
        let batch = Batch { source, sent: Duration::ZERO, after: 0, frames: Bytes::new() };
        self.0.handle_frame(&mut Store::new(), &mut NoEvents, frame, 0, &mut BatchContext::new(&batch))
    }

    fn spawn(&mut self, object: u64) -> Result<(), LeaveReason> {
        self.apply(LOG, StateFrame::Appear { object, owner: ME })?;
        let mut buffer = Vec::new();
        let fields = one_field(&mut buffer, RELIABLE, 1);
        self.apply(LOG, StateFrame::Part { object, handle: Handle(object), type_number: 0, fields })
    }

    /// Sends a value for a field of object 1, and returns the value that the field has afterwards.
    fn change(&mut self, source: Source, field: usize, value: u8) -> Option<u8> {
        let mut buffer = Vec::new();
        let fields = one_field(&mut buffer, field, value);
        self.apply(source, StateFrame::Change { handle: HANDLE, fields, effect: false }).unwrap();
        let object = self.0.dynamic().unwrap().objects().values().next().unwrap();
        object.parts[0].fields.get(&field).map(|value| value.0[0])
    }
}

fn with_a_ship() -> Rig {
    let mut rig = Rig::new(usize::MAX);
    rig.spawn(1).unwrap();
    rig
}

#[test]
fn an_older_latest_value_does_not_replace_a_newer_one() {
    let mut rig = with_a_ship();
    assert_eq!(rig.change(datagram(5), LATEST, 50), Some(50));
    assert_eq!(rig.change(datagram(4), LATEST, 40), Some(50));
    rig.apply(LOG, StateFrame::Stamp(6)).unwrap();
    assert_eq!(rig.change(LOG, LATEST, 60), Some(60));
}

#[test]
fn a_datagram_cannot_change_a_reliable_field_or_remove_an_object() {
    let mut rig = with_a_ship();
    assert_eq!(rig.change(datagram(1), RELIABLE, 2), Some(1));
    let removal = rig.apply(datagram(1), StateFrame::Remove { object: 1, despawned: true });
    assert!(matches!(removal, Err(LeaveReason::BadMessage(_))));
}

#[test]
fn an_owner_only_value_is_held_only_while_the_client_owns_the_object() {
    let mut rig = with_a_ship();
    assert_eq!(rig.change(datagram(1), OWNER_ONLY, 10), Some(10));
    rig.apply(LOG, StateFrame::Owner { object: 1, owner: 0 }).unwrap();
    assert_eq!(rig.change(datagram(2), OWNER_ONLY, 20), None);
}

#[test]
fn memory_is_counted_while_an_object_is_held_and_no_longer() {
    // There is room for one ship, and not for two.
    let mut rig = Rig::new(4_000);
    for object in 1..100 {
        rig.spawn(object).unwrap();
        rig.apply(LOG, StateFrame::Remove { object, despawned: true }).unwrap();
    }
    rig.spawn(100).unwrap();
    assert_eq!(rig.spawn(101), Err(LeaveReason::OverLimit(Limit::WorldBytes)));
}
