use farcall::prelude::*;

#[derive(Default)]
struct Sprite;

#[derive(Remote, Default)]
struct Ship {
    sprite: Sprite,
}

fn main() {}
