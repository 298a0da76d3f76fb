//! Asks a matchmaker for the host that has a code.

use std::time::Duration;

use farcall_core::{Escaped, internal::link::CloseCause};
use futures_lite::FutureExt;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;

use super::{
    js::{self, CloseInfo},
    session,
};
use crate::{
    Invite, JoinCode,
    web_wire::{self, CLOSE_HOST_FOUND, CLOSE_HOST_RELAYED, CLOSE_NO_HOST},
};

/// Returns the host's web invite, and whether it leads through the relay. The error is `None` if the matchmaker cannot
/// be reached.
pub(super) async fn look_up(
    matchmaker: &Invite,
    code: JoinCode,
    timeout: Duration,
) -> Result<(Invite, bool), Option<CloseCause>> {
    let session = session::dial(matchmaker, &format!("{}{code}", web_wire::CODE_PATH)).await?;
    // Nothing else waits for this promise, and the browser would report its rejection.
    drop(JsFuture::from(session.ready()));
    let too_late = async {
        js::sleep(timeout).await;
        None
    };
    let closed = async { JsFuture::from(session.closed()).await.ok() }.or(too_late).await;
    let _ = session.close(&js::object(&[]));
    let info = closed.ok_or(None)?.unchecked_into::<CloseInfo>();
    let (code, text) = (info.code().unwrap_or_default(), info.reason().unwrap_or_default());
    match code {
        CLOSE_HOST_FOUND | CLOSE_HOST_RELAYED => Ok((text.parse().map_err(|_| None)?, code == CLOSE_HOST_RELAYED)),
        CLOSE_NO_HOST => Err(Some(CloseCause::Unreachable(Escaped(&text).to_string()))),
        _ => Err(web_wire::read_reason(code, &text).map(CloseCause::ByPeer)),
    }
}
