//! The bus within one process.

use std::{collections::BTreeMap, sync::Mutex};

use farcall_core::link::lock;

use super::{Bus, Deliver};

static MAILBOXES: Mutex<BTreeMap<String, Deliver>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub(super) struct Local {
    own: Mutex<Vec<String>>,
}

impl Bus for Local {
    fn listen(&self, mailbox: &str, deliver: Deliver) -> Result<(), String> {
        lock(&self.own).push(mailbox.into());
        lock(&MAILBOXES).insert(mailbox.into(), deliver);
        Ok(())
    }

    fn send(&self, mailbox: &str, message: Vec<u8>) -> bool {
        lock(&MAILBOXES).get(mailbox).map(|deliver| deliver(message)).is_some()
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        lock(&self.own).iter().for_each(|mailbox| _ = lock(&MAILBOXES).remove(mailbox));
    }
}
