//! A call from one zone to another. The bus that carries it is not known here.

use serde::{Deserialize, Serialize};

use crate::{
    codec::{self, Value},
    rpc::{OutgoingCall, ZoneTarget},
    schema::{Aliased, Comparison, Method, MethodInfo, TypeInfo, pair, registry},
    types::{AnyId, Reason, Result, TypeIndex},
};

/// A call that describes its own method, so that a server of another build can run or refuse it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ZoneCall {
    /// The object that is called.
    pub target: AnyId,
    /// The name of the method's type, followed by that type's aliases.
    #[serde(rename = "of")]
    type_names: Vec<String>,
    method: MethodInfo,
    args: Value,
}

impl ZoneCall {
    pub(super) fn new(call: &OutgoingCall) -> Self {
        let (type_info, method_info) = registry().info(call.method);
        Self {
            target: call.target,
            type_names: type_info.names().map(Into::into).collect(),
            method: MethodInfo { doc: String::new(), ..method_info.clone() },
            args: Value(call.args.clone()),
        }
    }

    /// The method's name, as `Type.method`.
    pub fn name(&self) -> String {
        format!("{}.{}", self.type_names.first().map_or("", String::as_str), self.method.name)
    }

    /// Finds the method in this build, and returns it with the arguments fitted to it.
    pub(in crate::server) fn resolve(&self) -> Result<(&'static Method, Vec<u8>), Reason> {
        let ours = registry();
        let missing = || Reason::Mismatch(format!("the other server's build has no `{}`", self.name()));
        let is_named = |info: &TypeInfo| info.names().any(|name| self.type_names.iter().any(|theirs| theirs == name));
        let type_index = TypeIndex::new(ours.schema.types.iter().position(is_named).ok_or_else(missing)?);
        let infos = &ours.schema.types[type_index.get()].methods;
        let position = pair(std::slice::from_ref(&self.method), infos)[0].ok_or_else(missing)?;
        let method = &ours.methods_of(type_index)[position];
        let comparison = Comparison::new([&ours.schema; 2], ["on the caller", "on the other server"]);
        if let Some(why) = comparison.methods(&method.name, &self.method, &infos[position]) {
            return Err(Reason::Mismatch(why));
        }
        let mut args = Vec::new();
        codec::fit_arguments(&self.args.0, method.descriptor.args.len(), &mut args);
        Ok((method, args))
    }
}

/// A call on its way to other servers.
#[derive(Debug)]
pub struct OutgoingZoneCall {
    /// Where it goes.
    pub to: ZoneTarget,
    /// The number that its answer must carry, or 0 if it expects no answer.
    pub request: u64,
    /// The call.
    pub call: ZoneCall,
}
