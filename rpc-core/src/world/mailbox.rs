//! Carries the calls and the closures of an `AsyncHandle` from any thread to the one that polls the world.

use std::{
    mem,
    sync::{Arc, Mutex},
    task::Waker,
};

use super::{World, env::Settings, side::Side, tasks::Task};
use crate::{
    invoke::UserState,
    link::LinkContext,
    rpc::OutgoingCall,
    types::{LeaveReason, Reason, Result, lock},
};

pub(super) enum Mail<S: Side> {
    /// A call, and whether its arguments could be encoded.
    Call(OutgoingCall, Result<(), Reason>),
    /// A task whose future is ready.
    Task(Task<S>),
}

pub(super) struct Mailbox<S: Side> {
    pub(super) settings: Settings,
    pub(super) context: LinkContext,
    /// It is `None` once the world has been dropped.
    queue: Mutex<Option<Vec<Mail<S>>>>,
}

impl<S: Side> Mailbox<S> {
    pub(super) fn push(&self, mail: Mail<S>) {
        let mut queue = lock(&self.queue);
        let Some(waiting) = &mut *queue else {
            drop(queue);
            return mail.refuse();
        };
        waiting.push(mail);
        drop(queue);
        self.context.wake.notify();
    }
}

impl<S: Side> Mail<S> {
    fn refuse(self) {
        let reason = Reason::NotConnected(if S::IS_SERVER { LeaveReason::ServerClosed } else { LeaveReason::Left });
        match self {
            Self::Call(OutgoingCall { reply: Some(reply), .. }, _) => reply.cell.end(Err(reason)),
            Self::Call(..) => {}
            Self::Task(task) => task.fail(reason),
        }
    }
}

/// The world's end of its mailbox. Dropping it fails everything that waits there, or comes later.
pub(crate) struct MailReceiver<S: Side>(Arc<Mailbox<S>>);

impl<S: Side> MailReceiver<S> {
    pub(super) fn new(settings: Settings, context: LinkContext) -> Self {
        Self(Arc::new(Mailbox { settings, context, queue: Mutex::new(Some(Vec::new())) }))
    }

    pub(super) fn mailbox(&self) -> Arc<Mailbox<S>> {
        self.0.clone()
    }
}

impl<S: Side> Drop for MailReceiver<S> {
    fn drop(&mut self) {
        let waiting = lock(&self.0.queue).take();
        waiting.into_iter().flatten().for_each(Mail::refuse);
    }
}

/// Makes the calls and runs the closures that have come, in their order.
#[inline]
pub(crate) fn deliver_mail<S: Side>(world: &mut World<S>, mut state: UserState<'_>) {
    let Some(MailReceiver(mailbox)) = &world.mail else { return };
    let waiting = lock(&mailbox.queue).as_mut().map(mem::take);
    for mail in waiting.into_iter().flatten() {
        match mail {
            Mail::Call(mut call, encoded) => {
                world.run_in_turn(state.as_deref_mut(), |world, _| world.submit(&mut call, encoded));
            }
            Mail::Task(task) => drop(task.run(world, state.as_deref_mut(), Waker::noop())),
        }
    }
}
