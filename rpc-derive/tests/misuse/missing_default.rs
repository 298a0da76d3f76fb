use farcall::prelude::*;

#[derive(Remote)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Fired)]
    pub fn fire(&self) {}
}

fn _play(server: &mut Server) {
    server.spawn(Ship);
}

fn main() {}
