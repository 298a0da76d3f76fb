//! Builds and runs the package in `examples/lobby/`.

fn main() -> std::io::Result<()> {
    launcher::run("lobby")
}
