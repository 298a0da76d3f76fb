//! What every component may read: the limits, the time, and the platform.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
    time::Duration,
};

use crate::{
    codec::CodecOptions,
    link::{LinkContext, Platform, WakeSignal},
    schema::MethodDescriptor,
    types::Limits,
};

const MAX_POOLED_BUFFERS: usize = 64;
const MAX_POOLED_CAPACITY: usize = 4_096;

/// What it takes to make a call. An `AsyncHandle` has a copy, because it makes calls outside the world.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    options: CodecOptions,
    /// The same options, but refusing NaN and infinities.
    finite_options: CodecOptions,
    reply_timeout: Duration,
}

impl Settings {
    /// The codec options for a method's arguments or reply. A client may send NaN only if the method allows it.
    #[inline]
    pub(super) fn options_for(&self, method: &MethodDescriptor, is_from_client: bool) -> CodecOptions {
        *if is_from_client && !method.allow_non_finite { &self.finite_options } else { &self.options }
    }

    /// When a call that is made now times out. A stream has no deadline unless the game gives it one.
    #[inline]
    pub(super) fn deadline(
        &self,
        timeout: Option<Duration>,
        is_stream: bool,
        clock: &dyn Platform,
    ) -> Option<Duration> {
        Some(clock.now().saturating_add(timeout.or((!is_stream).then_some(self.reply_timeout))?))
    }
}

pub(crate) struct Env {
    limits: Limits,
    pub(super) settings: Settings,
    /// The largest message that the other side accepts.
    max_send_bytes: usize,
    pub(super) context: LinkContext,
    /// Whether a future from `ready` may be waiting, and so must be woken if the game uses the world.
    is_awaited: AtomicBool,
    now: Duration,
    buffers: Vec<Vec<u8>>,
}

impl Env {
    pub(crate) fn new(limits: Limits, context: LinkContext) -> Self {
        let options = CodecOptions::new(&limits);
        Self {
            settings: Settings { options, finite_options: options.finite_only(), reply_timeout: limits.reply_timeout },
            is_awaited: AtomicBool::new(false),
            max_send_bytes: limits.message_bytes,
            limits,
            now: context.platform.now(),
            context,
            buffers: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    #[inline]
    pub(crate) fn options(&self) -> CodecOptions {
        self.settings.options
    }

    /// The codec options for values from a client, which must be finite.
    pub(crate) fn finite_options(&self) -> CodecOptions {
        self.settings.finite_options
    }

    #[inline]
    pub(crate) fn options_for(&self, method: &MethodDescriptor, is_from_client: bool) -> CodecOptions {
        self.settings.options_for(method, is_from_client)
    }

    #[inline]
    pub(crate) fn max_send_bytes(&self) -> usize {
        self.max_send_bytes
    }

    /// Notes the other side's `message_bytes`, which may be lower than this side's.
    pub(crate) fn set_remote_message_limit(&mut self, bytes: usize) {
        self.max_send_bytes = self.limits.message_bytes.min(bytes);
    }

    pub(crate) fn platform(&self) -> &dyn Platform {
        &*self.context.platform
    }

    pub(crate) fn wake(&self) -> &Arc<WakeSignal> {
        &self.context.wake
    }

    /// The platform's time at the start of the last `poll` or `flush`.
    #[inline]
    pub(crate) fn now(&self) -> Duration {
        self.now
    }

    pub(crate) fn read_clock(&mut self) {
        self.now = self.platform().now();
    }

    /// When a call that is made now times out, if the game gives it no timeout of its own.
    pub(crate) fn default_deadline(&self, is_stream: bool) -> Option<Duration> {
        self.settings.deadline(None, is_stream, self.platform())
    }

    /// Call it at the start of a poll, before looking for work, so that no notification is missed.
    pub(crate) fn begin_poll(&mut self) {
        *self.is_awaited.get_mut() = false;
        self.wake().reset();
    }

    /// Ends a `ready` that is waiting, because the game is about to use the world and may leave something to flush.
    #[inline]
    pub(crate) fn wake_if_awaited(&mut self) {
        if *self.is_awaited.get_mut() {
            *self.is_awaited.get_mut() = false;
            self.wake().notify();
        }
    }

    /// 128 bits that no peer can guess.
    pub(crate) fn random_secret(&self) -> u128 {
        u128::from(self.platform().random()) << 64 | u128::from(self.platform().random())
    }

    /// An empty buffer from the pool. With [`recycle`](Self::recycle), a typical call allocates nothing.
    #[inline]
    pub(crate) fn buffer(&mut self) -> Vec<u8> {
        self.buffers.pop().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn recycle(&mut self, mut buffer: Vec<u8>) {
        if self.buffers.len() < MAX_POOLED_BUFFERS && (1..=MAX_POOLED_CAPACITY).contains(&buffer.capacity()) {
            buffer.clear();
            self.buffers.push(buffer);
        }
    }

    /// Sleeps until the wake signal is notified, `deadline` is reached, or `timeout` has passed.
    pub(crate) fn wait(&self, deadline: Option<Duration>, timeout: Duration) {
        let timeout = deadline.map_or(timeout, |deadline| self.time_until(deadline).min(timeout));
        if !timeout.is_zero() {
            self.platform().park(self.wake(), timeout);
        }
    }

    /// A future that is ready when the wake signal is notified, or `deadline` is reached.
    pub(crate) fn ready(&self, deadline: Option<Duration>) -> impl Future<Output = ()> + Send + use<> {
        match deadline.map(|deadline| self.time_until(deadline)) {
            Some(Duration::ZERO) => self.wake().notify(),
            Some(delay) => self.platform().notify_after(self.wake(), delay),
            None => {}
        }
        self.is_awaited.store(true, Ordering::Relaxed);
        let wake = self.wake().clone();
        poll_fn(move |cx| if wake.poll_notified(cx.waker()) { Poll::Ready(()) } else { Poll::Pending })
    }

    fn time_until(&self, deadline: Duration) -> Duration {
        deadline.saturating_sub(self.platform().now())
    }
}
