//! Builds and runs `examples/web/lobby_host.rs`.

fn main() -> std::io::Result<()> {
    launcher::run_binary("web", "web_lobby")
}
