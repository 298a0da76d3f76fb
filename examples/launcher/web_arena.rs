//! Builds and runs `examples/web/arena_host.rs`.

fn main() -> std::io::Result<()> {
    launcher::run_binary("web", "web_arena")
}
