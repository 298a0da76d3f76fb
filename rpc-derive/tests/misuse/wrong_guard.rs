use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, allow_if = Self::is_alive)]
    fn fire(&self) {}

    fn is_alive(&self) -> bool {
        true
    }
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
}

fn main() {}
