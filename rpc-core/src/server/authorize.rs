//! Who may call a method: the checks of `from =`, visibility and ownership that a client's call must pass.
//!
//! The method's own `allow_if` is game code, so `calls.rs` runs it afterwards. Rates are in `rate_limit.rs`.

use crate::{
    interest::Viewers,
    schema::Method,
    store::{PartKey, Store},
    types::{Callers, Handle, ObjectKey, PeerKey, Reason, Result},
};

/// Returns the part that a client's call is made on, if that client may make the call.
#[inline(always)] // For the `pipelined` benchmark.
pub(super) fn authorize(
    store: &Store,
    viewers: &Viewers,
    caller: PeerKey,
    method: &Method,
    handle: Handle,
) -> Result<PartKey, Reason> {
    if method.descriptor.from == Callers::Server {
        return Err(Reason::WrongDirection);
    }
    let Some(part) = store.resolve(handle).filter(|part| part.type_index() == method.type_index) else {
        return Err(Reason::NoTarget);
    };
    check_access(viewers, caller, method.descriptor.from, store.part(part).object)?;
    Ok(part)
}

/// Checks that a client may call a method on this object. The method must be one that clients may call.
#[inline(always)] // For the `oneway` benchmark.
pub(super) fn check_access(viewers: &Viewers, caller: PeerKey, from: Callers, object: ObjectKey) -> Result<(), Reason> {
    // An owner always sees its object, and may call every method that clients may call.
    if viewers.owner(object) != Some(caller) {
        // An object that is out of sight must look like one that does not exist.
        if !viewers.sees(caller, object) {
            return Err(Reason::NoTarget);
        }
        if from == Callers::Owner {
            return Err(Reason::NotOwner);
        }
    }
    Ok(())
}
