//! A tool, which knows the world only by the server's table, follows the same rules as a game's client.

use farcall::{Client, ClientOptions, sim::Net};
use farcall_core::internal::inspect::{Inspector, Observed};

use crate::raw::{Raw, appear, batch, varint, with_length};

const TOOL: u8 = 9;

/// A hand-written server, and a tool that it has welcomed as peer [`TOOL`].
fn welcome_tool(net: &Net) -> (Raw, Client) {
    let welcome = serde_json::json!({ "welcome": {
        "peer": TOOL, "name": "tool", "origin": 0, "time_us": 0, "message_bytes": 1 << 20, "token": 1,
        "resume_grace_ms": 0, "table": schema_of_a_chest(),
    }});
    Raw::greet(net, ClientOptions::new().observe(), &with_length(&rmp_serde::to_vec_named(&welcome).unwrap()))
}

/// One type, whose only field is `owner_only` and `latest`, and whose only method is `unreliable`.
fn schema_of_a_chest() -> serde_json::Value {
    serde_json::json!({ "farcall_schema": 1, "types": [{
        "name": "Chest", "singleton": false,
        "fields": [{ "name": "gold", "type": "u32", "holders": "owner", "latest": true }],
        "methods": [{
            "name": "glint", "args": [], "returns": null, "event": null, "to": "all", "from": "server",
            "delivery": "unreliable", "channel": null, "rate": null, "guarded": false, "allow_non_finite": false,
        }],
    }]})
}

/// The frames that make object 1 appear as a chest with this owner.
fn chest(owner: u8) -> Vec<u8> {
    let first_type = &farcall::schema().types()[0].name;
    let mut frames = appear(1, first_type, &[]);
    frames[2] = owner;
    frames
}

/// A datagram that was written after this many batches of the main log.
fn datagram(after: u64, frame: &[u8]) -> Vec<u8> {
    [&[0, after, 1].map(varint).concat(), frame].concat()
}

#[test]
fn a_tool_sees_a_call_that_overtook_its_targets_spawn() {
    let net = Net::new(1);
    let (mut server, mut tool) = welcome_tool(&net);
    server.send_datagram(&datagram(1, &[16, 1, 0x90]));
    tool.poll();
    server.send(&batch(&chest(0)));
    tool.poll();
    let events: Vec<_> = Inspector::of(&mut tool).unwrap().take_events().into_iter().map(|event| event.what).collect();
    assert!(matches!(events[..], [Observed::Appeared(_), Observed::Called { method: 0, .. }]), "{events:?}");
}

#[test]
fn a_tool_ignores_a_late_owner_only_value_of_an_object_that_it_no_longer_owns() {
    let net = Net::new(1);
    let (mut server, mut tool) = welcome_tool(&net);
    let held_fields = |tool: &mut Client| {
        tool.poll();
        Inspector::of(tool).unwrap().objects().values().next().unwrap().parts[0].fields.len()
    };
    let set_gold = datagram(1, &[6, 1, 2, 50, 0]);
    server.send(&batch(&chest(TOOL)));
    server.send_datagram(&set_gold);
    assert_eq!(held_fields(&mut tool), 1);
    server.send(&batch(&[8, 1, 0]));
    assert_eq!(held_fields(&mut tool), 0);
    server.send_datagram(&set_gold);
    assert_eq!(held_fields(&mut tool), 0);
}
