use farcall::prelude::*;

fn double(old: u32) -> Result<u32, String> {
    Ok(old * 2)
}

#[derive(Remote, Default)]
#[remote(migrate = "double")]
#[remote(migrate(0) = double)]
#[remote(migrate)]
struct Ship {
    #[remote(skip, migrate = double)]
    sprite: u32,
}

#[derive(Remote, Default)]
struct Rock {
    #[remote(migrate = double)]
    mass: u32,
    #[remote(migrate = double)]
    size: u32,
}

#[derive(Remote, Default)]
struct Star {
    #[remote(migrate(2) = double)]
    mass: u32,
}

fn main() {}
