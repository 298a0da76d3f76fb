//! The messages inside a batch or a datagram.

use super::{
    fields::Fields,
    varint::{Cursor, Malformed, put},
};
use crate::types::{Handle, Result};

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
/// The first code for calls. Each method has four codes, one for each [`CallKind`].
const FIRST_CALL: u64 = 16;

/// The frames of version 2 begin with the code of a notice and one of these, because a notice is never a number.
const REPEAT: u8 = 0;
const MOTION: u8 = 1;
const MOTION_ACK: u8 = 2;
const VIEW: u8 = 3;
const COPIES: u8 = 4;
const RAN: u8 = 5;
const OWN: u8 = 6;
const CANCEL: u8 = 7;
const ITEM: u8 = 8;
const CREDIT: u8 = 9;
const PARENT: u8 = 10;
const MEMBER: u8 = 11;

/// The start of a `Repeat` frame. Its last two bytes are the length of the entries: see [`set_repeat_length`].
pub(crate) const REPEAT_HEADER: [u8; 4] = [NOTICE as u8, REPEAT, 0x80, 0];
/// The most bytes that a `Motion` frame adds to its entries.
pub(crate) const MOTION_HEADER_BYTES: usize = 26;

/// Writes the length into a `Repeat` frame that has grown. A length of two bytes is enough for any datagram.
#[inline]
pub(crate) fn set_repeat_length(frame: &mut [u8]) {
    let len = frame.len() - REPEAT_HEADER.len();
    frame[2..4].copy_from_slice(&[len as u8 | 0x80, (len >> 7) as u8]);
}

/// One message. Methods and types are numbered by the server's schema.
#[derive(Clone, Copy)]
pub(crate) enum Frame<'a> {
    Call(CallFrame<'a>),
    Answer {
        request: u64,
        value: &'a [u8],
    },
    /// The receiver did not run a call, or the call failed. `request` is 0 if the call expected no reply.
    Refusal {
        request: u64,
        method: usize,
        handle: Handle,
        reason: &'a [u8],
    },
    Goodbye {
        reason: &'a [u8],
    },
    State(StateFrame<'a>),
    /// An encoded `Notice`.
    Notice(&'a [u8]),
    /// Asks for the server's time. The times in `Ping` and `Pong` are in microseconds.
    Ping {
        sent: u64,
    },
    /// Answers a ping. `held` is how long the ping waited on the server.
    Pong {
        ping_sent: u64,
        held: u64,
        server_time: u64,
    },
    /// Acknowledges this many batches of a lane. Their sender no longer has to keep them for a resume.
    Ack {
        lane: usize,
        batches: u64,
    },
    /// Acknowledges `Motion` frames. Bit `n` of `frames` stands for the number `first + n`.
    MotionAck {
        first: u64,
        frames: u64,
    },
    /// Moves the view time of the predicted calls that follow forward by this many milliseconds. It starts at 0, on the
    /// main log and in each `Copies` frame.
    View(u64),
    /// Calls of the main log once more, from number `first` on, with their `View` frames.
    Copies {
        first: u64,
        frames: &'a [u8],
    },
    /// Confirms the client's calls on the main log up to this number.
    Ran(u64),
    /// The next `Appear` or call on the main log is the spawn or the effect with this place in the last confirmed call.
    Own(u64),
    Request(RequestFrame<'a>),
}

/// A frame about a call that has not been answered yet. It travels on that call's lane.
#[derive(Clone, Copy)]
pub enum RequestFrame<'a> {
    /// The caller no longer waits for the answer.
    Cancel { request: u64 },
    /// One value of the stream that the call returns. The call's answer ends the stream.
    Item { request: u64, value: &'a [u8] },
    /// The caller has read items of this cost, so as much may be sent again.
    Credit { request: u64, cost: u64 },
}

/// A frame that changes the client's copy of the world. Objects and peers are given as offsets from the `IdBase`.
#[derive(Clone, Copy)]
pub(crate) enum StateFrame<'a> {
    /// Sets the stamp (the sequence number) of the `latest` values that follow on the main log.
    Stamp(u64),
    /// Begins an object, or further parts of one. `Part` frames follow.
    Appear {
        object: u64,
        owner: u64,
    },
    Part {
        object: u64,
        handle: Handle,
        type_number: usize,
        fields: Fields<'a>,
    },
    /// An `effect` belongs to the frame before it. That frame's listeners wait until the effect has been applied.
    Change {
        handle: Handle,
        fields: Fields<'a>,
        effect: bool,
    },
    Owner {
        object: u64,
        owner: u64,
    },
    /// The object's parent. An object that has none names itself.
    Parent {
        object: u64,
        parent: u64,
    },
    /// Whether this client is in the object's group, and so holds its `group_only` fields.
    Member {
        object: u64,
        is_member: bool,
    },
    /// The object was despawned, or has left this client's sight.
    Remove {
        object: u64,
        despawned: bool,
    },
    Detach(Handle),
    /// Further changes like the last `Change` in the datagram. `repeat.rs` describes the entries.
    Repeat(&'a [u8]),
    /// Quantized fields. `motion.rs` describes the entries. Their values belong to the server's flush number `tick`.
    Motion {
        number: u64,
        tick: u64,
        count: usize,
        entries: &'a [u8],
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
    /// The caller expects no reply.
    Plain,
    /// The caller expects a reply with this request number.
    Ask { request: u64 },
    /// A client's call that the server passes on.
    Relayed { caller: u64 },
    /// A `latest` call, with its sequence number.
    Latest { caller: u64, stamp: u64 },
}

impl<'a> Frame<'a> {
    /// Reads the next frame, and returns it with the bytes that follow it.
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
            STAMP => Self::State(StateFrame::Stamp(input.number()?)),
            APPEAR => Self::State(StateFrame::Appear { object: input.number()?, owner: input.number()? }),
            PART => Self::State(StateFrame::Part {
                object: input.number()?,
                handle: Handle(input.number()?),
                type_number: input.index()?,
                fields: Fields::read(input)?,
            }),
            code @ (CHANGE | EFFECT) => Self::State(StateFrame::Change {
                handle: Handle(input.number()?),
                fields: Fields::read(input)?,
                effect: code == EFFECT,
            }),
            OWNER => Self::State(StateFrame::Owner { object: input.number()?, owner: input.number()? }),
            code @ (DESPAWN | HIDE) => {
                Self::State(StateFrame::Remove { object: input.number()?, despawned: code == DESPAWN })
            }
            DETACH => Self::State(StateFrame::Detach(Handle(input.number()?))),
            NOTICE => match input.value()? {
                [REPEAT] => Self::State(StateFrame::Repeat(input.sized_bytes()?)),
                [MOTION] => Self::State(StateFrame::Motion {
                    number: input.number()?,
                    tick: input.number()?,
                    count: input.index()?,
                    entries: input.sized_bytes()?,
                }),
                [MOTION_ACK] => Self::MotionAck { first: input.number()?, frames: input.number()? },
                [VIEW] => Self::View(input.number()?),
                [COPIES] => Self::Copies { first: input.number()?, frames: input.sized_bytes()? },
                [RAN] => Self::Ran(input.number()?),
                [OWN] => Self::Own(input.number()?),
                [CANCEL] => Self::Request(RequestFrame::Cancel { request: input.number()? }),
                [ITEM] => Self::Request(RequestFrame::Item { request: input.number()?, value: input.value()? }),
                [CREDIT] => Self::Request(RequestFrame::Credit { request: input.number()?, cost: input.number()? }),
                [PARENT] => Self::State(StateFrame::Parent { object: input.number()?, parent: input.number()? }),
                [MEMBER] => {
                    Self::State(StateFrame::Member { object: input.number()?, is_member: input.number()? != 0 })
                }
                notice => Self::Notice(notice),
            },
            PING => Self::Ping { sent: input.number()? },
            PONG => Self::Pong { ping_sent: input.number()?, held: input.number()?, server_time: input.number()? },
            ACK => Self::Ack { lane: input.index()?, batches: input.number()? },
        };
        Ok((frame, rest))
    }

    /// Reads the next frame only if it is a whole answer, and returns its request and its value.
    #[inline]
    pub(crate) fn read_answer_if_next(input: &mut Cursor<'a>) -> Option<(u64, &'a [u8])> {
        let mut rest = *input;
        rest.skip_number(ANSWER)?;
        let answer = (rest.number().ok()?, rest.value().ok()?);
        *input = rest;
        Some(answer)
    }

    #[inline(always)] // For the `pipelined` benchmark.
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Call(call) => call.write(out),
            Self::Answer { request, value } => write_frame(out, &[ANSWER, request], value),
            Self::Refusal { request, method, handle, reason } => {
                write_frame(out, &[REFUSAL, request, method as u64, handle.0], reason);
            }
            Self::Goodbye { reason } => write_frame(out, &[GOODBYE], reason),
            Self::State(state) => state.write(out),
            Self::Notice(notice) => write_frame(out, &[NOTICE], notice),
            Self::Ping { sent } => write_frame(out, &[PING, sent], &[]),
            Self::Pong { ping_sent, held, server_time } => write_frame(out, &[PONG, ping_sent, held, server_time], &[]),
            Self::Ack { lane, batches } => write_frame(out, &[ACK, lane as u64, batches], &[]),
            Self::MotionAck { first, frames } => write_frame(out, &[NOTICE, MOTION_ACK.into(), first, frames], &[]),
            Self::View(advance) => write_frame(out, &[NOTICE, VIEW.into(), advance], &[]),
            Self::Copies { first, frames } => {
                write_frame(out, &[NOTICE, COPIES.into(), first, frames.len() as u64], frames);
            }
            Self::Ran(number) => write_frame(out, &[NOTICE, RAN.into(), number], &[]),
            Self::Own(place) => write_frame(out, &[NOTICE, OWN.into(), place], &[]),
            Self::Request(RequestFrame::Cancel { request }) => write_frame(out, &[NOTICE, CANCEL.into(), request], &[]),
            Self::Request(RequestFrame::Item { request, value }) => {
                write_frame(out, &[NOTICE, ITEM.into(), request], value);
            }
            Self::Request(RequestFrame::Credit { request, cost }) => {
                write_frame(out, &[NOTICE, CREDIT.into(), request, cost], &[]);
            }
        }
    }

    /// Whether this frame continues the one before it, so that both must be in the same batch.
    #[inline]
    pub(crate) fn is_continuation(&self) -> bool {
        use StateFrame::{Change, Part, Stamp};
        matches!(self, Self::State(Part { .. } | Change { effect: true, .. } | Stamp(_)) | Self::Own(_))
    }

    /// Whether this frame belongs to a snapshot, if it follows one.
    #[inline]
    pub(crate) fn may_extend_snapshot(&self) -> bool {
        matches!(self, Self::State(StateFrame::Parent { .. } | StateFrame::Member { .. }))
    }

    #[inline]
    pub(crate) fn is_removal(&self) -> bool {
        matches!(self, Self::State(StateFrame::Remove { .. }))
    }

    /// The number of the object whose snapshot the frame begins, if it begins one.
    #[inline]
    pub(crate) fn appearing_object(&self) -> Option<u64> {
        if let Self::State(StateFrame::Appear { object, .. }) = *self { Some(object) } else { None }
    }
}

#[inline]
fn write_frame(out: &mut Vec<u8>, numbers: &[u64], tail: &[u8]) {
    for &number in numbers {
        put(out, number);
    }
    out.extend_from_slice(tail);
}

impl StateFrame<'_> {
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Stamp(stamp) => write_frame(out, &[STAMP, stamp], &[]),
            Self::Appear { object, owner } => write_frame(out, &[APPEAR, object, owner], &[]),
            Self::Part { object, handle, type_number, fields } => {
                write_frame(out, &[PART, object, handle.0, type_number as u64], fields.0);
            }
            Self::Change { handle, fields, effect } => {
                write_frame(out, &[if effect { EFFECT } else { CHANGE }, handle.0], fields.0);
            }
            Self::Owner { object, owner } => write_frame(out, &[OWNER, object, owner], &[]),
            Self::Parent { object, parent } => write_frame(out, &[NOTICE, PARENT.into(), object, parent], &[]),
            Self::Member { object, is_member } => {
                write_frame(out, &[NOTICE, MEMBER.into(), object, is_member.into()], &[]);
            }
            Self::Remove { object, despawned } => {
                write_frame(out, &[if despawned { DESPAWN } else { HIDE }, object], &[])
            }
            Self::Detach(handle) => write_frame(out, &[DETACH, handle.0], &[]),
            Self::Repeat(entries) => write_frame(out, &[NOTICE, REPEAT.into(), entries.len() as u64], entries),
            Self::Motion { number, tick, count, entries } => {
                write_frame(out, &[NOTICE, MOTION.into(), number, tick, count as u64, entries.len() as u64], entries);
            }
        }
    }
}

impl<'a> CallFrame<'a> {
    /// Reads the next frame only if it is a whole call.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn read_if_next(input: &mut Cursor<'a>) -> Option<Self> {
        let mut rest = *input;
        let call = Self::read(rest.number().ok()?.checked_sub(FIRST_CALL)?, &mut rest).ok()?;
        *input = rest;
        Some(call)
    }

    #[inline(always)] // For the `oneway` benchmark.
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

    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        self.write_header(out);
        out.extend_from_slice(self.args);
    }

    /// Writes all that comes before the arguments.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn write_header(self, out: &mut Vec<u8>) {
        let (kind, first, second) = match self.kind {
            CallKind::Plain => (0, None, None),
            CallKind::Ask { request } => (1, Some(request), None),
            CallKind::Relayed { caller } => (2, Some(caller), None),
            CallKind::Latest { caller, stamp } => (3, Some(caller), Some(stamp)),
        };
        put(out, FIRST_CALL + self.method as u64 * 4 + kind);
        put(out, self.handle.0);
        if let Some(number) = first {
            put(out, number);
        }
        if let Some(number) = second {
            put(out, number);
        }
    }

    /// Returns the call's request number, or 0 if the caller expects no reply.
    #[inline]
    pub(crate) fn request(&self) -> u64 {
        if let CallKind::Ask { request } = self.kind { request } else { 0 }
    }
}
