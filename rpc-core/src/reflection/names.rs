//! A client's translation between its own indices and those of the server's table.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::{
    compare::{Comparison, pair},
    registry::{Method, registry},
    schema::{Schema, TypeInfo},
};
use crate::vocabulary::text::clip;

/// Something that the two builds cannot share.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unusable {
    pub(crate) name: String,
    pub(crate) why: String,
}

/// One of our methods, as the server knows it.
#[derive(Clone, Copy)]
pub(crate) struct Theirs {
    pub(crate) index: usize,
    /// How many arguments it has there, if that is not as many as here.
    pub(crate) other_arity: Option<u8>,
}

#[derive(Clone)]
pub(crate) struct Names {
    /// By the server's index.
    pub(crate) types: Vec<Result<usize, Unusable>>,
    /// By our type's index: for each of the server's fields, ours.
    fields: Vec<Vec<Option<usize>>>,
    /// By the server's index.
    pub(crate) inbound: Vec<Result<&'static Method, Unusable>>,
    /// By our index.
    outbound: Vec<Result<Theirs, String>>,
    is_identical: bool,
    /// What both builds have, but in forms that do not fit.
    pub(crate) clashes: Vec<Unusable>,
}

impl Names {
    /// For a server of the same build.
    pub(crate) fn identical() -> Arc<Self> {
        static NAMES: LazyLock<Arc<Names>> =
            LazyLock::new(|| Arc::new(Names { is_identical: true, ..Names::new(&registry().schema) }));
        NAMES.clone()
    }

    pub(crate) fn new(server: &Schema) -> Self {
        let ours = registry();
        let missing = |method: &Method| Err(format!("the server's build has no `{}`", method.name));
        let mut names = Self {
            types: vec![],
            fields: vec![vec![]; ours.types.len()],
            inbound: vec![],
            outbound: ours.methods.iter().map(missing).collect(),
            is_identical: false,
            clashes: vec![],
        };
        let comparison = Comparison::new([server, &ours.schema], ["on the server", "on the client"]);
        for (theirs, local) in server.types.iter().zip(pair(&server.types, &ours.schema.types)) {
            match local {
                Some(local) => names.add_shared_type(theirs, local, &comparison),
                None => {
                    names.types.push(Err(lacking(clip(&theirs.name))));
                    let full_names = theirs.methods.iter().map(|method| method_name(theirs, &method.name));
                    names.inbound.extend(full_names.map(|name| Err(lacking(name))));
                }
            }
        }
        names
    }

    /// Fails with the reason that the server cannot take it.
    #[inline]
    pub(crate) fn theirs(&self, method: &Method) -> Result<Theirs, &str> {
        if self.is_identical {
            return Ok(Theirs { index: method.index, other_arity: None });
        }
        self.outbound[method.index].as_ref().copied().map_err(String::as_str)
    }

    #[inline]
    pub(crate) fn local_field(&self, of: usize, field: usize) -> Option<usize> {
        self.fields[of].get(field).copied().flatten()
    }

    fn add_shared_type(&mut self, theirs: &TypeInfo, local: usize, comparison: &Comparison<'_>) {
        let (own, methods) = (&registry().schema.types[local], &registry().methods);
        let type_clash = comparison.types(theirs, own).map(|why| Unusable { name: own.name.clone(), why });
        self.clashes.extend(type_clash.clone());
        self.types.push(type_clash.clone().map_or(Ok(local), Err));
        self.fields[local] = pair(&theirs.fields, &own.fields);

        let first = methods.partition_point(|method| method.of < local);
        for (info, paired) in theirs.methods.iter().zip(pair(&theirs.methods, &own.methods)) {
            let Some(at) = paired else {
                self.inbound.push(Err(lacking(method_name(theirs, &info.name))));
                continue;
            };
            let (method, own_info) = (&methods[first + at], &own.methods[at]);
            let clash = comparison.methods(&method.name, info, own_info);
            let clash = clash.map(|why| Unusable { name: method.name.clone(), why });
            self.clashes.extend(clash.clone());
            let clash = clash.or_else(|| Some(Unusable { name: method.name.clone(), ..type_clash.clone()? }));
            let other_arity = (info.args.len() != own_info.args.len()).then_some(info.args.len() as u8);
            self.outbound[method.index] = match &clash {
                Some(clash) => Err(clash.why.clone()),
                None => Ok(Theirs { index: self.inbound.len(), other_arity }),
            };
            self.inbound.push(clash.map_or(Ok(method), Err));
        }
    }
}

fn method_name(of: &TypeInfo, method: &str) -> String {
    format!("{}.{}", clip(&of.name), clip(method))
}

fn lacking(name: String) -> Unusable {
    Unusable { why: format!("the client's build has no `{name}`"), name }
}
