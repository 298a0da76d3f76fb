use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, rate = 0)]
    fn fire(&self) {}

    #[rpc(to = server, channel = chat)]
    fn chat(&self) {}

    #[rpc(to = server, event = "Docked")]
    fn dock(&self) {}

    #[rpc(to = server, allow_if)]
    fn land(&self) {}

    #[rpc(to = server, unreliable = true)]
    fn ping(&self) {}

    #[rpc(to = server, rate)]
    fn honk(&self) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).fire();
}

fn main() {}
