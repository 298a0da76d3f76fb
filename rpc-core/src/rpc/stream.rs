//! `ReplyStream`, which receives the values that a call returns one by one, and `StreamSender`, which sends them.

use std::{
    fmt,
    future::poll_fn,
    marker::PhantomData,
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use serde::{Serialize, de::DeserializeOwned};

use super::reply::{Decode, decode_untyped};
use crate::{
    codec::{self, CodecOptions, Encoded, NIL, Value},
    invoke::{Next, ReplyCell},
    types::{CallError, Reason, Result, truncate},
};

/// The values that a call returns one by one. They come in order, and the stream ends either normally or with an error.
///
/// Read it with [`try_next`](Self::try_next) in a frame loop, or with [`next`](Self::next) in async code. The sender
/// waits for a slow reader. Dropping the stream cancels the call.
///
/// ```
/// let (mut sender, stream) = farcall::ReplyStream::pending();
/// sender.try_send(7).unwrap();
/// sender.finish();
/// assert_eq!(stream.try_next(), Some(Ok(7)));
/// assert_eq!(stream.try_next(), None);
/// assert!(stream.has_ended());
/// ```
#[must_use = "dropping a stream cancels its call"]
pub struct ReplyStream<T> {
    cell: Arc<ReplyCell>,
    decode: Decode<T>,
    /// False once a handler has returned the stream, and the connection has become its reader.
    is_reader: bool,
}

impl<T: DeserializeOwned> ReplyStream<T> {
    pub(crate) fn typed(cell: Arc<ReplyCell>) -> Self {
        Self { cell, decode: codec::decode, is_reader: true }
    }
}

impl ReplyStream<Value> {
    pub(crate) fn untyped(cell: Arc<ReplyCell>) -> Self {
        Self { cell, decode: decode_untyped, is_reader: true }
    }
}

impl<T: Serialize + DeserializeOwned> ReplyStream<T> {
    /// Creates a stream whose values are sent later, from any thread. A handler returns the stream and keeps the sender.
    pub fn pending() -> (StreamSender<T>, Self) {
        let cell = ReplyCell::new("ReplyStream::pending", None, CodecOptions::default());
        (StreamSender { cell: cell.clone(), value: PhantomData }, Self::typed(cell))
    }
}

impl<T> ReplyStream<T> {
    /// Takes the next value. Returns `None` if none has arrived, or if the stream has ended. An error is the last item.
    pub fn try_next(&self) -> Option<Result<T, CallError>> {
        if let Poll::Ready(item) = self.poll_item(None) { item } else { None }
    }

    /// Waits for the next value. Returns `None` once the stream has ended. An error is the last item.
    pub async fn next(&mut self) -> Option<Result<T, CallError>> {
        poll_fn(|cx| self.poll_item(Some(cx.waker()))).await
    }

    /// Returns whether the stream has ended, and every item has been taken, including any error.
    pub fn has_ended(&self) -> bool {
        self.cell.is_drained() && !self.cell.has_unread_error()
    }

    fn poll_item(&self, waker: Option<&Waker>) -> Poll<Option<Result<T, CallError>>> {
        self.cell.poll_next(waker).map(|next| {
            let item = match next {
                Next::Item(bytes) => (self.decode)(&bytes, self.cell.options).inspect_err(|_| self.end_silently()),
                Next::End => Err(self.cell.take()?.err()?),
            };
            Some(item.map_err(|reason| self.cell.error(reason)))
        })
    }

    /// Cancels the call, with no further item for the reader.
    fn end_silently(&self) {
        self.cell.cancel();
        self.cell.take();
    }

    pub(super) fn into_cell(mut self) -> Arc<ReplyCell> {
        self.is_reader = false;
        self.cell.clone()
    }
}

impl<T> futures_core::Stream for ReplyStream<T> {
    type Item = Result<T, CallError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_item(Some(cx.waker()))
    }
}

impl<T> Drop for ReplyStream<T> {
    fn drop(&mut self) {
        if self.is_reader {
            self.cell.cancel();
        }
    }
}

impl<T> fmt::Debug for ReplyStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyStream").field("method", &self.cell.method).field("ended", &self.has_ended()).finish()
    }
}

/// Sends the values of a [`ReplyStream::pending`].
///
/// End the stream with [`finish`](Self::finish) or [`fail`](Self::fail). If you only drop the sender, the stream fails,
/// so that a reader never takes half of a result for the whole.
pub struct StreamSender<T> {
    cell: Arc<ReplyCell>,
    value: PhantomData<fn(T)>,
}

impl<T: Serialize> StreamSender<T> {
    /// Sends a value if there is room. Otherwise, or if the stream [is cancelled](Self::is_cancelled), the value comes
    /// back as the error.
    pub fn try_send(&mut self, value: T) -> Result<(), T> {
        match self.cell.poll_room(None) {
            Poll::Ready(true) => self.push(&value).map_err(|_| value),
            Poll::Ready(false) | Poll::Pending => Err(value),
        }
    }

    /// Waits until there is room, and sends a value. It fails if the stream [is cancelled](Self::is_cancelled).
    pub async fn send(&mut self, value: T) -> Result<(), CallError> {
        let is_open = poll_fn(|cx| self.cell.poll_room(Some(cx.waker()))).await;
        let sent = if is_open { self.push(&value) } else { Err(Reason::Cancelled) };
        if sent.is_err() {
            // A loop that ignores the error would otherwise never let go of its thread, which may be the game's.
            yield_now().await;
        }
        sent.map_err(|reason| CallError::new("StreamSender::send", None, reason))
    }

    fn push(&self, value: &T) -> Result<(), Reason> {
        let mut bytes = Vec::new();
        codec::encode(value, &mut bytes, self.cell.options).inspect_err(|reason| self.cell.end(Err(reason.clone())))?;
        self.cell.push_item(bytes.into());
        Ok(())
    }
}

impl<T> StreamSender<T> {
    /// Ends the stream. The reader first gets the values that were sent.
    pub fn finish(self) {
        self.cell.end(Ok(Encoded::from_slice(&[NIL])));
    }

    /// Ends the stream with [`Reason::Failed`]. The reader first gets the values that were sent.
    pub fn fail(self, why: impl fmt::Display) {
        self.cell.end(Err(Reason::Failed(truncate(why))));
    }

    /// Returns whether nothing more can be sent. The reader has dropped the stream, has left or has run out of time, or
    /// a value could not be sent.
    pub fn is_cancelled(&self) -> bool {
        self.cell.has_ended()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled) is true. Use it while you wait for the next value to send.
    pub async fn cancelled(&mut self) {
        let has_ended = |waker: &Waker| self.cell.is_unwanted(Some(waker)) || self.cell.has_ended();
        poll_fn(|cx| if has_ended(cx.waker()) { Poll::Ready(()) } else { Poll::Pending }).await
    }
}

impl<T> Drop for StreamSender<T> {
    fn drop(&mut self) {
        if !self.cell.has_ended() {
            self.cell.end(Err(Reason::Failed("the stream's sender was dropped without `finish()`".into())));
        }
    }
}

impl<T> fmt::Debug for StreamSender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StreamSender")
    }
}

async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}
