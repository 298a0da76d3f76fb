use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship {
    #[remote(precision = 0.01)]
    a: [f32; 2],
    #[remote(latest, precision = 0)]
    b: [f32; 2],
    #[remote(latest, precision)]
    c: [f32; 2],
}

fn main() {}
