//! Builds and runs the package in `examples/arena/`.

fn main() -> std::io::Result<()> {
    launcher::run("arena")
}
