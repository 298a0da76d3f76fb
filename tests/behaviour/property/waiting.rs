//! Draws streams, handlers that await, and cancellations of both.

use std::{iter, ops::Range};

use farcall::{CallError, Reason, ReplyStream, Responder, StreamSender, prelude::*};

use super::{play::Play, types::*};

type Line = (u32, String);

#[derive(Remote, Default)]
#[remote(singleton)]
pub(super) struct Oracle {
    #[remote(skip)]
    recitals: Vec<(StreamSender<Line>, Range<u32>)>,
    /// Each one holds up a question.
    #[remote(skip)]
    gates: Vec<Responder<()>>,
    #[remote(skip)]
    answered: Vec<u32>,
}

#[farcall::methods]
impl Oracle {
    #[rpc(to = server, from = anyone)]
    fn recite(&mut self, lines: u32) -> ReplyStream<Line> {
        let (sender, stream) = ReplyStream::pending();
        self.recitals.push((sender, 0..lines));
        stream
    }

    #[rpc(to = server, from = anyone, channel = "property")]
    fn ponder(&mut self, cx: &mut ServerCx<Self>, question: u32) -> Reply<u32> {
        let (gate, opened) = Reply::pending();
        self.gates.push(gate);
        cx.run_when(opened, move |world, _| {
            check(world, MAY_RUN.get(), || format!("question {question} was finished outside a poll"));
            world.get_mut(Self::ID).unwrap().answered.push(question);
            question
        })
    }
}

fn line(number: u32) -> Line {
    (number, "x".repeat(number as usize * 37 % 3_000))
}

/// Sends what the streams have room for. Call it in each frame.
pub(super) fn recite(server: &mut Server) {
    let Some(oracle) = server.get_mut(Oracle::ID) else { return };
    for (sender, lines) in &mut oracle.recitals {
        while lines.start < lines.end && sender.try_send(line(lines.start)).is_ok() {
            lines.start += 1;
        }
    }
    for (sender, _) in
        oracle.recitals.extract_if(.., |(sender, lines)| lines.start == lines.end || sender.is_cancelled())
    {
        sender.finish();
    }
}

pub(super) struct Recital {
    stream: ReplyStream<Line>,
    unread: Range<u32>,
    error: Option<CallError>,
}

impl Recital {
    fn read(&mut self, count: usize) {
        for item in iter::from_fn(|| self.stream.try_next()).take(count) {
            match item {
                Ok(item) => assert_eq!(Some(item), self.unread.next().map(line)),
                Err(error) => self.error = Some(error),
            }
        }
    }
}

pub(super) struct Question {
    number: u32,
    reply: Reply<u32>,
    is_cancelled: bool,
}

impl Play {
    pub(super) fn wait_or_cancel(&mut self, index: usize) {
        let number = self.tag(0).number;
        let (client, player) = (&mut self.rig.clients[index], &mut self.players[index]);
        match self.rng.u8(..10) {
            0 => {
                let lines = self.rng.u32(..400);
                player.recitals.push(Recital {
                    stream: client.at(Oracle::ID).recite(lines),
                    unread: 0..lines,
                    error: None,
                });
            }
            1 if !player.recitals.is_empty() => drop(player.recitals.remove(0)),
            2 | 3 => player.questions.push(Question {
                number,
                reply: client.at(Oracle::ID).ponder(number),
                is_cancelled: false,
            }),
            4 => {
                if let Some(question) = self.rng.choice(&mut player.questions) {
                    question.reply.cancel();
                    question.is_cancelled = true;
                }
            }
            5 => drop(self.rig.server.get_mut(Oracle::ID).unwrap().gates.pop()),
            _ => player.recitals.iter_mut().for_each(|recital| recital.read(number as usize % 100)),
        }
    }

    /// Checks that each stream is whole, that each question has ended as it should, and that nothing waits any more.
    pub(super) fn check_streams_and_cancellations(&mut self) {
        for _ in 0..300 {
            let recitals = || self.players.iter().flat_map(|player| &player.recitals);
            if recitals().all(|recital| recital.stream.has_ended()) {
                break;
            }
            self.players
                .iter_mut()
                .flat_map(|player| &mut player.recitals)
                .for_each(|recital| recital.read(usize::MAX));
            self.run(1_000);
        }
        let oracle = self.rig.server.get(Oracle::ID).unwrap();
        assert_eq!(oracle.recitals.len(), 0);
        for player in &self.players {
            for Recital { stream, unread, error } in &player.recitals {
                assert!(stream.has_ended());
                match error {
                    Some(error) => assert!(player.is_old && matches!(error.reason(), Reason::Mismatch(_)), "{error}"),
                    None => assert_eq!(unread.len(), 0),
                }
            }
            for Question { number, reply, is_cancelled } in &player.questions {
                let runs = oracle.answered.iter().filter(|&answered| answered == number).count();
                match reply.try_take().expect("every reply ends").map_err(|error| error.reason().clone()) {
                    Ok(answer) => assert_eq!((answer, runs), (*number, 1)),
                    Err(Reason::Cancelled) => assert!(is_cancelled),
                    Err(reason) => assert_eq!(reason, Reason::TimedOut),
                }
            }
        }
        // The last deadline may only just have passed, and its cancellation takes time to arrive.
        self.run(5_000);
        // Only a client of version 1 cannot say that it has given up.
        let of_the_old = self.players.iter().filter(|player| player.is_old).map(|player| player.questions.len());
        assert!(self.rig.server.usage().pending_replies <= 2 * of_the_old.sum::<usize>());
    }
}
