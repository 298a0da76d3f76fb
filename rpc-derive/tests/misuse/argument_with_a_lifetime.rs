use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = server)]
    fn say(&self, _text: std::borrow::Cow<'_, str>) {}
}

fn _play(client: &mut Client, ship: Id<Ship>) {
    client.at(ship).say("hi".into());
}

fn main() {}
