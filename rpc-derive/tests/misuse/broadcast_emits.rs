use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Fired)]
    fn fire(&self, cx: &mut Cx<Self>, other: Id<Self>) {
        cx.emit(other, Fired { other });
    }
}

fn main() {}
