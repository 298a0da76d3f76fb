use farcall::prelude::*;

#[derive(Remote, Default)]
struct Ship {
    #[remote(migrate = cannot_fail)]
    hull: u32,
    #[remote(migrate(2) = to_text)]
    ammo: u32,
}

fn cannot_fail(old: u32) -> u32 {
    old
}

fn to_text(old: u32) -> Result<String, String> {
    Ok(old.to_string())
}

fn main() {}
