//! Builds a page, and serves it on loopback. A real game would use its own build tool and any web host.

use std::{
    collections::HashMap,
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    thread,
};

use tiny_http::{Header, Response, Server};

/// The result of a step that ends the example if it fails.
pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// The folder of this example's sources.
pub const SOURCES: &str = env!("CARGO_MANIFEST_DIR");

/// Prints the error, if there is one.
pub fn exit_code(outcome: Outcome) -> ExitCode {
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Returns a folder for what is built, inside cargo's target folder.
pub fn output_folder(name: &str) -> Outcome<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).ok_or("the program is not in a target folder")?.join("pages").join(name))
}

/// Runs a build tool. `needs` says what to install if it fails.
pub fn run(command: &mut Command, needs: &str) -> Outcome {
    let why = match command.status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(format!("`{}` failed ({why}); this page needs {needs}", command.get_program().display()).into())
}

/// Compiles a package of this workspace, and writes its wasm and the JavaScript that loads it into `folder`.
pub fn build_wasm(package: &str, profile: &str, folder: &Path) -> Outcome {
    const TARGET: &str = "wasm32-unknown-unknown";
    let target_folder = output_folder("cargo")?;
    let mut cargo = Command::new("cargo");
    cargo.current_dir(SOURCES).args(["build", "--lib", "--package", package, "--profile", profile, "--target", TARGET]);
    run(cargo.arg("--target-dir").arg(&target_folder), &format!("`rustup target add {TARGET}`"))?;

    let built = target_folder.join(TARGET).join(if profile == "dev" { "debug" } else { profile });
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(built.join(package.replace('-', "_")).with_extension("wasm"));
    bindgen.remove_name_section(profile != "dev");
    Ok(bindgen.web(true)?.typescript(true).omit_default_module_path(false).generate(folder)?)
}

/// Serves the files of a folder on a thread of its own, and returns the page's origin.
pub fn serve(folder: &Path) -> Outcome<String> {
    let mut files = HashMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        files.insert(format!("/{}", entry.file_name().display()), fs::read(entry.path())?);
    }
    let server = Server::http("127.0.0.1:0")?;
    let origin = format!("http://{}", server.server_addr());
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let path = request.url().split('?').next().filter(|&path| path != "/").unwrap_or("/index.html");
            let kind = Header::from_bytes("Content-Type", mime_guess::from_path(path).first_or_text_plain().as_ref());
            let response = match (files.get(path), kind) {
                (Some(file), Ok(kind)) => Response::from_data(file.as_slice()).with_header(kind),
                _ => Response::from_string("not found").with_status_code(404),
            };
            let _ = request.respond(response);
        }
    });
    Ok(origin)
}

/// Prints the two ways into a game.
pub fn print_link(origin: &str, server: &farcall::Server) {
    println!("invite: {}", server.invite());
    // A browser sends no `#fragment` to the web host, so the invite stays between the players.
    println!("open: {origin}/#{}", server.web_invite().unwrap_or_default());
}
