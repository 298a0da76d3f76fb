//! `AsyncHandle` and `ready`, mostly on real QUIC.

use std::{
    pin::pin,
    sync::{Arc, Mutex, mpsc},
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::Duration,
};

use farcall::{AsyncHandle, ClientSide, LeaveReason, Reason, ReplyStream, ServerSide, prelude::*};

use crate::rig::*;

#[derive(Remote, Default)]
#[remote(singleton)]
struct Teller {
    entries: Vec<u32>,
}

#[farcall::methods]
impl Teller {
    #[rpc(to = server, from = anyone)]
    fn enter(&mut self, number: u32) {
        self.entries.push(number);
    }

    #[rpc(to = server, from = anyone)]
    fn halve(&self, number: f32) -> f32 {
        number / 2.0
    }

    #[rpc(to = server, from = anyone)]
    fn nap(&self, cx: &mut ServerCx<Self>, time: Duration) -> Reply<bool> {
        cx.run_when(tokio::time::sleep(time), |_, ()| true)
    }

    #[rpc(to = server, from = anyone)]
    fn count(&self, cx: &mut ServerCx<Self>, to: u32) -> ReplyStream<u32> {
        let (mut sender, stream) = ReplyStream::pending();
        let count = async move {
            for number in 0..to {
                sender.send(number).await.unwrap();
            }
            sender.finish();
        };
        cx.run_when(count, |_, ()| ());
        stream
    }

    #[rpc(to = server, from = anyone)]
    fn lent(&self, cx: &mut ServerCx<Self>) -> u32 {
        *cx.state()
    }

    #[rpc(to = peer)]
    fn wink(&self) -> bool {
        true
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// The smallest executor there is.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

fn is_ready(future: std::pin::Pin<&mut impl Future>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

fn start() -> (AsyncHandle<ServerSide>, AsyncHandle<ClientSide>) {
    let mut server = farcall::bind("127.0.0.1:0").unwrap();
    server.spawn_singleton(Teller::default());
    let client = farcall::connect(server.invite()).unwrap().into_handle().unwrap();
    (server.into_handle().unwrap(), client)
}

#[test]
fn a_handle_needs_no_runtime_and_keeps_the_order_of_calls_and_closures() {
    let (server, client) = start();
    for number in 0..100 {
        if number % 2 == 0 {
            client.at(Teller::ID).enter(number);
        } else {
            drop(client.clone().with(move |world| world.at(Teller::ID).enter(number)));
        }
    }
    assert_eq!(block_on(client.at(Teller::ID).halve(3.0)), Ok(1.5));
    let entries = block_on(client.with(|world| world.get(Teller::ID).unwrap().entries.clone()));
    assert_eq!(entries.unwrap(), (0..100).collect::<Vec<_>>());
    let peer = block_on(client.with(|world| world.peer_id())).unwrap().unwrap();
    assert_eq!(block_on(server.to(peer).at(Teller::ID).wink()), Ok(true));
    assert_eq!(block_on(server.at(Teller::ID).halve(1.0)), Ok(0.5));
    assert!(matches!(block_on(client.at(Teller::ID).halve(f32::NAN)).unwrap_err().reason(), Reason::BadValue(_)));
}

#[tokio::test]
async fn many_tasks_share_a_handle_and_handlers_use_their_runtime() {
    let (_server, client) = start();
    let tasks = (0..200_u8).map(|number| {
        let client = client.clone();
        tokio::spawn(async move {
            assert_eq!(client.at(Teller::ID).nap(ms(number.into())).await, Ok(true));
            client.at(Teller::ID).halve(number.into()).await.unwrap()
        })
    });
    for (number, task) in tasks.collect::<Vec<_>>().into_iter().enumerate() {
        assert_eq!(task.await.unwrap(), number as f32 / 2.0);
    }
    let hurried = client.within(ms(30)).at(Teller::ID).nap(ms(60_000)).await;
    assert_eq!(hurried.unwrap_err().reason(), &Reason::TimedOut);
}

#[test]
fn a_long_stream_is_written_and_read_by_futures() {
    let (_server, client) = start();
    let mut stream = client.at(Teller::ID).count(50_000);
    assert!(std::iter::from_fn(|| block_on(stream.next())).map(Result::unwrap).eq(0..50_000));
}

#[test]
fn dropping_the_last_handle_delivers_the_calls_and_leaves() {
    let (server, client) = start();
    let (sender, leaves) = mpsc::channel();
    let listen = server.with(|world| {
        world.on_any::<PeerEvent>(move |world, heard| {
            if let PeerEvent::Left { reason, .. } = heard.event {
                sender.send((reason, world.get(Teller::ID).unwrap().entries.clone())).unwrap();
            }
        })
    });
    block_on(listen).unwrap();
    let weak = block_on(client.with(|world| world.new_handle())).unwrap();
    client.at(Teller::ID).enter(7);
    drop(client);
    assert_eq!(leaves.recv().unwrap(), (LeaveReason::Left, vec![7]));
    let gone = Reason::NotConnected(LeaveReason::Left);
    assert_eq!(block_on(weak.at(Teller::ID).halve(1.0)).unwrap_err().reason(), &gone);
    assert_eq!(block_on(weak.with(|_| ())).unwrap_err().reason(), &gone);
}

#[test]
fn dropping_a_servers_last_handle_runs_its_left_listeners_even_on_its_own_thread() {
    let (server, client) = start();
    block_on(client.at(Teller::ID).halve(1.0)).unwrap();
    let (sender, leaves) = mpsc::channel();
    let (slot, (release, released)) = (Arc::new(Mutex::new(None)), mpsc::channel());
    let last = slot.clone();
    drop(server.with(move |world| {
        world.on_any::<PeerEvent>(move |_, heard| sender.send(heard.event).unwrap());
        released.recv().unwrap();
        last.lock().unwrap().take();
    }));
    *slot.lock().unwrap() = Some(server);
    release.send(()).unwrap();
    assert!(matches!(leaves.recv().unwrap(), PeerEvent::Left { reason: LeaveReason::ServerClosed, .. }));
}

#[test]
fn a_panic_in_a_closure_fails_only_that_closure() {
    let (server, _client) = start();
    let error = block_on(server.with::<(), _>(|_| panic!("oops"))).unwrap_err();
    assert_eq!(error.reason(), &Reason::Panicked("oops".into()));
    assert_eq!(block_on(server.with(|_| 1)), Ok(1));
}

#[test]
fn a_handle_reaches_a_world_that_the_game_polls_itself() {
    let mut rig = Rig::new(1);
    rig.show(Teller::default());
    let reply = rig.clients[0].new_handle().at(Teller::ID).halve(8.0);
    assert_eq!(rig.finish(reply), Ok(4.0));
    let reply = rig.server.new_handle().at(Teller::ID).lent();
    rig.server.poll_with(&mut 9_u32);
    assert_eq!(reply.try_take(), Some(Ok(9)));
    let error = rig.clients.remove(0).into_handle().unwrap_err();
    assert!(error.to_string().contains("use `new_handle`"), "{error}");
}

#[test]
fn ready_ends_when_another_task_calls_or_cancels_and_not_before() {
    let mut rig = Rig::new(1);
    rig.show(Teller::default());
    rig.run(5_000);
    let client = &mut rig.clients[0];
    let mut ready = pin!(client.ready());
    assert!(!is_ready(ready.as_mut()));
    let reply = client.at(Teller::ID).halve(1.0);
    assert!(is_ready(ready));

    client.poll();
    client.at(Teller::ID).enter(1);
    client.flush();
    let mut ready = pin!(client.ready());
    assert!(!is_ready(ready.as_mut()), "the loop's own calls must not make it spin");
    reply.cancel();
    assert!(is_ready(ready));

    rig.run(5_000);
    let mut ready = pin!(rig.server.ready());
    assert!(!is_ready(ready.as_mut()));
    rig.server.get_mut(Teller::ID).unwrap().entries.clear();
    assert!(is_ready(ready));
}
