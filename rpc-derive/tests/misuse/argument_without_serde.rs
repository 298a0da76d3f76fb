use farcall::prelude::*;

struct Cargo;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, event = Loaded)]
    fn load(&self, _bay: u8, _cargo: Vec<Cargo>) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).load(1, vec![Cargo]);
}

fn main() {}
