//! Builds and runs the package in `examples/service/`.

fn main() -> std::io::Result<()> {
    launcher::run("service")
}
