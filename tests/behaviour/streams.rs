//! Methods that return a stream.

use std::iter;

use farcall::{
    Call, CallError, ClientOptions, Conditions, ConnectionState, LeaveReason, Limit, Objects, Reason, ReplyStream,
    ServerOptions, StreamSender, prelude::*,
};
use serde::{Deserialize, Serialize};

use crate::{
    raw::{self, Raw},
    rig::*,
};

#[derive(Serialize, Deserialize, Debug, PartialEq)]
struct Page {
    number: u32,
    text: String,
}

struct Reading {
    sender: StreamSender<Page>,
    pages: std::ops::Range<u32>,
    bytes: usize,
}

#[derive(Remote, Default)]
struct Library {
    visits: u32,
    #[remote(skip)]
    readings: Vec<Reading>,
    #[remote(skip)]
    pages_sent: u32,
}

#[farcall::methods]
impl Library {
    #[rpc(to = server, from = anyone)]
    fn read(&mut self, pages: u32, bytes: usize) -> ReplyStream<Page> {
        let (sender, stream) = ReplyStream::pending();
        self.readings.push(Reading { sender, pages: 0..pages, bytes });
        stream
    }

    #[rpc(to = server, from = anyone, channel = "chat")]
    fn read_aside(&mut self, pages: u32, bytes: usize) -> ReplyStream<Page> {
        self.read(pages, bytes)
    }

    #[rpc(to = peer)]
    fn read_there(&mut self, pages: u32, bytes: usize) -> ReplyStream<Page> {
        self.read(pages, bytes)
    }

    #[rpc(to = server, from = anyone)]
    fn borrow(&self, cx: &mut ServerCx<Self>, from: PeerId, pages: u32, bytes: usize) -> ReplyStream<Page> {
        let id = cx.id();
        cx.to(from).at(id).read_there(pages, bytes)
    }

    #[rpc(to = server, from = anyone)]
    fn end_badly(&self, why: Option<String>) -> ReplyStream<u32> {
        let (mut sender, stream) = ReplyStream::pending();
        sender.try_send(1).unwrap();
        if let Some(why) = why {
            sender.fail(why);
        }
        stream
    }

    /// Ignores the errors of `send`. It gives up only so that a failure of the test is not a hang.
    #[rpc(to = server, from = anyone)]
    fn babble(&self, cx: &mut ServerCx<Self>) -> ReplyStream<u32> {
        let (id, (mut sender, stream)) = (cx.id(), ReplyStream::pending());
        let babble = async move {
            for number in 0..200_000 {
                let _ = sender.send(number).await;
            }
        };
        cx.run_when(babble, move |world, ()| world.get_mut(id).unwrap().visits += 1);
        stream
    }

    #[rpc(to = server, from = anyone)]
    fn keep_quiet(&self, cx: &mut ServerCx<Self>) -> ReplyStream<u32> {
        let (id, (mut sender, stream)) = (cx.id(), ReplyStream::pending());
        cx.run_when(async move { sender.cancelled().await }, move |world, ()| world.get_mut(id).unwrap().visits += 1);
        stream
    }

    #[rpc(to = server, from = anyone)]
    fn visit(&mut self) -> u32 {
        self.visits += 1;
        self.visits
    }
}

/// Does what a frame loop does: it sends as much as there is room for.
fn turn_pages(world: &mut Objects, id: Id<Library>) {
    let Some(library) = world.get_mut(id) else { return };
    for Reading { sender, pages, bytes } in &mut library.readings {
        while pages.start < pages.end && sender.try_send(Page { number: pages.start, text: "x".repeat(*bytes) }).is_ok()
        {
            pages.start += 1;
            library.pages_sent += 1;
        }
    }
    for reading in library.readings.extract_if(.., |it| it.pages.is_empty() || it.sender.is_cancelled()) {
        reading.sender.finish();
    }
}

struct Scene {
    rig: Rig,
    id: Id<Library>,
}

impl Scene {
    fn new(options: ServerOptions, clients: usize) -> Self {
        let mut rig = Rig::with(options, clients);
        rig.net.set_conditions(lag(20));
        Self { id: rig.show(Library::default()), rig }
    }

    fn run(&mut self, millis: u64) {
        for _ in 0..millis / 10 {
            turn_pages(&mut self.rig.server, self.id);
            self.rig.clients.iter_mut().for_each(|client| turn_pages(client, self.id));
            self.rig.run(10);
        }
    }

    fn read_all<T>(&mut self, stream: &ReplyStream<T>) -> Vec<Result<T, CallError>> {
        let (mut items, start) = (Vec::new(), self.rig.net.now());
        while !stream.has_ended() {
            assert!(self.rig.net.now() - start < ms(120_000), "it never ended");
            self.run(10);
            items.extend(iter::from_fn(|| stream.try_next()));
        }
        items
    }

    #[track_caller]
    fn expect_pages(&mut self, stream: &ReplyStream<Page>, pages: std::ops::Range<u32>) {
        assert!(self.read_all(stream).into_iter().map(|page| page.unwrap().number).eq(pages));
    }

    #[track_caller]
    fn failure<T>(&mut self, stream: &ReplyStream<T>) -> Reason {
        self.read_all(stream).pop().unwrap().err().unwrap().reason().clone()
    }

    fn library(&self) -> &Library {
        self.rig.server.get(self.id).unwrap()
    }
}

fn scene(clients: usize) -> Scene {
    Scene::new(ServerOptions::new(), clients)
}

#[test]
fn items_arrive_in_order_through_loss_on_any_lane_and_in_either_direction() {
    let mut scene = scene(1);
    let Scene { rig, id } = &mut scene;
    rig.net.set_conditions(lag(50).jitter(ms(30)).loss(0.1));
    let peer = rig.peer(0);
    let streams = [
        rig.clients[0].at(*id).read(3_000, 500),
        rig.clients[0].at(*id).read_aside(3_000, 500),
        rig.server.to(peer).at(*id).read_there(3_000, 500),
        rig.server.at(*id).read(3_000, 500),
    ];
    for stream in &streams {
        scene.expect_pages(stream, 0..3_000);
    }
    assert_eq!(scene.rig.server.usage().pending_replies, 0);
}

#[test]
fn an_empty_stream_ends() {
    let mut scene = scene(1);
    let stream = scene.rig.clients[0].at(scene.id).read(0, 0);
    scene.expect_pages(&stream, 0..0);
    assert_eq!(stream.try_next(), None);
}

#[test]
fn a_reader_that_stops_holds_back_only_its_own_stream_and_has_no_deadline() {
    let mut scene = scene(1);
    let stalled = scene.rig.clients[0].at(scene.id).read(5_000, 1_000);
    scene.run(40_000);
    assert!((250..330).contains(&scene.library().pages_sent), "{}", scene.library().pages_sent);
    let other = scene.rig.clients[0].at(scene.id).read(1_000, 1_000);
    scene.expect_pages(&other, 0..1_000);
    scene.expect_pages(&stalled, 0..5_000);
}

#[test]
fn many_streams_never_put_their_reader_behind() {
    let mut scene = scene(1);
    let peer = scene.rig.peer(0);
    let streams = [(); 50].map(|()| scene.rig.clients[0].at(scene.id).read(u32::MAX, 1_000));
    let mut counts = [0; 50];
    for _ in 0..300 {
        scene.run(10);
        assert!(scene.rig.server.stats(peer).unwrap().backlog_bytes < 256 << 10);
        for (count, stream) in counts.iter_mut().zip(&streams) {
            *count += iter::from_fn(|| stream.try_next()).count();
        }
    }
    let [least, most] = [counts.iter().min(), counts.iter().max()].map(Option::unwrap);
    assert!(*least > 50, "{counts:?}");
    assert!(most - least < 5, "{counts:?}");
    let reply = scene.rig.clients[0].at(scene.id).visit();
    scene.run(60);
    assert_eq!(reply.try_take(), Some(Ok(1)));
}

#[test]
fn dropping_a_stream_or_leaving_or_a_deadline_cancels_it() {
    let mut scene = scene(3);
    let [dropped, _left] = [0, 1].map(|client| scene.rig.clients[client].at(scene.id).read(u32::MAX, 100));
    let hurried = scene.rig.clients[2].within(ms(500)).at(scene.id).read(u32::MAX, 100);
    scene.run(200);
    assert_eq!(scene.library().readings.len(), 3);
    drop(dropped);
    scene.rig.clients[1].disconnect();
    scene.run(200);
    assert_eq!(scene.library().readings.len(), 1);
    assert_eq!(scene.failure(&hurried), Reason::TimedOut);
    scene.run(200);
    assert_eq!(scene.library().readings.len(), 0);
    assert_eq!(scene.rig.server.usage().pending_replies, 0);
}

#[test]
fn an_error_comes_after_the_items_that_were_sent() {
    let mut scene = scene(1);
    let dropped = Reason::Failed("the stream's sender was dropped without `finish()`".into());
    for (why, reason) in [(Some("no ink".into()), Reason::Failed("no ink".into())), (None, dropped)] {
        let stream = scene.rig.clients[0].at(scene.id).end_badly(why);
        let items = scene.read_all(&stream).into_iter().map(|item| item.map_err(|error| error.reason().clone()));
        assert_eq!(items.collect::<Vec<_>>(), [Ok(1), Err(reason)]);
    }
    let stream = scene.rig.clients[0].at(scene.id).read(u32::MAX, 10);
    scene.run(100);
    let peer = scene.rig.peer(0);
    scene.rig.server.kick(peer, "hush");
    assert_eq!(scene.failure(&stream), Reason::Disconnected(LeaveReason::Kicked("hush".into())));
}

#[test]
fn an_item_may_be_larger_than_the_window_but_not_than_a_message() {
    let mut scene = scene(1);
    let large = scene.rig.clients[0].at(scene.id).read(5, 900_000);
    scene.expect_pages(&large, 0..5);
    let too_large = scene.rig.clients[0].at(scene.id).read(5, 2_000_000);
    assert_eq!(scene.failure(&too_large), Reason::OverLimit(Limit::MessageBytes));
    scene.run(10);
    assert_eq!(scene.library().readings.len(), 0);
}

#[test]
fn a_stream_goes_on_after_a_resume() {
    let mut scene = scene(1);
    let stream = scene.rig.clients[0].at(scene.id).read(2_000, 1_000);
    scene.run(100);
    let first = iter::from_fn(|| stream.try_next()).count() as u32;
    scene.rig.net.set_conditions(Conditions::default().loss(1.0));
    scene.run(12_000);
    assert_eq!(scene.rig.clients[0].connection(), ConnectionState::Resuming);
    scene.rig.net.set_conditions(lag(20));
    scene.expect_pages(&stream, first..2_000);
}

#[test]
fn a_stream_that_is_passed_on_keeps_its_backpressure_and_its_cancellation() {
    let mut scene = Scene::new(ServerOptions::new().limits(limits(|limits| limits.bytes_per_second = 10_000)), 2);
    let lender = scene.rig.peer(1);
    let stream = scene.rig.clients[0].at(scene.id).borrow(lender, u32::MAX, 1_000);
    scene.run(5_000);
    assert!((450..600).contains(&scene.rig.clients[1].get(scene.id).unwrap().pages_sent));
    assert_eq!(stream.try_next().unwrap().unwrap().number, 0);
    let whole = scene.rig.clients[0].at(scene.id).borrow(lender, 2_000, 1_000);
    scene.expect_pages(&whole, 0..2_000);
    drop(stream);
    scene.run(300);
    assert_eq!(scene.rig.clients[1].get(scene.id).unwrap().readings.len(), 0);
}

#[test]
fn a_client_may_read_only_so_many_streams() {
    let mut scene = Scene::new(ServerOptions::new().limits(limits(|limits| limits.streams = 2)), 1);
    let [first, _second, third] = [(); 3].map(|()| scene.rig.clients[0].at(scene.id).read(u32::MAX, 10));
    assert_eq!(scene.failure(&third), Reason::OverLimit(Limit::Streams));
    drop(first);
    let fourth = scene.rig.clients[0].at(scene.id).read(3, 10);
    scene.expect_pages(&fourth, 0..3);
}

#[test]
fn a_client_that_cannot_read_streams_is_told_so_and_plays_on() {
    let mut scene = scene(0);
    let old = scene.rig.join(ClientOptions::new().wire_version_1());
    let peer = scene.rig.peer(old);
    for stream in
        [scene.rig.clients[old].at(scene.id).read(1, 1), scene.rig.server.to(peer).at(scene.id).read_there(1, 1)]
    {
        assert!(scene.failure(&stream).to_string().contains("returns a stream"));
    }
    let reply = scene.rig.clients[old].at(scene.id).visit();
    assert_eq!(scene.rig.finish(reply), Ok(1));

    let mut raw = Raw::join(&mut scene.rig);
    scene.run(200);
    raw.send(&raw::batch(&raw::call("Library.read", scene.id, &[0x92, 1, 1])));
    scene.run(200);
    assert!(raw.has_received("returns a stream"));
    assert_eq!(scene.library().pages_sent, 0);
}

#[test]
fn a_call_by_name_says_that_it_cannot_return_a_stream() {
    let mut scene = scene(1);
    let error = scene.rig.clients[0].send(Call::new(scene.id, "read", (1, 1)).unwrap()).unwrap_err();
    assert!(error.to_string().contains("returns a stream"), "{error}");
    let method = farcall::schema().find_type("Library").unwrap().methods.iter().find(|method| method.name == "read");
    assert_eq!(method.unwrap().stream_item(), Some("Page"));
}

#[test]
fn a_server_that_ignores_the_window_fails_that_stream_alone() {
    let net = farcall::sim::Net::new(1);
    let welcome = serde_json::json!({ "welcome": {
        "peer": 9, "name": "", "origin": 0, "time_us": 0, "message_bytes": 1 << 20, "token": 1, "resume_grace_ms": 0,
        "table": null, "streams": true,
    }});
    let greeting = raw::with_length(&rmp_serde::to_vec_named(&welcome).unwrap());
    let (mut raw, mut client) = Raw::greet(&net, ClientOptions::new(), &greeting);
    raw.send(&raw::batch(&raw::appear(1, "Library", &[])));
    client.poll();
    let id = client.ids::<Library>().next().unwrap();
    let stream = client.at(id).end_badly(None);
    raw.send(&raw::batch(&[12, 8, 1, 7].repeat(20_000)));
    client.poll();
    let items: Vec<_> = iter::from_fn(|| stream.try_next()).collect();
    assert_eq!(items.len(), (256_usize << 10).div_ceil(33) + 1);
    assert!(items.last().unwrap().as_ref().unwrap_err().to_string().contains("does not wait for credit"));
    client.flush();
    raw.poll();
    assert!(raw.received.ends_with(&[12, 7, 1]));
}

#[test]
fn a_sender_that_ignores_its_errors_does_not_hold_up_a_poll() {
    let Scene { mut rig, id } = Scene::new(ServerOptions::new(), 1);
    let stream = rig.clients[0].at(id).babble();
    rig.run(100);
    assert_eq!(stream.try_next(), Some(Ok(0)));
    drop(stream);
    rig.run(500);
    assert_eq!(rig.server.get(id).unwrap().visits, 0);
}

#[test]
fn a_sender_with_nothing_to_send_can_await_that_its_reader_stops_or_leaves() {
    let Scene { mut rig, id } = Scene::new(ServerOptions::new(), 1);
    let [first, _second] = [(); 2].map(|()| rig.clients[0].at(id).keep_quiet());
    let visits = |rig: &mut Rig| {
        rig.run(200);
        rig.server.get(id).unwrap().visits
    };
    assert_eq!(visits(&mut rig), 0);
    drop(first);
    assert_eq!(visits(&mut rig), 1);
    rig.clients.clear();
    assert_eq!(visits(&mut rig), 2);
}
