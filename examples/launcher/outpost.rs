//! Builds and runs the package in `examples/outpost/`.

fn main() -> std::io::Result<()> {
    launcher::run("outpost")
}
