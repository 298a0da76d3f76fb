//! Builds and runs the package in `examples/soak/`.

fn main() -> std::io::Result<()> {
    launcher::run("soak")
}
