//! Calls to and from other servers. What carries them is not known here.

use serde::{Deserialize, Serialize};

use crate::{
    reflection::{
        compare::{Aliased, Comparison, pair},
        registry::{Method, registry},
        schema::MethodInfo,
    },
    state::{
        jobs::{Abroad, Awaited, Job, Outgoing},
        meter::Direction,
        pending::Asked,
        reply::{Reply, Slot},
    },
    surface::{
        calling::check_size,
        world::{ServerSide, World},
    },
    vocabulary::{
        codec::{self, Value},
        id::{AnyId, PeerId},
        limits::Limit,
        reason::Reason,
    },
};

/// A call that says what it is, so that a server of another build can run or refuse it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForeignCall {
    /// The object.
    pub target: AnyId,
    /// The name of its type, then that type's aliases.
    of: Vec<String>,
    method: MethodInfo,
    args: Value,
}

impl ForeignCall {
    /// `Type.method`.
    pub fn name(&self) -> String {
        format!("{}.{}", self.of.first().map_or("", String::as_str), self.method.name)
    }
}

/// A call on its way to another server.
#[derive(Debug)]
pub struct Export {
    /// Where it goes.
    pub to: Abroad,
    /// What its answer must name, or 0 if it awaits none.
    pub request: u64,
    /// The call.
    pub call: ForeignCall,
}

impl World<ServerSide> {
    pub(super) fn export(&mut self, call: &mut Outgoing, to: Abroad) -> Result<(), Reason> {
        if self.side.journal.is_none() {
            return Err(Reason::NoServer("this server is not a zone".into()));
        }
        if call.reply.is_some() && self.hub.requests.count_to(PeerId::SERVER) >= self.hub.limits.pending_replies {
            return Err(Reason::OverLimit(Limit::PendingReplies));
        }
        let asked = call.reply.take().map(|Awaited { slot, deadline }| Asked { slot, peer: PeerId::SERVER, deadline });
        let request = asked.map_or(0, |asked| self.hub.requests.open(asked));
        let (of, info) = registry().info(call.method);
        self.side.meter.count(call.method, Direction::Out, 1, call.args.len());
        let call = ForeignCall {
            target: call.target,
            of: of.names().map(Into::into).collect(),
            method: MethodInfo { doc: String::new(), ..info.clone() },
            args: Value(call.args.clone()),
        };
        self.side.exports.push(Export { to, request, call });
        Ok(())
    }

    /// Queues another server's call for the next `poll`, as one of this server's own.
    /// With `peer`, it reaches no other client, and [`AnyId::THEIRS`] is that one's first object of the type.
    pub(super) fn import(
        &mut self,
        call: &ForeignCall,
        peer: Option<PeerId>,
        is_awaited: bool,
    ) -> Result<Option<Reply<Value>>, Reason> {
        let method = find_method(call)?;
        let mut args = Vec::new();
        codec::fit_arguments(&call.args.0, method.descriptor.args.len(), &mut args);
        check_size(method, &args, self.hub.limits.message_bytes)?;
        let target = match peer.and_then(|peer| self.side.peers.slot_of(peer)).filter(|_| call.target == AnyId::THEIRS)
        {
            Some(slot) => {
                let owned = self.side.interest.owned_by(slot).map(|object| self.store.objects[object].id);
                owned.filter(|&id| self.store.find(id, method.of).is_some()).min().ok_or(Reason::NoTarget)?
            }
            None => call.target,
        };
        let slot = is_awaited.then(|| Slot::new(&method.name, Some(target), self.hub.finite_rules));
        let deadline = self.hub.platform.now().saturating_add(self.hub.limits.reply_timeout);
        let reply = slot.clone().map(|slot| Awaited { slot, deadline });
        self.side.meter.count(method, Direction::In, 1, args.len());
        self.hub.jobs.push(Job::Call(Outgoing { method, target, to: peer, abroad: None, args, reply }));
        Ok(slot.map(Reply::untyped))
    }
}

fn find_method(call: &ForeignCall) -> Result<&'static Method, Reason> {
    let ours = registry();
    let lacking = || Reason::Mismatch(format!("the other server's build has no `{}`", call.name()));
    let mut types = ours.schema.types.iter();
    let of =
        types.position(|of| of.names().any(|name| call.of.iter().any(|theirs| theirs == name))).ok_or_else(lacking)?;
    let infos = &ours.schema.types[of].methods;
    let at = pair(std::slice::from_ref(&call.method), infos)[0].ok_or_else(lacking)?;
    let method = &ours.methods[ours.methods.partition_point(|method| method.of < of) + at];
    let comparison = Comparison::new([&ours.schema; 2], ["on the caller", "on the other server"]);
    comparison.methods(&method.name, &call.method, &infos[at]).map_or(Ok(method), |why| Err(Reason::Mismatch(why)))
}
