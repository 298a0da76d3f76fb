//! A client's options, as plain data.

use super::recorder::RecordingSink;
use crate::{
    schema::registry,
    types::{Error, ErrorKind, Limits, Result},
    wire::{HELLO_BYTES, Hello, handshake},
};

/// The room that a hello must leave for a zone's pass.
const PASS_BYTES: usize = 900;

/// The plain data behind `ClientOptions`.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "the options that fill it in are documented")]
pub struct ClientConfig {
    pub limits: Limits,
    pub hello: Hello,
    pub never_resumes: bool,
    pub first_stamp: u64,
    pub recording: Option<RecordingSink>,
    /// The client is a tool, which knows the world only by the server's schema.
    pub observes: bool,
    /// The client's link plays a recording.
    pub is_replay: bool,
    /// The client asks for nothing of wire version 2. This is for tests.
    pub speaks_version_1: bool,
}

impl ClientConfig {
    /// Fails if no client could start with these options.
    pub fn check(&self) -> Result<()> {
        registry().check()?;
        self.limits.check()?;
        if handshake::write(&self.hello).len() + PASS_BYTES > HELLO_BYTES {
            let message =
                format!("the name, password and credentials must together stay under {} KiB", (HELLO_BYTES >> 10) - 1);
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(())
    }
}
