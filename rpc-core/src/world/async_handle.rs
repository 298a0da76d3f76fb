//! `AsyncHandle`, and the background thread that can poll a server or a client for it.

use std::{
    fmt,
    ops::DerefMut,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use super::{
    World,
    call_traits::Methods,
    calling::Caller,
    context::Scope,
    mailbox::{Mail, Mailbox},
    side::{ServerSide, Side},
    tasks::Task,
};
use crate::{
    link::{InRuntime, ThreadJoiner, WakeSignal},
    types::{CallError, Id, PeerId, Result, lock},
};

/// Reaches a server or a client from any task or thread. It is cheap to clone, and works with any executor.
///
/// `into_handle` makes one, and polls the server or the client on a background thread. Dropping the last clone then
/// closes it, which blocks for up to 2 s. [`World::new_handle`] makes one for a world that your own loop polls.
///
/// ```
/// use farcall::prelude::*;
///
/// #[derive(Remote, Default)]
/// #[remote(singleton)]
/// struct Doubler;
///
/// #[farcall::methods]
/// impl Doubler {
///     #[rpc(to = server, from = anyone)]
///     fn double(&self, number: u32) -> u32 {
///         number * 2
///     }
/// }
///
/// async fn ask(invite: &str) -> farcall::Result<u32> {
///     let client = farcall::connect(invite)?.into_handle()?;
///     Ok(client.at(Doubler::ID).double(21).await?)
/// }
/// ```
pub struct AsyncHandle<S: Side> {
    mailbox: Arc<Mailbox<S>>,
    thread: Option<Arc<PollingThread>>,
}

impl<S: Side> AsyncHandle<S> {
    pub(super) fn new(mailbox: Arc<Mailbox<S>>) -> Self {
        Self { mailbox, thread: None }
    }

    /// Works like [`World::at`]. The calls and closures of all clones run in the order in which they were made.
    pub fn at<T: Methods>(&self, id: Id<T>) -> T::Proxy<'_, S> {
        Caller::through(&self.mailbox).at(id)
    }

    /// Works like [`World::within`].
    pub fn within(&self, timeout: Duration) -> Caller<'_, S> {
        Caller::through(&self.mailbox).within(timeout)
    }

    /// Runs a closure with the world, inside its next `poll`. The future gives what the closure returned. The closure
    /// runs even if you drop the future.
    ///
    /// It fails if the closure panics, or if the server or the client has been dropped.
    pub fn with<R, F>(&self, body: F) -> impl Future<Output = Result<R, CallError>> + Send + use<R, F, S>
    where
        R: Send + 'static,
        F: FnOnce(&mut Scope<'_, S>) -> R + Send + 'static,
    {
        let result = Arc::new(Mutex::new(None));
        let slot = result.clone();
        let (task, done) = Task::new("AsyncHandle::with", async {}, move |world, ()| *lock(&slot) = Some(body(world)));
        self.mailbox.push(Mail::Task(task));
        async move { done.await.map(|()| lock(&result).take().expect("the closure has returned")) }
    }

    /// Moves a server or a client to a thread that polls it.
    pub(crate) fn polling(mut polled: impl Polled<S>) -> Result<Self> {
        let mailbox = polled.new_handle().mailbox;
        let must_stop = Arc::new(AtomicBool::new(false));
        let stop = must_stop.clone();
        let join = mailbox.context.platform.spawn_thread(Box::new(move |in_runtime: &InRuntime| {
            loop {
                // The flag is read before the poll, so that the last poll delivers all the mail.
                let is_last = stop.load(Ordering::SeqCst);
                in_runtime(&mut || polled.poll());
                polled.flush();
                if is_last {
                    break;
                }
                // The poll may have cleared the signal that came with the flag.
                if !stop.load(Ordering::SeqCst) {
                    polled.wait(Duration::from_secs(60));
                }
            }
            in_runtime(&mut || polled.finish());
        }))?;
        let thread = PollingThread { must_stop, wake: mailbox.context.wake.clone(), join: Some(join) };
        Ok(Self { mailbox, thread: Some(Arc::new(thread)) })
    }
}

impl AsyncHandle<ServerSide> {
    /// Works like `to` on the server's world.
    pub fn to(&self, peer: PeerId) -> Caller<'_, ServerSide> {
        Caller::through(&self.mailbox).for_peer(peer)
    }
}

impl<S: Side> Clone for AsyncHandle<S> {
    fn clone(&self) -> Self {
        Self { mailbox: self.mailbox.clone(), thread: self.thread.clone() }
    }
}

impl<S: Side> fmt::Debug for AsyncHandle<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AsyncHandle")
    }
}

/// A server or a client, as a background thread drives it.
pub(crate) trait Polled<S: Side>: DerefMut<Target = World<S>> + Send + 'static {
    fn poll(&mut self);
    fn flush(&mut self);
    fn wait(&self, timeout: Duration);
    /// Runs the last game code, before the drop.
    fn finish(&mut self) {}
}

struct PollingThread {
    must_stop: Arc<AtomicBool>,
    wake: Arc<WakeSignal>,
    join: Option<ThreadJoiner>,
}

impl Drop for PollingThread {
    fn drop(&mut self) {
        self.must_stop.store(true, Ordering::SeqCst);
        self.wake.notify();
        if let Some(join) = self.join.take() {
            join();
        }
    }
}
