#[derive(farcall::Remote, Default)]
struct Ship;

#[farcall::methods]
impl Ship {
    #[rpc(to = owner)]
    fn warn(&self) {}
}

fn main() {}
