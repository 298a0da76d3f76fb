//! Watches a server's certificate files, and starts to use a renewed certificate.

use std::{
    io,
    path::{self, Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use super::{
    identity::{Credentials, mismatch},
    key_ring::KeyRing,
    pem,
};
use crate::Invite;

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// Dropping it stops the watching.
pub(crate) struct RenewalWatcher {
    _stop: mpsc::Sender<()>,
}

impl RenewalWatcher {
    /// Starts to watch on a thread of its own, so that a slow disk delays neither the game nor the network. Returns
    /// `None` if a path is not a file: a pipe, for example, can be read only once.
    pub(crate) fn start(chain: &Path, key: &Path, keys: Arc<KeyRing>, invite: Invite) -> io::Result<Option<Self>> {
        if !chain.is_file() || !key.is_file() {
            return Ok(None);
        }
        // The program may change its working folder later. Symbolic links are not resolved, because a renewal may
        // point them at new files.
        let mut renewal =
            Renewal { chain: path::absolute(chain)?, key: path::absolute(key)?, keys, invite, has_failed: false };
        let (stop, stopped) = mpsc::channel();
        thread::Builder::new().name("farcall-renewal".into()).spawn(move || {
            let mut changes = SettledChanges::default();
            while stopped.recv_timeout(CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Some(contents) = changes.handle_read(renewal.read()) {
                    renewal.apply(contents);
                }
            }
        })?;
        Ok(Some(Self { _stop: stop }))
    }
}

/// The bytes of the chain and of the key, or the reason why they cannot be read. Bytes are compared, and not
/// modification times, because a copy may keep the old time.
type Contents = Result<[Vec<u8>; 2], String>;

/// Reports each change once, and only when two reads in a row agree. A chain that is being written may look whole
/// while it still lacks its intermediate.
#[derive(Default)]
struct SettledChanges {
    last_read: Option<Contents>,
    is_reported: bool,
}

impl SettledChanges {
    fn handle_read(&mut self, contents: Contents) -> Option<&Contents> {
        if self.last_read.as_ref() != Some(&contents) {
            *self = Self { last_read: Some(contents), is_reported: false };
            return None;
        }
        let was_reported = std::mem::replace(&mut self.is_reported, true);
        self.last_read.as_ref().filter(|_| !was_reported)
    }
}

struct Renewal {
    chain: PathBuf,
    key: PathBuf,
    keys: Arc<KeyRing>,
    invite: Invite,
    has_failed: bool,
}

impl Renewal {
    fn read(&self) -> Contents {
        let read = |path| pem::read(path).map_err(|error| error.to_string());
        Ok([read(&self.chain)?, read(&self.key)?])
    }

    fn apply(&mut self, contents: &Contents) {
        let old_key = self.keys.fingerprint();
        let outcome = self.renew(contents);
        let new_key = self.keys.fingerprint();
        let chain = self.chain.display();
        match &outcome {
            Err(why) => tracing::warn!("{why}. The server keeps its old certificate until the files are right"),
            Ok(true) if new_key == old_key => tracing::info!("renewed the certificate from {chain}, with the same key"),
            Ok(true) => {
                let invite = Invite { fingerprint: Some(new_key), ..self.invite.clone() };
                tracing::info!("renewed the certificate from {chain}, with a new key; the invite is {invite}");
            }
            Ok(false) if self.has_failed => tracing::info!("{chain} holds the certificate that is in use again"),
            Ok(false) => {}
        }
        self.has_failed = outcome.is_err();
    }

    /// Returns whether the certificate has changed.
    fn renew(&self, contents: &Contents) -> Result<bool, String> {
        let [chain, key] = contents.as_ref()?;
        let credentials = Credentials {
            chain: pem::parse_certificates(chain).map_err(|why| pem::unusable(&self.chain, why).to_string())?,
            key: pem::parse_private_key(key).map_err(|why| pem::unusable(&self.key, why).to_string())?,
        };
        self.keys.renew(&credentials).map_err(|error| mismatch(&self.chain, &self.key, &error).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_reported_once_and_only_after_it_has_settled() {
        let mut changes = SettledChanges::default();
        let reads = ["old", "old", "old", "half", "new", "new", "new"];
        let reported = reads.map(|text| changes.handle_read(Ok([text.into(), Vec::new()])).is_some());
        assert_eq!(reported, [false, true, false, false, false, true, false]);
    }
}
