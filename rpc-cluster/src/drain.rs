//! Draining: handing every player off to one other zone.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use farcall::{PeerId, Reply, Responder};

use crate::{
    World,
    bus_message::HandOffError,
    hand_offs::HandOffs,
    in_zone::InZone,
    shared::{DrainRequest, zone_shared},
};

type DrainResult = Result<(), HandOffError>;

/// The most players that ask for a seat at once, so that the other zone's game goes on while it lets them in.
const MAX_AT_ONCE: usize = 256;

#[derive(Default)]
pub(crate) struct Drainer(Option<Drain>);

struct Drain {
    to: String,
    responders: Vec<Responder<DrainResult>>,
    asking: HashMap<PeerId, Reply<DrainResult>>,
    /// The players who could not go. They are not tried again.
    refused: HashSet<PeerId>,
    first_error: Option<HandOffError>,
}

impl Drainer {
    pub(crate) fn is_draining(&self) -> bool {
        self.0.is_some()
    }

    /// Starts the drains that were requested, starts further hand-offs, and ends a drain that has nobody left to move.
    pub(crate) fn advance(&mut self, world: &mut World, hand_offs: &HandOffs) {
        for request in mem::take(&mut zone_shared(world).drain_requests) {
            self.start(request);
        }
        let Some(drain) = &mut self.0 else { return };
        drain.collect_answers();
        let players = zone_shared(world).players.keys().filter(|peer| !drain.refused.contains(peer));
        let remaining: Vec<PeerId> = players.copied().collect();
        for &peer in &remaining {
            if drain.asking.len() < MAX_AT_ONCE && !hand_offs.is_leaving(peer) && !drain.asking.contains_key(&peer) {
                drain.asking.insert(peer, world.hand_off(peer, &drain.to));
            }
        }
        if let Some(Drain { to, responders, refused, first_error, .. }) = self.0.take_if(|_| remaining.is_empty()) {
            match &first_error {
                Some(why) => tracing::warn!(?to, "{} players could not be moved: {why}", refused.len()),
                None => tracing::info!(?to, "all players have been moved"),
            }
            for responder in responders {
                responder.send(first_error.clone().map_or(Ok(()), Err));
            }
        }
    }

    fn start(&mut self, DrainRequest { to, responder }: DrainRequest) {
        match &mut self.0 {
            Some(drain) if drain.to == to => drain.responders.push(responder),
            Some(_) => responder.send(Err(HandOffError::Already)),
            None => {
                let responders = vec![responder];
                self.0 =
                    Some(Drain { to, responders, asking: HashMap::new(), refused: HashSet::new(), first_error: None });
            }
        }
    }
}

impl Drain {
    fn collect_answers(&mut self) {
        self.asking.retain(|&peer, reply| match reply.try_take() {
            None => true,
            Some(Ok(Err(why))) if why != HandOffError::NoPlayer => {
                self.first_error.get_or_insert(why);
                self.refused.insert(peer);
                false
            }
            Some(_) => false,
        });
    }
}
