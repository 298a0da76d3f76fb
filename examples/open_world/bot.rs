//! A walking player, and the check of its view.

use farcall::{ConnectionState, prelude::*};

use crate::world::{Body, HYSTERESIS, Lap, RADIUS};

/// Rounding may put an object that is exactly on an edge on either side of it.
const ROUNDING: f32 = 0.001;

pub(crate) struct Bot {
    pub(crate) client: Client,
    lap: Lap,
    last_sent: Option<Body>,
}

impl Bot {
    pub(crate) fn join(number: u64, invite: &str) -> farcall::Result<Self> {
        Ok(Self { client: farcall::connect(invite)?, lap: Lap::of_bot(number), last_sent: None })
    }

    pub(crate) fn is_walking(&self) -> bool {
        self.last_sent.is_some()
    }

    /// Runs one frame. If `seconds` is given, the bot also sends its position at that time to the server.
    pub(crate) fn frame(&mut self, seconds: Option<f32>) {
        self.client.poll();
        if let Some(seconds) = seconds
            && let Some(id) = self.client.mine::<Body>()
        {
            let body = self.lap.at(seconds);
            self.client.at(id).walk(body.position, body.rotation);
            self.last_sent = Some(body);
        }
        self.client.flush();
    }

    /// Checks which objects the bot holds. The expected set comes from positions alone, never from the server's own
    /// visibility rules.
    pub(crate) fn check(&self, server: &Server) -> Result<(), String> {
        let state = self.client.connection();
        if !matches!(state, ConnectionState::Connected) {
            return Err(format!("it is {state:?}"));
        }
        let me = self.client.mine::<Body>().and_then(|id| server.get(id)).ok_or("it has no body")?;
        if Some(*me) != self.last_sent {
            return Err(format!("it last sent {:?}, but the server has {me:?}", self.last_sent));
        }
        let distance = |body: &Body| {
            let [x, z] = [0, 2].map(|axis| body.position[axis] - me.position[axis]);
            (x * x + z * z).sqrt()
        };
        for (id, copy) in self.client.iter::<Body>() {
            if server.get(id) != Some(copy) || server.owner(id) != self.client.owner(id) {
                return Err(format!("it holds {id:?} as {copy:?}, but the server has {:?}", server.get(id)));
            }
            if distance(copy) > RADIUS + HYSTERESIS + ROUNDING {
                return Err(format!("it holds {id:?}, which is {} away", distance(copy)));
            }
        }
        let mut near = server.iter::<Body>().filter(|(_, body)| distance(body) < RADIUS - ROUNDING);
        match near.find(|&(id, _)| self.client.get(id).is_none()) {
            Some((id, body)) => Err(format!("it lacks {id:?}, which is {} away", distance(body))),
            None => Ok(()),
        }
    }
}
