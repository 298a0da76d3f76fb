//! Transfer tokens, which the manual calls passes. With one, a client joins another zone without being approved again.
//! A token says who the player is, and nothing about the player's objects.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use data_encoding::HEXLOWER;
use farcall::Value;
use parking_lot::Mutex;
use ring::hmac;
use serde::{Deserialize, Serialize};

/// The signed content of a token.
#[derive(Serialize, Deserialize)]
struct Claim {
    account: String,
    name: Option<String>,
    /// This and `expires` are times since the Unix epoch.
    issued: Duration,
    expires: Duration,
}

/// Signs and checks transfer tokens with the world's secret.
#[derive(Clone)]
pub(crate) struct TransferTokens {
    key: hmac::Key,
    lifetime: Duration,
    /// When each account was last kicked or refused by this zone.
    revoked: Arc<Mutex<HashMap<String, Duration>>>,
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl TransferTokens {
    pub(crate) fn new(secret: &str, lifetime: Duration) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), lifetime, revoked: Arc::default() }
    }

    /// Makes this zone refuse all tokens that the account has got so far, so that the game must approve it again.
    pub(crate) fn revoke(&self, account: String) {
        let mut revoked = self.revoked.lock();
        let now = now();
        // A revocation is kept for at least ten minutes, because another zone's tokens may last longer than ours.
        let cutoff = now.saturating_sub(self.lifetime.max(Duration::from_secs(600)));
        if revoked.len() == revoked.capacity() {
            revoked.retain(|_, revoked_at| *revoked_at > cutoff);
        }
        revoked.insert(account, now);
    }

    pub(crate) fn issue(&self, account: &str, name: Option<&str>) -> Option<Value> {
        let issued = now();
        let expires = now().saturating_add(self.lifetime);
        let claim =
            crate::bus_message::encode(&Claim { account: account.into(), name: name.map(Into::into), issued, expires });
        Value::new(&(hmac::sign(&self.key, &claim).as_ref(), claim.as_slice())).ok()
    }

    /// Checks a token, and returns its account and player name. Returns `None` if it is forged, expired or revoked.
    pub(crate) fn read(&self, token: &Value) -> Option<(String, Option<String>)> {
        let (signature, claim): (Vec<u8>, Vec<u8>) = token.decode().ok()?;
        hmac::verify(&self.key, &claim, &signature).ok()?;
        let claim: Claim = crate::bus_message::decode(&claim)?;
        let is_revoked = self.revoked.lock().get(&claim.account).is_some_and(|&revoked_at| claim.issued <= revoked_at);
        (now() < claim.expires && !is_revoked).then_some((claim.account, claim.name))
    }
}

/// Returns the account name for a player who has only a key. The key is a secret, so the name is made from its hash.
pub(crate) fn account_of_key(key: &str) -> String {
    let hash = ring::digest::digest(&ring::digest::SHA256, key.as_bytes());
    format!("key-{}", HEXLOWER.encode(&hash.as_ref()[..16]))
}
