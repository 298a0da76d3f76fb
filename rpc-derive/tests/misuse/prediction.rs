use farcall::prelude::*;

#[derive(Remote, Default)]
struct Hero {
    #[remote(rewind)]
    x: f32,
}

#[farcall::methods]
impl Hero {
    #[rpc(to = all, from = owner, predict)]
    fn wave(&self) {}

    #[rpc(to = server, predict)]
    fn jump(&self);

    #[rpc(to = server, predict, latest)]
    fn aim(&self) {}

    #[rpc(to = server, pace = 60)]
    fn crawl(&self) {}

    #[rpc(to = server, predict, pace = 60, rate = 60)]
    fn walk(&self) {}

    #[rpc(to = server, predict, pace = 0.5)]
    fn doze(&self) {}

    #[rpc(to = server, predict)]
    fn fire(&self, _cx: &mut ServerCx<Self>) {}

    #[rpc(to = server)]
    fn trade(&self, _cx: &mut PredictCx<Self>) {}
}

#[derive(Remote, Default)]
struct Bell;

#[farcall::methods]
impl Bell {
    #[rpc(to = server, event = Paid)]
    fn pay(&self) {}

    #[rpc(to = server, predict)]
    fn ring(&self, cx: &mut PredictCx<Self>) {
        cx.emit(cx.id(), Paid);
    }
}

fn main() {}
