use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship {
    #[remote(owner)]
    a: [f32; 2],
    #[remote(singleton)]
    b: [f32; 2],
    #[remote(owner_only, skip)]
    c: [f32; 2],
    #[remote(server_only, latest)]
    d: [f32; 2],
    #[remote(position)]
    e: [f32; 2],
    #[remote(position)]
    f: [f32; 2],
    #[remote(latest = true)]
    g: [f32; 2],
}

fn _play(server: &mut Server) {
    server.spawn(Ship::default());
}

fn main() {}
