//! Calls and spawns by name, at run time.

use farcall::{Call, Callers, ErrorKind, Holders, RunsOn, Value};

use crate::{game::*, rig::*};

#[test]
fn the_schema_lists_types_fields_methods_and_events() {
    let ship = farcall::schema().find_type("Ship").unwrap();
    let fields: Vec<_> = ship.fields.iter().map(|field| (&*field.name, &*field.type_name, field.holders)).collect();
    assert_eq!(
        fields[1..5],
        [
            ("hull", "i32", Holders::Everyone),
            ("ammo", "u32", Holders::Owner),
            ("armour", "i32", Holders::Server),
            ("center", "[f32; 2]", Holders::Everyone),
        ]
    );
    let fire = ship.methods.iter().find(|method| method.name == "fire").unwrap();
    assert_eq!(fire.to_string(), "fire(victim: Id<Ship>) -> Result<u32, String>");
    assert_eq!((fire.to, fire.from, &*fire.doc), (RunsOn::Server, Callers::Owner, "Fires at another ship."));
    assert!(ship.events().any(|event| event == "Moved"));
    assert!(farcall::schema().find_type("test.Game").unwrap().singleton);
}

#[test]
fn a_call_by_name_can_be_stored_and_sent_from_either_side() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(10));
    let stored = serde_json::to_string(&Call::new(id, "echo", (vec![1_u8, 2],)).unwrap()).unwrap();
    let reply = rig.clients[0].send(serde_json::from_str(&stored).unwrap()).unwrap();
    assert_eq!(rig.finish(reply).unwrap().decode::<Vec<u8>>().unwrap(), [1, 2]);

    let reply = rig.clients[0].send(Call::from_event(id, &Hit { damage: 3 }).unwrap()).unwrap();
    assert!(rig.finish(reply).unwrap().decode::<()>().is_ok());
    rig.server.send(Call::new(id, "Ship.set_center", serde_json::json!([[0.1, 2]])).unwrap()).unwrap();
    rig.run(50);
    assert_eq!(rig.clients[0].get(id), Some(&Ship { center: [0.1, 2.0], sprite: 1, ..ship(7) }));
}

#[test]
fn an_object_can_be_spawned_by_name() {
    let mut rig = Rig::new(1);
    let id = rig.server.spawn_named("Ship", &[("hull", Value::new(&4).unwrap())]).unwrap();
    rig.run(50);
    assert_eq!(rig.clients[0].get(id.cast()), Some(&ship(4)));
}

#[test]
fn a_wrong_name_or_argument_gets_an_error_with_the_fix() {
    let mut rig = Rig::new(0);
    let id = rig.server.spawn(ship(1));
    let errors = [
        (rig.server.send(Call::new(id, "fier", ()).unwrap()).unwrap_err(), "did you mean `fire`?"),
        (rig.server.send(Call::new(id, "Shp.fire", ()).unwrap()).unwrap_err(), "did you mean `Ship.fire`?"),
        (rig.server.spawn_named("ship", &[]).unwrap_err(), "did you mean `Ship`?"),
        (rig.server.spawn_named("Ship", &[("hul", Value::new(&1).unwrap())]).unwrap_err(), "did you mean `hull`?"),
        (rig.server.send(Call::new(id, "hit", ("ten",)).unwrap()).unwrap_err(), "Ship.hit(damage: i32)"),
        (rig.server.send(Call::new(id, "hit", (1, 2)).unwrap()).unwrap_err(), "Ship.hit(damage: i32)"),
        (Call::new(id, "hit", 10).unwrap_err(), "`(value,)`"),
    ];
    for (error, fix) in &errors {
        assert!(error.to_string().contains(fix), "{error}");
    }
    assert_eq!((errors[0].0.kind(), errors[4].0.kind()), (ErrorKind::UnknownName, ErrorKind::Invalid));
    assert_eq!(rig.server.ids::<Ship>().len(), 1);
}
