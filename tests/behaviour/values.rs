//! A value arrives equal to what was sent, or is refused.

use std::{
    collections::{BTreeMap, HashSet},
    fmt::Debug,
    net::IpAddr,
    time::Duration,
};

use farcall::{Limit, Reason, Value, View, prelude::*};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    game::*,
    raw::{self, Raw},
    rig::*,
};

#[track_caller]
fn arrives<T: Serialize + DeserializeOwned + PartialEq + Debug>(values: impl IntoIterator<Item = T>) {
    for value in values {
        assert_eq!(Value::new(&value).unwrap().decode::<T>().unwrap(), value);
    }
}

fn encoded(value: &impl Serialize) -> Vec<u8> {
    serde_json::from_value(serde_json::to_value(Value::new(value).unwrap()).unwrap()).unwrap()
}

fn read_as<T: DeserializeOwned>(value: impl Serialize) -> Option<T> {
    Value::new(&value).unwrap().decode().ok()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Unit;
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Wrapped<T>(T);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Shape {
    #[default]
    Unit,
    Newtype(Option<u8>),
    Tuple(u8, u8),
    Struct {
        bytes: Vec<u8>,
    },
    Deep(Box<Shape>),
}

fn shapes() -> Vec<Shape> {
    vec![
        Shape::Unit,
        Shape::Newtype(None),
        Shape::Tuple(1, 200),
        Shape::Struct { bytes: vec![1, 200] },
        Shape::Deep(Box::default()),
    ]
}

/// Everything that serde's buffering could get wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Mixed {
    nested: Option<Option<u8>>,
    nothing: Option<()>,
    unit: Unit,
    bytes: Vec<u8>,
    key: [u8; 16],
    address: IpAddr,
    ratio: f32,
    shapes: Vec<Shape>,
}

fn mixed() -> Mixed {
    let address = "::1".parse().unwrap();
    Mixed {
        nested: Some(None),
        nothing: Some(()),
        unit: Unit,
        bytes: vec![104, 105],
        key: [200; 16],
        address,
        ratio: 0.1,
        shapes: shapes(),
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Flat<T> {
    first: u8,
    #[serde(flatten)]
    rest: T,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Speed {
    value: f32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Chain(Option<Box<Chain>>);

#[derive(Remote, Default)]
struct Probe {
    nested: Option<Option<u8>>,
    wide: i128,
}

#[farcall::methods]
impl Probe {
    #[rpc(to = all, from = anyone)]
    fn float(&self, cx: &mut Cx<Self>, value: f32) {
        log!(cx, "{value}");
    }

    #[rpc(to = server, from = anyone)]
    fn flat(&self, cx: &mut ServerCx<Self>, value: Flat<Speed>) {
        log!(cx, "{value:?}");
    }

    #[rpc(to = server, from = anyone, allow_non_finite)]
    fn any_float(&self, value: f32) -> f32 {
        value
    }

    #[rpc(to = peer)]
    fn measure(&self) -> f64 {
        f64::NAN
    }

    #[rpc(to = server, from = anyone)]
    fn shape(&self, _shape: Shape) {}

    #[rpc(to = server, from = anyone)]
    fn chain(&self, _chain: Chain) {}

    #[rpc(to = server, from = anyone)]
    fn sparse(&self, _inline: Vec<Option<[[u64; 32]; 32]>>, _boxed: Vec<Box<Roomy>>) {}

    #[rpc(to = server, from = anyone)]
    fn touchy(&self, _touchy: Touchy) {}
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Roomy {
    room: [[u64; 32]; 32],
}

#[derive(Serialize)]
struct Touchy;

impl<'de> Deserialize<'de> for Touchy {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        panic!("a careless `Deserialize`")
    }
}

/// Why the server refuses these arguments from a hand-written client.
fn refusal(method: &str, args: &[u8]) -> Reason {
    let mut rig = Rig::new(1);
    let mut raw = Raw::join(&mut rig);
    let heard = rig.server.inbox::<Fault>();
    let id = rig.show(Probe::default());
    raw.send(&raw::batch(&raw::call(method, id, args)));
    rig.run(100);
    assert!(log(&mut rig.server).is_empty(), "no handler ran, and nothing was relayed");
    assert!(log(&mut rig.clients[0]).is_empty(), "no handler ran, and nothing was relayed");
    assert_eq!(rig.server.peers().len(), 2);
    faults(&heard).pop().unwrap().1
}

#[test]
fn the_whole_data_model_arrives() {
    arrives([true, false]);
    arrives([(i8::MIN, i16::MIN, i32::MIN, i64::MIN), (i8::MAX, i16::MAX, i32::MAX, i64::MAX)]);
    arrives([(0, 0, 0, 0), (u8::MAX, u16::MAX, u32::MAX, u64::MAX)]);
    arrives([i128::MIN, -1, 0, u64::MAX.into(), i128::MAX]);
    arrives([0, u128::from(u64::MAX) + 1, u128::MAX]);
    arrives([(f32::MIN_POSITIVE, f64::MIN_POSITIVE), (f32::MAX, f64::MAX), (f32::INFINITY, 0.1)]);
    assert!(read_as::<f32>(-0.0_f32).unwrap().is_sign_negative());
    assert!(read_as::<f64>(f64::NAN).unwrap().is_nan());
    arrives(['\0', 'é', '🚀']);
    arrives([0, 31, 32, 256, 70_000].map(|len| "x".repeat(len)));
    arrives([((), Unit, Wrapped(1), Duration::MAX)]);
    arrives(shapes());
    arrives([vec![], vec![Some(1_u8), Some(200)], vec![None, Some(3)]]);
    arrives([vec![Wrapped(1_u8), Wrapped(200)]]);
    arrives([vec![vec![], vec![1_u8]], vec![vec![200; 70_000]]]);
    arrives([BTreeMap::from([((1_u8, 'a'), HashSet::from([1_u8, 200])), ((2, 'b'), HashSet::new())])]);
    arrives([Ok::<_, String>(()), Err("no".into())]);
    arrives([serde_bytes::ByteBuf::from([0, 255])]);
    arrives([mixed()]);
}

#[test]
fn nested_options_arrive() {
    arrives([None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
    arrives([None, Some(Wrapped(None)), Some(Wrapped(Some(Unit)))]);
    arrives([Some(serde_json::Value::Null)]);
}

#[test]
fn serdes_common_attributes_arrive() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Internal {
        Empty,
        Full(Mixed),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind", content = "content")]
    enum Adjacent {
        Empty,
        Full(Mixed),
        Pair(u8, Option<u8>),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Text(String),
        Bytes(Vec<u8>),
        Full(Mixed),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        first_one: Option<u8>,
        #[serde(default, with = "serde_bytes")]
        second_one: Vec<u8>,
    }
    arrives([Flat { first: 1, rest: mixed() }]);
    arrives([Flat { first: 1, rest: (0..20).map(|key| (key.to_string(), key)).collect::<BTreeMap<_, _>>() }]);
    arrives([Internal::Empty, Internal::Full(mixed())]);
    arrives([Adjacent::Empty, Adjacent::Full(mixed()), Adjacent::Pair(1, None)]);
    arrives([Untagged::Text("hi".into()), Untagged::Bytes(b"hi".into()), Untagged::Full(mixed())]);
    arrives([None, Some(1)].map(|first_one| Flat {
        first: 0,
        rest: Wrapped(BTreeMap::from([("a".to_owned(), Sparse { first_one, second_one: vec![2] })])),
    }));
}

#[test]
fn what_would_change_is_refused() {
    assert_eq!(
        read_as::<Flat<BTreeMap<String, u128>>>(Flat { first: 1, rest: BTreeMap::from([("wide", u128::MAX)]) }),
        None
    );
    assert_eq!([1e300, 0.1, 0.5].map(read_as::<f32>), [None, None, Some(0.5)]);
    assert_eq!([(1_u64 << 53) + 1, u64::MAX, 7].map(read_as::<f64>), [None, None, Some(7.0)]);
    assert_eq!([256, -1, 255].map(read_as::<u8>), [None, None, Some(255)]);
    assert_eq!((read_as::<(u8, u8)>((1, 2, 3)), read_as::<[u8; 16]>([1_u8; 17])), (None, None));
    assert_eq!((read_as::<Speed>((1.0_f32,)), read_as::<Option<u8>>(Some(None::<u8>))), (None, None));
    let with_more: Value = serde_json::from_str("[1, 1]").unwrap();
    assert!(with_more.decode::<u8>().is_err());
}

#[test]
fn a_byte_takes_one_byte() {
    assert_eq!(encoded(&vec![255_u8; 1_000]).len(), 1_003);
    assert_eq!(encoded(&[255_u8; 32]).len(), 34);
}

#[test]
fn plain_values_are_ordinary_messagepack() {
    let value = (
        -5,
        70_000_u32,
        1.5_f32,
        "text",
        Some(true),
        Speed { value: 2.0 },
        Shape::Tuple(1, 2),
        Shape::Unit,
        vec![1_u16],
    );
    assert_eq!(encoded(&value), rmp_serde::to_vec_named(&value).unwrap());
    let edges = [0, 127, 128, 255, 256, 65_535, 65_536, u32::MAX].map(|edge| (edge, edge as u16));
    assert_eq!(encoded(&edges), rmp_serde::to_vec(&edges).unwrap());
}

#[test]
fn fields_keep_the_same_promise() {
    let mut rig = Rig::new(1);
    let id = rig.show(Probe { nested: None, wide: i128::MIN });
    rig.server.get_mut(id).unwrap().nested = Some(None);
    rig.run(50);
    assert_eq!(rig.clients[0].get(id).map(|probe| (probe.nested, probe.wide)), Some((Some(None), i128::MIN)));
}

#[test]
fn a_non_finite_float_from_a_client_is_refused_before_any_handler_or_relay() {
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e300] {
        let flat = BTreeMap::from([("value", value)]);
        assert!(matches!(refusal("Probe.float", &encoded(&(value,))), Reason::BadValue(_)));
        assert!(matches!(refusal("Probe.float", &encoded(&(value as f32,))), Reason::BadValue(_)));
        assert!(matches!(refusal("Probe.flat", &encoded(&(Flat { first: 1, rest: flat },))), Reason::BadValue(_)));
    }
}

#[test]
fn a_method_can_opt_in_to_non_finite_floats_and_the_server_needs_no_leave() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    let heard = rig.clients[0].inbox::<Fault>();
    let id = rig.server.spawn_for(peer, Probe::default());
    rig.server.at(id).float(f32::INFINITY);
    let measured = rig.server.at(id).measure();
    assert!(matches!(rig.failure(measured), Reason::BadValue(_)), "a client's reply is held to the same rule");
    assert_eq!(log(&mut rig.clients[0]), ["inf"]);

    rig.clients[0].at(id).float(f32::NAN);
    let reply = rig.clients[0].at(id).any_float(f32::NAN);
    assert!(rig.finish(reply).unwrap().is_nan());
    assert!(heard.drain().next_back().unwrap().event.to_string().contains("allow_non_finite"));

    rig.server.set_view(peer, View::at([0.0, 0.0], 10.0));
    let lost = rig.show(rock(f32::NAN, f32::INFINITY));
    assert_eq!(rig.clients[0].get(lost), None);
}

#[test]
fn a_value_a_hundred_thousand_deep_is_refused_on_both_sides() {
    let deep = [&[0x91][..], &b"\x81\xa4Deep".repeat(100_000), b"\xa4Unit"].concat();
    assert_eq!(refusal("Probe.shape", &deep), Reason::OverLimit(Limit::Nesting));
    assert_eq!(
        refusal("Probe.chain", &[0x91, 1]),
        Reason::OverLimit(Limit::Nesting),
        "it recurses with no bytes at all"
    );
    let nest = |depth| (0..depth).fold(Shape::Unit, |inner, _| Shape::Deep(Box::new(inner)));
    arrives([nest(128)]);
    assert!(Value::new(&nest(129)).unwrap_err().to_string().contains("`nesting`"));
}

#[test]
fn a_small_message_cannot_decode_to_a_huge_value() {
    let many = |marker: u8| [&[0xdc, 0xff, 0xff][..], &[marker; 0xffff]].concat();
    for args in [[&[0x92][..], &many(0xc0), &[0x90]].concat(), [&[0x92, 0x90][..], &many(0x80)].concat()] {
        assert_eq!(refusal("Probe.sparse", &args), Reason::OverLimit(Limit::DecodedBytes));
    }
}

/// A value that fails on purpose. Above 0 it cannot be encoded, and below 0 it has no position.
#[derive(Default, Deserialize)]
struct Brittle(i8);

impl Serialize for Brittle {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        assert!(self.0 <= 0, "a careless `Serialize`");
        serializer.serialize_i8(self.0)
    }
}

impl farcall::Position for Brittle {
    fn xyz(&self) -> [f32; 3] {
        assert!(self.0 >= 0, "a careless `Position`");
        [0.0; 3]
    }
}

#[derive(Remote, Default)]
struct Vase {
    flowers: u32,
    #[remote(position)]
    place: Brittle,
}

#[test]
fn a_field_that_panics_holds_back_no_other_change() {
    let mut rig = Rig::new(1);
    let owner = rig.peer(0);
    let vase = rig.server.spawn_for(owner, Vase::default());
    let other = rig.show(ship(0));
    let heard = rig.server.inbox::<Fault>();
    for (count, place, culprit) in [(1, 1, "Vase.place"), (2, -1, "Position::xyz")] {
        *rig.server.get_mut(vase).unwrap() = Vase { flowers: count, place: Brittle(place) };
        rig.server.get_mut(other).unwrap().hull = count as i32;
        rig.run(100);
        assert!(matches!(&faults(&heard)[..], [(name, Reason::Panicked(_))] if name == culprit));
        let client = &rig.clients[0];
        assert_eq!((client.get(vase).unwrap().flowers, client.get(other).unwrap().hull), (count, count as i32));
    }
}

#[test]
fn a_deserialize_that_panics_only_fails_the_call() {
    assert!(matches!(refusal("Probe.touchy", &[0x91, 0xc0]), Reason::BadValue(_)));
}

#[test]
fn every_list_of_bytes_is_a_byte_string_unless_it_is_empty() {
    assert_eq!(encoded(&vec![1u8, 200]), [0xc4, 2, 1, 200]);
    assert_eq!(encoded(&std::collections::VecDeque::from([1u8, 200])), [0xc4, 2, 1, 200]);
    assert_eq!(encoded(&HashSet::from([200u8, 1, 7])), [0xc4, 3, 1, 7, 200]);
    assert_eq!(encoded(&vec![vec![1u8], vec![]]), [0x92, 0xc4, 1, 1, 0x90]);
}

#[test]
fn a_byte_string_is_read_as_newtypes_of_bytes_because_their_shapes_are_the_same() {
    assert_eq!(read_as(vec![1u8, 200]), Some(vec![Wrapped(1u8), Wrapped(200)]));
    assert_eq!(read_as([7u8; 16]), Some([const { Wrapped(Wrapped(7u8)) }; 16]));
    assert_eq!(read_as::<Vec<Wrapped<String>>>(vec![1u8]), None);
}

#[test]
fn a_field_of_bytes_obeys_the_limit_on_decoded_bytes() {
    #[derive(Remote, Default)]
    struct Pixels(Vec<u8>);

    let mut rig = Rig::new(0);
    rig.join(farcall::ClientOptions::new().limits(limits(|limits| limits.decoded_bytes = 1 << 17)));
    let inbox = rig.clients[0].inbox::<Fault>();
    let id = rig.show(Pixels(vec![200; 1 << 17]));
    rig.server.get_mut(id).unwrap().0.push(1);
    rig.run(500);
    assert_eq!(rig.clients[0].get(id).unwrap().0, vec![200; 1 << 17]);
    assert_eq!(faults(&inbox), [("Pixels.0".into(), Reason::OverLimit(Limit::DecodedBytes))]);
}
