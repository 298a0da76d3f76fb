use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server, event = Said)]
    fn say(&self, _text: &str) {}

    #[rpc(to = server)]
    fn name(&self) -> &str {
        ""
    }
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).say("hi");
    client.on::<Said>(ship, |_, said| println!("{}", said.event.text));
}

fn main() {}
