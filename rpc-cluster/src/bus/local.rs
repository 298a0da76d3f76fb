//! The bus that is used without NATS. It reaches only the zones of this process.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::{Bus, Deliver};

static MAILBOXES: Mutex<BTreeMap<String, Deliver>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub(super) struct Local {
    /// The mailboxes that this bus listens on. They are removed when the bus is dropped.
    own_mailboxes: Mutex<Vec<String>>,
}

impl Bus for Local {
    fn listen(&self, mailbox: &str, deliver: Deliver) -> Result<(), String> {
        self.own_mailboxes.lock().push(mailbox.into());
        MAILBOXES.lock().insert(mailbox.into(), deliver);
        Ok(())
    }

    fn send(&self, mailbox: &str, message: Vec<u8>) -> bool {
        let mailboxes = MAILBOXES.lock();
        let Some(deliver) = mailboxes.get(mailbox) else { return false };
        deliver(message);
        true
    }

    fn problem(&self) -> Option<String> {
        None
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        for mailbox in self.own_mailboxes.get_mut() {
            MAILBOXES.lock().remove(mailbox);
        }
    }
}
