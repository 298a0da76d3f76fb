//! Prints the failures that no reply reports.

use farcall::{Escaped, Limit, Reason, Side, World, prelude::*};

pub(crate) fn print<S: Side>(world: &mut World<S>) {
    world.on_any::<Fault>(|_, Heard { event: fault, .. }| {
        // After a stall, the server refuses the steps that it has already made for the player. That is no failure.
        if (fault.error().method(), fault.error().reason()) != ("Ship.fly", &Reason::OverLimit(Limit::Rate)) {
            println!("fault: {}", Escaped(&fault.to_string()));
        }
    });
}
