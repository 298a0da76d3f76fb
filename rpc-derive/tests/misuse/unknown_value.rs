use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = clients, event = Fired)]
    fn fire(&self, _cx: &mut Cx<Self>) {}

    #[rpc(to = server, from = onwer)]
    fn dock(&self) {}

    #[rpc(to = "server")]
    fn land(&self) {}
}

fn _play(server: &mut Server, ship: Id<Ship>) {
    server.at(ship).fire();
    server.emit(ship, Fired);
}

fn main() {}
