//! Runs a system when a reply ends.

use bevy_ecs::{
    prelude::*,
    system::{RunSystemError, RunSystemOnce},
};
use farcall::{CallError, Reply};

/// Returns true once the reply has ended, and its system has run.
type Waiter = Box<dyn FnMut(&mut World) -> bool + Send + Sync>;

#[derive(Resource, Default)]
pub(crate) struct Waiters(Vec<Waiter>);

/// Adds `on_reply` to Bevy's `Commands`. The trait is sealed.
pub trait ReplyCommands: sealed::Sealed {
    /// Runs a system once, with the reply's result as its input. The entities show the call's effects by then.
    fn on_reply<T: Send + 'static, M>(
        &mut self,
        reply: Reply<T>,
        system: impl IntoSystem<In<Result<T, CallError>>, (), M> + Send + Sync + 'static,
    );
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_ecs::system::Commands<'_, '_> {}
}

impl ReplyCommands for Commands<'_, '_> {
    fn on_reply<T: Send + 'static, M>(
        &mut self,
        reply: Reply<T>,
        system: impl IntoSystem<In<Result<T, CallError>>, (), M> + Send + Sync + 'static,
    ) {
        let mut system = Some(system);
        let waiter = move |world: &mut World| {
            let Some((result, system)) = reply.try_take().and_then(|result| Some((result, system.take()?))) else {
                return false;
            };
            // A system's error goes where Bevy sends that of any command.
            if let Err(RunSystemError::Failed(error)) = world.run_system_once_with(system, result) {
                world.commands().queue(move |_: &mut World| -> Result { Err(error) });
            }
            true
        };
        self.queue(|world: &mut World| world.resource_mut::<Waiters>().0.push(Box::new(waiter)));
    }
}

pub(crate) fn run_ended(world: &mut World) {
    let mut waiters = std::mem::take(&mut world.resource_mut::<Waiters>().0);
    waiters.retain_mut(|waiter| !waiter(world));
    // The systems may have made further calls.
    world.resource_mut::<Waiters>().0.splice(..0, waiters);
}
