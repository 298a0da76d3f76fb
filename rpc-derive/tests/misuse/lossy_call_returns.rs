use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, unreliable)]
    fn fire(&self) -> u32 {
        1
    }

    #[rpc(to = server, latest)]
    fn steer(&self) -> u32 {
        1
    }
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    let _ = client.at(ship).fire();
}

fn main() {}
