//! A server and a client in one program, over QUIC.
use farcall::prelude::*;
use std::{thread, time::Duration};

#[derive(Remote, Default)]
#[remote(singleton)]
struct Greeter {
    greeted: u32,
}

#[farcall::methods]
impl Greeter {
    #[rpc(to = server, from = anyone)]
    fn greet(&mut self, name: String) -> String {
        self.greeted += 1;
        format!("Hello, {name}! You are visitor {}.", self.greeted)
    }
}

fn main() -> farcall::Result<()> {
    let mut server = farcall::bind("127.0.0.1:0")?;
    server.spawn_singleton(Greeter::default());
    let mut client = farcall::connect(server.invite())?;
    thread::spawn(move || {
        loop {
            server.poll();
            server.flush();
            server.wait(Duration::from_millis(16));
        }
    });

    let reply = client.at(Greeter::ID).greet("world".into());
    println!("{}", client.block_on(reply)?);
    Ok(())
}
