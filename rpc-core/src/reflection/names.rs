//! A client's translation between its own indices and those of the server's table.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use super::{
    registry::{Method, registry},
    schema::{MethodInfo, Schema, TypeInfo},
};
use crate::vocabulary::text::clip;

/// How one of the server's types maps to one of ours.
struct TypeMap {
    local: usize,
    /// For each of the server's fields, ours.
    fields: Vec<Option<u8>>,
}

/// Something that the two builds cannot share.
#[derive(Clone)]
pub(crate) struct Unusable {
    pub(crate) name: String,
    pub(crate) why: String,
}

pub(crate) struct Names {
    /// By the server's index.
    pub(crate) types: Vec<Result<usize, Unusable>>,
    /// By our type's index: for each of the server's fields, ours.
    fields: Vec<Vec<Option<u8>>>,
    /// By the server's index.
    pub(crate) inbound: Vec<Result<&'static Method, Unusable>>,
    /// By our index: the server's, or why there is none.
    pub(crate) outbound: Vec<Result<usize, String>>,
}

impl Names {
    /// For a server of the same build.
    pub(crate) fn identical() -> Arc<Self> {
        static NAMES: LazyLock<Arc<Names>> = LazyLock::new(|| Arc::new(Names::new(&registry().schema)));
        NAMES.clone()
    }

    pub(crate) fn new(server: &Schema) -> Self {
        let ours = registry();
        let by_name: HashMap<&str, usize> = ours.schema.types.iter().map(|of| of.name.as_str()).zip(0..).collect();
        let missing = |method: &Method| Err(format!("the server's build has no `{}`", method.name));
        let mut names = Self {
            types: vec![],
            fields: vec![vec![]; ours.types.len()],
            inbound: vec![],
            outbound: ours.methods.iter().map(missing).collect(),
        };
        for theirs in &server.types {
            let local = by_name.get(theirs.name.as_str()).copied();
            let map = match local {
                Some(local) => map_type(theirs, local),
                None => Err(format!("the client's build has no type `{}`", clip(&theirs.name))),
            };
            for method in &theirs.methods {
                names.add_method(theirs, method, local, map.as_ref().err());
            }
            let map = map.map(|TypeMap { local, fields }| {
                names.fields[local] = fields;
                local
            });
            names.types.push(map.map_err(|why| Unusable { name: clip(&theirs.name), why }));
        }
        names
    }

    #[inline]
    pub(crate) fn local_field(&self, of: usize, field: usize) -> Option<usize> {
        self.fields[of].get(field).copied().flatten().map(usize::from)
    }

    fn add_method(&mut self, of: &TypeInfo, theirs: &MethodInfo, local: Option<usize>, type_trouble: Option<&String>) {
        let ours = registry();
        let name = format!("{}.{}", clip(&of.name), clip(&theirs.name));
        let found = local.and_then(|local| {
            let infos = &ours.schema.types[local].methods;
            let at = infos.binary_search_by(|info| info.name.cmp(&theirs.name)).ok()?;
            Some((&ours.methods[ours.methods.partition_point(|method| method.of < local) + at], &infos[at]))
        });
        let Some((method, info)) = found else {
            let why = format!("the client's build has no `{name}`");
            return self.inbound.push(Err(Unusable { name, why }));
        };
        let trouble = type_trouble.cloned().or_else(|| method_mismatch(&name, theirs, info));
        self.outbound[method.index] = trouble.clone().map_or(Ok(self.inbound.len()), Err);
        self.inbound.push(trouble.map_or(Ok(method), |why| Err(Unusable { name, why })));
    }
}

fn map_type(theirs: &TypeInfo, local: usize) -> Result<TypeMap, String> {
    let ours = &registry().schema.types[local];
    if theirs.singleton != ours.singleton {
        return Err(format!("`{}` is a singleton in only one of the two builds", ours.name));
    }
    let fields = theirs.fields.iter().map(|field| {
        let Some((index, own)) = (0..).zip(&ours.fields).find(|(_, own)| own.name == field.name) else {
            return Ok(None);
        };
        if (&own.type_name, own.holders, own.latest) == (&field.type_name, field.holders, field.latest) {
            return Ok(Some(index));
        }
        Err(clip(format_args!(
            "`{}.{}` differs in its type or attributes: `{}` on the server, `{}` on the client",
            ours.name, own.name, field.type_name, own.type_name
        )))
    });
    Ok(TypeMap { local, fields: fields.collect::<Result<_, _>>()? })
}

fn method_mismatch(name: &str, server: &MethodInfo, client: &MethodInfo) -> Option<String> {
    if server.to != client.to {
        return Some(format!("`{name}` has another `to =` on the server than on the client"));
    }
    (server.args != client.args || server.returns != client.returns)
        .then(|| clip(format_args!("`{name}` is `{server}` on the server and `{client}` on the client")))
}
