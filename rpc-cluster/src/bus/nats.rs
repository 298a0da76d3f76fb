//! The bus over NATS. It uses only core NATS, and not JetStream.

use std::{
    sync::{Arc, mpsc::channel},
    thread,
};

use farcall::Escaped;
use tokio::sync::mpsc;

use super::{
    Bus, Deliver,
    nats_url::{NatsUrl, TIMEOUT},
    nats_worker::{Command, NatsWorker},
    status::Status,
};
use crate::service_url::describe_error;

/// While this many messages wait for the socket, further ones are refused.
const MAX_QUEUED: usize = 16_384;

/// The handle to the thread that keeps a connection to NATS. The thread ends when this is dropped.
pub(super) struct Nats {
    commands: mpsc::Sender<Command>,
    status: Arc<Status>,
}

impl Nats {
    /// Waits for the first try to connect. This fails for a mistake that waiting would not mend, such as a wrong
    /// password. It succeeds if NATS is only down.
    pub(super) fn connect(url: &str) -> Result<Self, String> {
        let url = NatsUrl::parse(url)?;
        let name = url.to_string();
        let status = Arc::new(Status::new(name.clone()));
        let (commands, command_receiver) = mpsc::channel(MAX_QUEUED);
        let (report, first_try) = channel();
        let worker = NatsWorker::new(command_receiver, status.clone(), report);
        thread::Builder::new().name("farcall-bus".into()).spawn(|| worker.run(url)).map_err(describe_error)?;
        first_try.recv().map_err(describe_error)?.map_err(|why| format!("{name}: {}", Escaped(&why)))?;
        Ok(Self { commands, status })
    }
}

impl Bus for Nats {
    fn listen(&self, mailbox: &str, deliver: Deliver) -> Result<(), String> {
        let (done, outcome) = channel();
        let command = Command::Listen { mailbox: mailbox.into(), deliver, done };
        self.commands.try_send(command).map_err(describe_error)?;
        // If this wait ends early, the thread still subscribes as soon as it can.
        let _ = outcome.recv_timeout(TIMEOUT);
        Ok(())
    }

    fn send(&self, mailbox: &str, message: Vec<u8>) -> bool {
        self.status.is_connected()
            && self.commands.try_send(Command::Publish { mailbox: mailbox.into(), message }).is_ok()
    }

    fn problem(&self) -> Option<String> {
        self.status.problem()
    }
}
