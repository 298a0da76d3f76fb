//! What every component may read: the limits, the time, and the platform.

use std::{future::poll_fn, sync::Arc, task::Poll, time::Duration};

use crate::{
    codec::CodecOptions,
    link::{LinkContext, Platform, WakeSignal},
    schema::MethodDescriptor,
    types::Limits,
};

const MAX_POOLED_BUFFERS: usize = 64;
const MAX_POOLED_CAPACITY: usize = 4_096;

pub(crate) struct Env {
    limits: Limits,
    options: CodecOptions,
    /// The same options, but refusing NaN and infinities.
    finite_options: CodecOptions,
    /// The largest message that the other side accepts.
    max_send_bytes: usize,
    context: LinkContext,
    now: Duration,
    buffers: Vec<Vec<u8>>,
}

impl Env {
    pub(crate) fn new(limits: Limits, context: LinkContext) -> Self {
        Self {
            options: CodecOptions::new(&limits),
            finite_options: CodecOptions::new(&limits).finite_only(),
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
        self.options
    }

    /// The codec options for values from a client, which must be finite.
    pub(crate) fn finite_options(&self) -> CodecOptions {
        self.finite_options
    }

    /// The codec options for a method's arguments or reply. A client may send NaN only if the method allows it.
    #[inline]
    pub(crate) fn options_for(&self, method: &MethodDescriptor, is_from_client: bool) -> CodecOptions {
        *if is_from_client && !method.allow_non_finite { &self.finite_options } else { &self.options }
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

    /// When a reply to a call that is made now times out.
    #[inline]
    pub(crate) fn reply_deadline(&self, timeout: Option<Duration>) -> Duration {
        self.platform().now().saturating_add(timeout.unwrap_or(self.limits.reply_timeout))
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
        let wake = self.wake().clone();
        poll_fn(move |cx| if wake.poll_notified(cx.waker()) { Poll::Ready(()) } else { Poll::Pending })
    }

    fn time_until(&self, deadline: Duration) -> Duration {
        deadline.saturating_sub(self.platform().now())
    }
}
