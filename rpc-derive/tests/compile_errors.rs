//! Each file in `misuse/` must fail to compile, with the error in the `.stderr` file beside it. Run with
//! `TRYBUILD=overwrite` to renew those files.

use std::{
    env,
    io::{Write, stderr},
    process::Command,
};

/// The snapshots hold some of rustc's own wording, which changes between releases.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

#[test]
fn each_misuse_points_at_its_token_and_names_the_fix() {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let version = String::from_utf8(Command::new(rustc).arg("--version").output().unwrap().stdout).unwrap();
    if !version.starts_with(SNAPSHOT_COMPILER) {
        // This writes to stderr directly, because the test harness would hide the output of `eprintln!`.
        writeln!(stderr(), "note: skipped the compile errors of {SNAPSHOT_COMPILER}x on {}", version.trim()).unwrap();
        return;
    }
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
