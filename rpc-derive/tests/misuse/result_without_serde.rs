use farcall::prelude::*;

struct Cargo;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn unload(&self) -> Cargo {
        Cargo
    }
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    let _ = client.at(ship).unload();
}

fn main() {}
