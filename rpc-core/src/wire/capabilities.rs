//! The parts of wire version 2 that one connection uses. With none of them, the wire is that of version 1.

use super::handshake::Hello;
use crate::schema::{ValueForms, registry};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Capabilities {
    /// The largest value that may be patched. It is 0 if the client takes no patches.
    pub(crate) patch_bytes: usize,
    /// Whether values travel in their compact form.
    pub(crate) shapes: bool,
    /// Whether the client reads `Repeat` and `Motion` frames, and the ages of values.
    pub(crate) motion: bool,
    /// Whether the client's predicted calls are confirmed.
    pub(crate) predicts: bool,
    /// Whether calls can be cancelled, and can return streams.
    pub(crate) streams: bool,
    /// Whether the client is told of parents and groups.
    pub(crate) relations: bool,
}

impl Capabilities {
    /// A server grants whatever the client asks for, except prediction in a game that has none.
    pub(crate) fn granted_for(hello: &Hello) -> Self {
        Self {
            patch_bytes: hello.patches,
            shapes: hello.shapes.is_some(),
            motion: hello.motion,
            predicts: hello.predicts && registry().predicts,
            streams: hello.streams,
            relations: hello.relations,
        }
    }

    /// The forms in which a server sends and receives values on this connection.
    #[inline]
    pub(crate) fn server_forms(self) -> &'static ValueForms {
        if self.shapes { &registry().forms } else { ValueForms::plain() }
    }
}
