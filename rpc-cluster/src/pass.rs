//! The ticket with which a client follows its account. It says who the player is, and nothing of what it has.

use std::time::{Duration, SystemTime};

use farcall::Value;
use ring::hmac;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Claim {
    account: String,
    name: Option<String>,
    /// Since the Unix epoch.
    expires: Duration,
}

/// Signs and checks passes with the world's secret.
#[derive(Clone)]
pub(crate) struct Passes {
    key: hmac::Key,
    lifetime: Duration,
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Passes {
    pub(crate) fn new(secret: &str, lifetime: Duration) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), lifetime }
    }

    pub(crate) fn issue(&self, account: &str, name: Option<&str>) -> Option<Value> {
        let expires = now().saturating_add(self.lifetime);
        let claim = crate::letter::encode(&Claim { account: account.into(), name: name.map(Into::into), expires });
        Value::new(&(hmac::sign(&self.key, &claim).as_ref(), claim.as_slice())).ok()
    }

    /// The account and the name.
    pub(crate) fn read(&self, pass: &Value) -> Option<(String, Option<String>)> {
        let (signature, claim): (Vec<u8>, Vec<u8>) = pass.decode().ok()?;
        hmac::verify(&self.key, &claim, &signature).ok()?;
        let claim: Claim = crate::letter::decode(&claim)?;
        (now() < claim.expires).then_some((claim.account, claim.name))
    }
}

/// The account of a player who has only a key. The key is a secret, so the ledger holds its hash.
pub(crate) fn account_of_key(key: &str) -> String {
    format!("key-{}", hex(&ring::digest::digest(&ring::digest::SHA256, key.as_bytes()).as_ref()[..16]))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
