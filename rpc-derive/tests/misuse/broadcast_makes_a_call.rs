use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all)]
    fn fire(&self, cx: &mut Cx<Self>, other: Id<Self>) {
        cx.at(other).fire(other);
    }
}

fn main() {}
