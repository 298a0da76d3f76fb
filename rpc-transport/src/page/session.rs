//! The task that opens one WebTransport session, and closes it.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::{
    LeaveReason,
    internal::link::{CloseCause, lock, write_goodbye},
};
use futures_lite::FutureExt;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

use super::{
    failed_dials::FailedDials,
    js::{self, CloseInfo, WebTransport},
    look_up::look_up,
    platform::{now, unix_time},
    shared::{Shared, State},
    streams,
};
use crate::{
    Invite, JoinCode,
    lanes::DELIVERY_TIMEOUT,
    web_key::WebKey,
    web_wire::{self, CLOSE_NORMAL},
};

const CLOSE_LOST: u32 = 1;

/// Where a link dials.
#[derive(Clone)]
pub(super) struct Target {
    /// The server's invite. With a code, it is the matchmaker's.
    pub(super) invite: Invite,
    pub(super) code: Option<JoinCode>,
    pub(super) timeout: Duration,
    pub(super) memory: Arc<Mutex<Memory>>,
}

/// What one dial leaves for the next.
#[derive(Default)]
pub(super) struct Memory {
    failed_dials: FailedDials,
    /// The key that the first look-up of a code gave. It holds for every resume.
    host_key: Option<WebKey>,
}

pub(super) async fn run(target: Target, shared: Shared) {
    let started = now();
    let address = &target.invite.address;
    if lock(&target.memory).failed_dials.is_too_soon(address, started) {
        return shared.end(unreachable(&target.invite));
    }
    let outcome = match target.code {
        Some(code) => join_by_code(&target, code, &shared).await,
        None => join(&target.invite, target.timeout, &shared).await,
    };
    let has_failed = matches!(outcome, None | Some(CloseCause::Unreachable(_)));
    lock(&target.memory).failed_dials.record(address, started, has_failed);
    shared.end(outcome.unwrap_or_else(|| unreachable(&target.invite)));
}

async fn join_by_code(target: &Target, code: JoinCode, shared: &Shared) -> Option<CloseCause> {
    let (mut host, is_relayed) = match look_up(&target.invite, code, target.timeout).await {
        Ok(found) => found,
        Err(cause) => return cause,
    };
    host.web_key = Some(*lock(&target.memory).host_key.get_or_insert(host.web_key?));
    shared.lock().stats.is_relayed = is_relayed;
    let why = match is_relayed {
        true => "the host is there, but its relay did not answer; try again",
        false => "the host is there, but cannot be reached. A browser needs a relay, and the matchmaker has none",
    };
    Some(join(&host, target.timeout, shared).await.unwrap_or_else(|| CloseCause::Unreachable(why.into())))
}

/// Runs one session, and returns why it has ended. Returns `None` if it never opened.
async fn join(invite: &Invite, timeout: Duration, shared: &Shared) -> Option<CloseCause> {
    let session = match dial(invite, web_wire::PATH).await {
        Ok(session) => session,
        Err(cause) => return Some(cause),
    };
    let by_server = async {
        let info = JsFuture::from(session.closed()).await.ok()?.unchecked_into::<CloseInfo>();
        let reason = web_wire::read_reason(info.code().unwrap_or_default(), &info.reason().unwrap_or_default());
        Some(reason.map_or(CloseCause::Lost, CloseCause::ByPeer))
    };
    let mut is_open = false;
    let by_page = async {
        is_open = wait_until_ready(&session, timeout, shared).await;
        if is_open { Some(play(&session, shared).await) } else { None }
    };
    // Firefox would keep the session of a page that it has cached for its back button.
    let by_player = async {
        js::page_hidden().await;
        let reason = write_goodbye(&LeaveReason::Left);
        close(&session, CLOSE_NORMAL, &reason);
        Some(CloseCause::ByPeer(reason))
    };
    let cause = by_server.or(by_page).or(by_player).await;
    // This does nothing if the session has been closed already.
    close(&session, CLOSE_LOST, &[]);
    cause.or(is_open.then_some(CloseCause::Lost))
}

pub(super) async fn dial(invite: &Invite, path: &str) -> Result<WebTransport, CloseCause> {
    let rejected = |why: &str| CloseCause::Rejected(format!("cannot reach {}: {why}", invite.address));
    if !js::has_global("isSecureContext") {
        return Err(rejected("only a page from https:// or from localhost may use WebTransport"));
    }
    if !js::has_global("WebTransport") {
        return Err(rejected("this browser has no WebTransport; use a current Chrome, Edge or Firefox"));
    }
    let options = match &invite.web_key {
        Some(key) => {
            let hashes = certificate_hashes(key).await.map_err(|_| rejected("the browser cannot compute SHA-256"))?;
            js::object(&[("serverCertificateHashes", hashes.into())])
        }
        None => js::object(&[]),
    };
    WebTransport::new(&format!("https://{}{path}", invite.address), &options)
        .map_err(|_| rejected("the browser does not allow this address"))
}

/// The server's clock may be in the week before or after the page's.
async fn certificate_hashes(key: &WebKey) -> Result<Array, JsValue> {
    let hashes = Array::new();
    let this_week = web_wire::week_of(unix_time());
    for week in this_week.saturating_sub(1)..=this_week + 1 {
        let certificate = Uint8Array::from(web_wire::certificate(key, week).as_slice());
        let hash = JsFuture::from(js::digest("SHA-256", &certificate)).await?;
        hashes.push(&js::object(&[("algorithm", "sha-256".into()), ("value", hash)]));
    }
    Ok(hashes)
}

async fn wait_until_ready(session: &WebTransport, timeout: Duration, shared: &Shared) -> bool {
    let given_up = async {
        js::sleep(timeout).or(async { _ = shared.wait_until(|state| state.closing.is_some()).await }).await;
        false
    };
    async { JsFuture::from(session.ready()).await.is_ok() }.or(given_up).await
}

/// Runs the streams until this side must close the session, and closes it.
async fn play(session: &WebTransport, shared: &Shared) -> CloseCause {
    shared.deliver(0, |buffer| buffer.open());
    streams::start(session, shared);
    // A browser discards the unread data at a close, so the server leaves it to the page to close.
    let has_read_all = |state: &State| state.incoming.is_peer_closing() && state.readers == 0;
    shared.wait_until(|state| state.closing.is_some() || state.is_broken || has_read_all(state)).await;
    let closing = shared.lock().closing.as_ref().map(|closing| (closing.reason.clone(), closing.deliver));
    match closing {
        Some((reason, deliver)) => {
            if deliver {
                let delivered = async { _ = shared.wait_until(|state| state.incoming.is_peer_done()).await };
                delivered.or(js::sleep(DELIVERY_TIMEOUT)).await;
            }
            close(session, CLOSE_NORMAL, &reason);
            CloseCause::Lost
        }
        None if shared.lock().is_broken => CloseCause::Lost,
        None => {
            close(session, CLOSE_NORMAL, &[]);
            CloseCause::ByPeer(Bytes::new())
        }
    }
}

fn close(session: &WebTransport, code: u32, reason: &[u8]) {
    let _ =
        session.close(&js::object(&[("closeCode", code.into()), ("reason", web_wire::write_reason(reason).into())]));
}

/// A browser does not tell a page why a handshake has failed, so the text lists the causes.
fn unreachable(invite: &Invite) -> CloseCause {
    let trust = match invite.web_key {
        Some(_) => "that its key is still the one in the invite, and that this computer's date is right",
        None => "and that a certificate authority vouches for that name; if none does, use the server's web invite",
    };
    CloseCause::Unreachable(format!(
        "cannot reach {}: check that the server runs and accepts browsers, that its UDP port is open, {trust}. \
         After many failed tries, reload the page",
        invite.address
    ))
}
