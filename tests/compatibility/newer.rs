//! A later build of the types in `game/older.rs`, which uses what the released farcall lacks.

use std::{io, process, thread, time::Duration};

use farcall::{ChildLifetime, ReplyStream, Spawn, prelude::*};

#[derive(Remote, Default)]
#[remote(singleton)]
struct Archive {
    #[remote(group_only)]
    added_secret: u32,
}

#[farcall::methods]
impl Archive {
    #[rpc(to = server, from = anyone)]
    fn read(&self) -> ReplyStream<u32> {
        ReplyStream::pending().1
    }

    /// Makes a call that times out at once. A cancellation would be a frame that the client cannot read.
    #[rpc(to = server, from = anyone)]
    fn size(&mut self, cx: &mut ServerCx<Self>) -> Reply<u32> {
        let caller = cx.caller();
        let unanswered = cx.to(caller).within(Duration::from_millis(1)).at(Self::ID).ponder();
        self.added_secret += 1;
        cx.run_when(unanswered, |_, _| 7)
    }

    #[rpc(to = peer)]
    fn ponder(&self) -> Reply<u32>;
}

#[derive(Remote, Default)]
struct Squad {
    #[remote(group_only)]
    orders: String,
}

#[derive(Remote, Default)]
struct Cart {
    load: u32,
}

fn main() -> farcall::Result<()> {
    let mut server = farcall::bind("127.0.0.1:0")?;
    let team = server.new_room();
    server.spawn_with(Spawn::new(Archive::default()).group(team));
    server.spawn_with(Spawn::new(Squad { orders: "hold".into() }).group(team));
    let cart = server.spawn(Cart { load: 1 });
    server.on_any::<PeerEvent>(move |world, heard| {
        world.enter_room(heard.target, team);
        let trailer = world.spawn_with(Spawn::new(Cart { load: 2 }).parent(cart, ChildLifetime::Own));
        world.run_after(Duration::from_millis(50), move |world| _ = world.clear_parent(trailer));
    });
    println!("{}", server.invite());
    thread::spawn(|| process::exit(io::read_to_string(io::stdin()).is_err().into()));
    loop {
        server.poll();
        server.flush();
        server.wait(Duration::from_millis(5));
    }
}
