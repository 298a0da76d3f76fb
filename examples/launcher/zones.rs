//! Builds and runs the package in `examples/zones/`.

fn main() -> std::io::Result<()> {
    launcher::run("zones")
}
