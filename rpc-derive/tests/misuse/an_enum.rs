use farcall::prelude::*;

#[derive(Remote, Default)]
enum Ship {
    #[default]
    Scout,
}

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Fired)]
    pub fn fire(&self) {}
}

fn _play(server: &mut Server) {
    server.spawn(Ship::Scout);
}

fn main() {}
