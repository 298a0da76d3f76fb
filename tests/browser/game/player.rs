//! A client that follows the tests' commands. `../page/typescript_player.ts` follows the same ones.

use std::collections::BTreeMap;

use farcall::{Call, CallError, ClientOptions, ConnectionState, Inbox, ReplyStream, Value, prelude::*};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::rules::{Announced, Board, Pawn};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", tag = "do")]
enum Command {
    Join { invite: String, name: String, code: Option<String> },
    Call { method: String, args: Vec<Json> },
    Count { to: u32 },
    Walk { way: f32 },
    Look,
    Leave,
}

enum Work {
    Done(Json),
    Call(Reply<Value>),
    Count(ReplyStream<u32>, Vec<u32>),
}

struct Session {
    client: Client,
    announcements: Inbox<Announced>,
    changes: Inbox<Lifecycle<Board>>,
    peer_events: Inbox<PeerEvent>,
}

#[derive(Default)]
pub struct Player {
    session: Option<Session>,
    work: Option<Work>,
}

impl Player {
    pub fn start(&mut self, command: &str) {
        let work = self.try_start(command);
        self.work = Some(work.unwrap_or_else(|error| Work::Done(json!({ "failure": error.to_string() }))));
    }

    /// Runs one frame, and returns the result of the command if that has ended.
    pub fn frame(&mut self) -> Option<String> {
        if let Some(Session { client, .. }) = &mut self.session {
            client.poll();
            client.flush();
        }
        let result = match self.work.as_mut()? {
            Work::Done(result) => result.take(),
            Work::Call(reply) => outcome(reply.try_take()?.map(|value| value.decode().unwrap())),
            Work::Count(stream, numbers) => {
                numbers.extend(std::iter::from_fn(|| stream.try_next()).map(Result::unwrap));
                stream.has_ended().then(|| json!({ "value": numbers }))?
            }
        };
        self.work = None;
        Some(result.to_string())
    }

    fn try_start(&mut self, command: &str) -> Result<Work, Box<dyn std::error::Error>> {
        let command = serde_json::from_str(command)?;
        if let Command::Join { invite, name, code } = &command {
            let options = ClientOptions::new().name(name).player_key(name);
            let mut client = match code {
                Some(code) => options.connect_by_code(invite, code)?,
                None => options.connect(invite)?,
            };
            let (announcements, changes, peer_events) = (client.inbox(), client.inbox(), client.inbox());
            self.session = Some(Session { client, announcements, changes, peer_events });
        }
        let session = self.session.as_mut().ok_or("join first")?;
        let client = &mut session.client;
        Ok(match command {
            Command::Join { .. } => Work::Done(json!({})),
            Command::Call { method, args } => Work::Call(client.send(Call::new(Board::ID, method, args)?)?),
            Command::Count { to } => Work::Count(client.at(Board::ID).count(to), Vec::new()),
            Command::Walk { way } => {
                let pawn = client.mine::<Pawn>().ok_or("there is no pawn")?;
                client.at(pawn).walk(way);
                Work::Done(json!({ "at_once": client.get(pawn).map(|pawn| pawn.position) }))
            }
            Command::Look => Work::Done(session.look()),
            Command::Leave => {
                client.disconnect();
                Work::Done(json!({}))
            }
        })
    }
}

impl Session {
    /// Returns what the client holds, and what has happened since the last look.
    fn look(&self) -> Json {
        let client = &self.client;
        let (status, message) = match client.connection() {
            ConnectionState::Closed(reason) => ("closed".into(), reason.to_string()),
            state => (format!("{state:?}").to_lowercase(), String::new()),
        };
        let events = self.announcements.drain().map(|heard| json!([heard.event.text, heard.event.points]));
        let changed = self.changes.drain().filter_map(|heard| match heard.event {
            Lifecycle::Changed { fields, .. } => Some(fields.names().collect::<Vec<_>>()),
            _ => None,
        });
        let pawn = |(id, pawn): (Id<Pawn>, &Pawn)| {
            let drawn = client.interpolated(id, |pawn| &pawn.position);
            (pawn.name.clone(), json!({ "position": pawn.position, "drawn": drawn }))
        };
        json!({
            "status": status,
            "message": message,
            "server": client.server_name(),
            "relayed": client.stats().is_relayed,
            "ping": client.stats().round_trip.as_millis(),
            "interruptions": self.peer_events.drain().filter(|heard| heard.event == PeerEvent::Interrupted).count(),
            "board": client.get(Board::ID),
            "events": events.collect::<Vec<_>>(),
            "changed": changed.collect::<Vec<_>>(),
            "pawns": client.iter::<Pawn>().map(pawn).collect::<BTreeMap<_, _>>(),
        })
    }
}

fn outcome(result: Result<Json, CallError>) -> Json {
    match result {
        Ok(value) => json!({ "value": value }),
        Err(error) => json!({ "error": error.reason() }),
    }
}
