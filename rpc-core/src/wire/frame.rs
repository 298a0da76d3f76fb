//! The messages inside a batch or a datagram.

use super::varint::{Cursor, Malformed, put};
use crate::vocabulary::id::Handle;

const GOODBYE: u64 = 0;
const ANSWER: u64 = 1;
const REFUSAL: u64 = 2;
const STAMP: u64 = 3;
const APPEAR: u64 = 4;
const PART: u64 = 5;
const CHANGE: u64 = 6;
const EFFECT: u64 = 7;
const OWNER: u64 = 8;
const DESPAWN: u64 = 9;
const HIDE: u64 = 10;
const DETACH: u64 = 11;
const NOTICE: u64 = 12;
const PING: u64 = 13;
const PONG: u64 = 14;
const ACK: u64 = 15;
/// From here on, four codes a method: one for each [`CallKind`].
const FIRST_CALL: u64 = 16;

/// Objects and peers are numbers here: their distance from the server's origin.
#[derive(Clone, Copy)]
pub(crate) enum Frame<'a> {
    Call(CallFrame<'a>),
    Answer {
        request: u64,
        value: &'a [u8],
    },
    /// The request is 0 where the call awaited no reply.
    Refusal {
        request: u64,
        method: usize,
        handle: Handle,
        reason: &'a [u8],
    },
    Goodbye {
        reason: &'a [u8],
    },
    /// The stamp of the `latest` values that follow on the main log.
    Stamp(u64),
    /// Begins an object, or further parts of one. `Part` frames follow.
    Appear {
        object: u64,
        owner: u64,
    },
    Part {
        object: u64,
        handle: Handle,
        of: usize,
        fields: Fields<'a>,
    },
    /// An `effect` belongs to the frame before it, whose listeners wait for it.
    Change {
        handle: Handle,
        fields: Fields<'a>,
        effect: bool,
    },
    Owner {
        object: u64,
        owner: u64,
    },
    Vanish {
        object: u64,
        despawned: bool,
    },
    Detach(Handle),
    /// An encoded `Notice`.
    Notice(&'a [u8]),
    /// Times are in microseconds.
    Ping {
        sent: u64,
    },
    Pong {
        ping_sent: u64,
        held: u64,
        server_time: u64,
    },
    /// So many batches of a lane have been taken, and need not be kept for a resume.
    Ack {
        lane: usize,
        batches: u64,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct CallFrame<'a> {
    pub(crate) method: usize,
    pub(crate) handle: Handle,
    pub(crate) kind: CallKind,
    pub(crate) args: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CallKind {
    Plain,
    Ask {
        request: u64,
    },
    /// A client's call that the server passes on.
    Relayed {
        caller: u64,
    },
    Latest {
        caller: u64,
        stamp: u64,
    },
}

impl<'a> Frame<'a> {
    /// The next frame, and what follows it.
    pub(crate) fn read(mut rest: Cursor<'a>) -> Result<(Self, Cursor<'a>), Malformed> {
        let input = &mut rest;
        let frame = match input.number()? {
            code @ FIRST_CALL.. => Self::Call(CallFrame::read(code - FIRST_CALL, input)?),
            ANSWER => Self::Answer { request: input.number()?, value: input.value()? },
            REFUSAL => Self::Refusal {
                request: input.number()?,
                method: input.index()?,
                handle: Handle(input.number()?),
                reason: input.value()?,
            },
            GOODBYE => Self::Goodbye { reason: input.value()? },
            STAMP => Self::Stamp(input.number()?),
            APPEAR => Self::Appear { object: input.number()?, owner: input.number()? },
            PART => Self::Part {
                object: input.number()?,
                handle: Handle(input.number()?),
                of: input.index()?,
                fields: Fields::read(input)?,
            },
            code @ (CHANGE | EFFECT) => {
                Self::Change { handle: Handle(input.number()?), fields: Fields::read(input)?, effect: code == EFFECT }
            }
            OWNER => Self::Owner { object: input.number()?, owner: input.number()? },
            code @ (DESPAWN | HIDE) => Self::Vanish { object: input.number()?, despawned: code == DESPAWN },
            DETACH => Self::Detach(Handle(input.number()?)),
            NOTICE => Self::Notice(input.value()?),
            PING => Self::Ping { sent: input.number()? },
            PONG => Self::Pong { ping_sent: input.number()?, held: input.number()?, server_time: input.number()? },
            ACK => Self::Ack { lane: input.index()?, batches: input.number()? },
        };
        Ok((frame, rest))
    }

    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let mut write = |numbers: &[u64], tail: &[u8]| {
            numbers.iter().for_each(|&number| put(out, number));
            out.extend_from_slice(tail);
        };
        match self {
            Self::Call(call) => call.write(out),
            Self::Answer { request, value } => write(&[ANSWER, request], value),
            Self::Refusal { request, method, handle, reason } => {
                write(&[REFUSAL, request, method as u64, handle.0], reason);
            }
            Self::Goodbye { reason } => write(&[GOODBYE], reason),
            Self::Stamp(stamp) => write(&[STAMP, stamp], &[]),
            Self::Appear { object, owner } => write(&[APPEAR, object, owner], &[]),
            Self::Part { object, handle, of, fields } => write(&[PART, object, handle.0, of as u64], fields.0),
            Self::Change { handle, fields, effect } => {
                write(&[if effect { EFFECT } else { CHANGE }, handle.0], fields.0)
            }
            Self::Owner { object, owner } => write(&[OWNER, object, owner], &[]),
            Self::Vanish { object, despawned } => write(&[if despawned { DESPAWN } else { HIDE }, object], &[]),
            Self::Detach(handle) => write(&[DETACH, handle.0], &[]),
            Self::Notice(notice) => write(&[NOTICE], notice),
            Self::Ping { sent } => write(&[PING, sent], &[]),
            Self::Pong { ping_sent, held, server_time } => write(&[PONG, ping_sent, held, server_time], &[]),
            Self::Ack { lane, batches } => write(&[ACK, lane as u64, batches], &[]),
        }
    }

    /// Whether it continues the frame before it, in the same batch.
    pub(crate) fn is_continuation(&self) -> bool {
        matches!(self, Self::Part { .. } | Self::Change { effect: true, .. } | Self::Stamp(_))
    }
}

impl<'a> CallFrame<'a> {
    /// Reads the next frame only if it is a whole call.
    #[inline(always)]
    pub(crate) fn read_if_next(input: &mut Cursor<'a>) -> Option<Self> {
        let mut rest = *input;
        let call = Self::read(rest.number().ok()?.checked_sub(FIRST_CALL)?, &mut rest).ok()?;
        *input = rest;
        Some(call)
    }

    #[inline(always)]
    fn read(code: u64, input: &mut Cursor<'a>) -> Result<Self, Malformed> {
        let handle = Handle(input.number()?);
        let kind = match code % 4 {
            0 => CallKind::Plain,
            1 => CallKind::Ask { request: input.number()? },
            2 => CallKind::Relayed { caller: input.number()? },
            _ => CallKind::Latest { caller: input.number()?, stamp: input.number()? },
        };
        Ok(Self { method: usize::try_from(code / 4).unwrap_or(usize::MAX), handle, kind, args: input.value()? })
    }

    #[inline(always)]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let (kind, first, second) = match self.kind {
            CallKind::Plain => (0, None, None),
            CallKind::Ask { request } => (1, Some(request), None),
            CallKind::Relayed { caller } => (2, Some(caller), None),
            CallKind::Latest { caller, stamp } => (3, Some(caller), Some(stamp)),
        };
        put(out, FIRST_CALL + self.method as u64 * 4 + kind);
        put(out, self.handle.0);
        first.into_iter().for_each(|number| put(out, number));
        second.into_iter().for_each(|number| put(out, number));
        out.extend_from_slice(self.args);
    }

    /// The request that awaits its outcome, or 0.
    #[inline]
    pub(crate) fn request(&self) -> u64 {
        if let CallKind::Ask { request } = self.kind { request } else { 0 }
    }
}

/// A list of [`Entry`], with the 0 that ends it.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(&'a [u8]);

#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    Value {
        field: usize,
        bytes: &'a [u8],
    },
    /// The field equals an argument of the call that this effect belongs to.
    Argument {
        field: usize,
        position: usize,
    },
    /// How often the part has been teleported. It comes first, and is left out while it is 0.
    Jumps(u64),
}

impl<'a> Fields<'a> {
    pub(crate) fn write<'e>(out: &'a mut Vec<u8>, entries: impl Iterator<Item = Entry<'e>>) -> Self {
        out.clear();
        for entry in entries {
            match entry {
                Entry::Jumps(jumps) => [1, jumps].into_iter().for_each(|number| put(out, number)),
                Entry::Value { field, bytes } => {
                    put(out, 2 + field as u64 * 2);
                    out.extend_from_slice(bytes);
                }
                Entry::Argument { field, position } => {
                    [3 + field as u64 * 2, position as u64].into_iter().for_each(|number| put(out, number));
                }
            }
        }
        out.push(0);
        Self(out)
    }

    fn read(input: &mut Cursor<'a>) -> Result<Self, Malformed> {
        let start = input.0;
        while Self::next(input)?.is_some() {}
        Ok(Self(&start[..start.len() - input.0.len()]))
    }

    fn next(input: &mut Cursor<'a>) -> Result<Option<Entry<'a>>, Malformed> {
        Ok(Some(match input.index()? {
            0 => return Ok(None),
            1 => Entry::Jumps(input.number()?),
            code if code % 2 == 0 => Entry::Value { field: code / 2 - 1, bytes: input.value()? },
            code => Entry::Argument { field: code / 2 - 1, position: input.index()? },
        }))
    }

    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = Entry<'a>> {
        let mut input = Cursor(self.0);
        std::iter::from_fn(move || Self::next(&mut input).ok().flatten())
    }
}
