//! Turns the arguments that a client has sent into the form that a method reads.

use super::peer::Peer;
use crate::{
    schema::Method,
    types::{Limit, Reason, Result},
    world::Env,
};

#[derive(Default)]
pub(super) struct ArgumentBuffers {
    expanded: Vec<u8>,
    rounded: Vec<u8>,
}

impl ArgumentBuffers {
    /// Puts the names back into compact arguments, and converts a tool's decimal numbers to their exact types.
    #[inline(never)]
    pub(super) fn translate<'a>(
        &'a mut self,
        method: &Method,
        received: &'a [u8],
        peer: &Peer,
        env: &Env,
    ) -> Result<&'a [u8], Reason> {
        let max_bytes = env.limits().message_bytes;
        let form = peer.capabilities().server_forms().args(method.index.get());
        let args = form.expand(received, &mut self.expanded, (Limit::MessageBytes, max_bytes))?;
        self.rounded.clear();
        // Arguments that do not fit stay as they are, and are refused later.
        let is_rounded = peer.rounds_floats()
            && args.len() <= max_bytes
            && (method.descriptor.recode)(args, &mut self.rounded, env.options()).is_ok();
        Ok(if is_rounded { &self.rounded } else { args })
    }
}
