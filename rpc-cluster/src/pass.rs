//! The ticket with which a client follows its account. It says who the player is, and nothing of what it has.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use farcall::Value;
use farcall_core::link::lock;
use ring::hmac;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Claim {
    account: String,
    name: Option<String>,
    /// Both since the Unix epoch.
    issued: Duration,
    expires: Duration,
}

/// Signs and checks passes with the world's secret.
#[derive(Clone)]
pub(crate) struct Passes {
    key: hmac::Key,
    lifetime: Duration,
    /// When each account was last thrown out of this zone.
    revoked: Arc<Mutex<HashMap<String, Duration>>>,
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Passes {
    pub(crate) fn new(secret: &str, lifetime: Duration) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), lifetime, revoked: Arc::default() }
    }

    /// The account's passes so far are no longer taken here, so the game is asked again.
    pub(crate) fn revoke(&self, account: String) {
        let (mut revoked, now) = (lock(&self.revoked), now());
        // Another zone's passes may last longer than this one's.
        let forgotten = now.saturating_sub(self.lifetime.max(Duration::from_secs(600)));
        if revoked.len() == revoked.capacity() {
            revoked.retain(|_, at| *at > forgotten);
        }
        revoked.insert(account, now);
    }

    pub(crate) fn issue(&self, account: &str, name: Option<&str>) -> Option<Value> {
        let (issued, expires) = (now(), now().saturating_add(self.lifetime));
        let claim =
            crate::letter::encode(&Claim { account: account.into(), name: name.map(Into::into), issued, expires });
        Value::new(&(hmac::sign(&self.key, &claim).as_ref(), claim.as_slice())).ok()
    }

    /// The account and the name.
    pub(crate) fn read(&self, pass: &Value) -> Option<(String, Option<String>)> {
        let (signature, claim): (Vec<u8>, Vec<u8>) = pass.decode().ok()?;
        hmac::verify(&self.key, &claim, &signature).ok()?;
        let claim: Claim = crate::letter::decode(&claim)?;
        let is_revoked = lock(&self.revoked).get(&claim.account).is_some_and(|&at| claim.issued <= at);
        (now() < claim.expires && !is_revoked).then_some((claim.account, claim.name))
    }
}

/// The account of a player who has only a key. The key is a secret, so the ledger holds its hash.
pub(crate) fn account_of_key(key: &str) -> String {
    format!("key-{}", hex(&ring::digest::digest(&ring::digest::SHA256, key.as_bytes()).as_ref()[..16]))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
