#[farcall::methods]
struct Ship;

fn _play(_: Ship) {}

fn main() {}
