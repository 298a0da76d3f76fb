//! Builds state frames from baselines.

use crate::{
    codec,
    session::Outbound,
    store::{Part, PartKey},
    types::{Mask, indices},
    wire::{FieldEntry, Fields, Frame, StateFrame},
};

/// Lists the baseline's values of the fields in `mask`. A value that equals one of the encoded arguments in `args` is
/// sent as a reference to that argument.
pub(super) fn list_fields<'o>(out: &'o mut Vec<u8>, key: PartKey, part: &Part, mask: Mask, args: &[u8]) -> Fields<'o> {
    let has_teleported = part.teleport_count != 0 && mask & key.masks().latest != 0;
    let teleport_count = has_teleported.then_some(FieldEntry::TeleportCount(part.teleport_count.into()));
    let values = indices(mask).map(|field| (field, part.baseline.get(field))).filter(|(_, bytes)| !bytes.is_empty());
    let entries = values.map(|(field, bytes)| {
        match codec::elements(args).and_then(|mut args| args.position(|arg| arg == bytes)) {
            Some(position) => FieldEntry::Argument { field, position },
            None => FieldEntry::Value { field, bytes },
        }
    });
    Fields::write(out, teleport_count.into_iter().chain(entries))
}

#[inline]
pub(super) fn write_state(log: &mut Outbound, frame: StateFrame<'_>) {
    log.write(0, Frame::State(frame));
}

/// Writes a frame that holds the fields in `mask`. If any of them is `latest`, its stamp is written first.
#[inline]
pub(super) fn write_stamped(log: &mut Outbound, key: PartKey, mask: Mask, stamp: u64, frame: StateFrame<'_>) {
    if mask & key.masks().latest != 0 && log.replace_stamp(stamp) {
        write_state(log, StateFrame::Stamp(stamp));
    }
    write_state(log, frame);
}
