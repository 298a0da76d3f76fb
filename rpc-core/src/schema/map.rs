//! A client's translation between its own schema and the server's. Frames always use the server's numbers.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::{
    compat::{Comparison, pair},
    forms::ValueForms,
    info::{Schema, TypeInfo},
    registry::{Method, registry},
};
use crate::types::{Callers, Delivery, MethodIndex, Pace, Result, Table, TypeIndex, truncate};

/// A type or a method that the two builds cannot share, and why. It travels in a notice.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Incompatibility {
    pub(crate) name: String,
    pub(crate) why: String,
}

/// One of the client's methods, as the server knows it.
#[derive(Clone, Copy)]
pub(crate) struct RemoteMethod {
    /// The method's number on the wire.
    pub(crate) number: usize,
    /// How many arguments the method has on the server, if that differs from the client.
    pub(crate) other_arity: Option<u8>,
}

/// One of the client's methods whose calls go onto the main log exactly as they are encoded.
#[derive(Clone, Copy)]
pub(crate) struct DirectMethod {
    /// The method's number on the wire.
    pub(crate) number: u32,
    pub(crate) type_index: TypeIndex,
}

/// What the server says about a method that is marked `predict` in its build.
#[derive(Clone, Copy)]
pub(crate) struct RemotePrediction {
    pub(crate) pace: Option<Pace>,
    /// Whether the client's build has the same `predict` and `pace`. Only then does the client run the body.
    pub(crate) is_agreed: bool,
}

pub(crate) struct SchemaMap {
    /// Our type for each of the server's.
    types: Vec<Result<TypeIndex, Incompatibility>>,
    /// For each of our types, our field for each of the server's.
    fields: Table<TypeIndex, Vec<Option<usize>>>,
    /// Our method for each of the server's.
    inbound: Vec<Result<&'static Method, Incompatibility>>,
    /// The server's method for each of ours, or why there is none.
    outbound: Table<MethodIndex, Result<RemoteMethod, String>>,
    direct: Table<MethodIndex, Option<DirectMethod>>,
    /// How the server predicts each of our methods, if it does.
    predictions: Table<MethodIndex, Option<RemotePrediction>>,
    /// The server's number for each of our types that it has.
    type_numbers: Table<TypeIndex, usize>,
    /// The `precision` of each field of each of the server's types.
    precisions: Vec<Vec<Option<f64>>>,
    forms: ValueForms,
    is_identical: bool,
    incompatibilities: Vec<Incompatibility>,
}

impl SchemaMap {
    /// The map for a server of the same build.
    pub(crate) fn identical() -> Arc<Self> {
        static MAP: LazyLock<Arc<SchemaMap>> =
            LazyLock::new(|| Arc::new(SchemaMap { is_identical: true, ..SchemaMap::new(&registry().schema) }));
        MAP.clone()
    }

    pub(crate) fn new(server: &Schema) -> Self {
        let ours = registry();
        let missing_on_server = |method: &Method| Err(format!("the server's build has no `{}`", method.name));
        let mut map = Self {
            types: vec![],
            fields: ours.types.iter().map(|_| vec![]).collect(),
            inbound: vec![],
            outbound: ours.methods.iter().map(missing_on_server).collect(),
            direct: Table::default(),
            predictions: ours.methods.iter().map(|_| None).collect(),
            type_numbers: ours.types.iter().map(|_| usize::MAX).collect(),
            precisions: server
                .types
                .iter()
                .map(|info| info.fields.iter().map(|field| field.precision).collect())
                .collect(),
            forms: ValueForms::new(server),
            is_identical: false,
            incompatibilities: vec![],
        };
        let comparison = Comparison::new([server, &ours.schema], ["on the server", "on the client"]);
        for (theirs, local) in server.types.iter().zip(pair(&server.types, &ours.schema.types)) {
            match local {
                Some(local) => map.add_shared_type(theirs, TypeIndex::new(local), &comparison),
                None => {
                    map.types.push(Err(missing_on_client(truncate(&theirs.name))));
                    let full_names = theirs.methods.iter().map(|method| method_name(theirs, &method.name));
                    map.inbound.extend(full_names.map(|name| Err(missing_on_client(name))));
                }
            }
        }
        map.direct = ours.methods.iter().map(|method| map.find_direct(method)).collect();
        map
    }

    fn find_direct(&self, method: &Method) -> Option<DirectMethod> {
        let RemoteMethod { number, other_arity } = self.remote_method(method).ok()?;
        let descriptor = method.descriptor;
        let is_on_log = descriptor.delivery == Delivery::Reliable && method.lane == 0;
        let is_predicted = descriptor.predict || self.remote_prediction(method).is_some();
        let is_translated = other_arity.is_some() || !self.forms.args(number).is_plain();
        (is_on_log && descriptor.from != Callers::Server && !descriptor.streams && !is_predicted && !is_translated)
            .then_some(DirectMethod { number: u32::try_from(number).ok()?, type_index: method.type_index })
    }

    #[inline]
    pub(crate) fn direct_method(&self, method: MethodIndex) -> Option<DirectMethod> {
        self.direct[method]
    }

    /// The server's view of one of our methods, or the reason why the server cannot run it.
    #[inline]
    pub(crate) fn remote_method(&self, method: &Method) -> Result<RemoteMethod, &str> {
        if self.is_identical {
            return Ok(RemoteMethod { number: method.index.get(), other_arity: None });
        }
        self.outbound[method.index].as_ref().copied().map_err(String::as_str)
    }

    /// Returns `None` unless the server's build marks the method `predict`.
    #[inline]
    pub(crate) fn remote_prediction(&self, method: &Method) -> Option<RemotePrediction> {
        self.predictions[method.index]
    }

    /// The pace at which the server takes a method's steps. If it has none for the method, this is our own.
    #[inline]
    pub(crate) fn pace(&self, method: &Method) -> Option<Pace> {
        let own = || method.descriptor.predict.then(|| method.pace()).flatten();
        self.remote_prediction(method).and_then(|remote| remote.pace).or_else(own)
    }

    /// Our method for a number on the wire. It is `None` if the server's own schema has no such number.
    #[inline]
    pub(crate) fn local_method(&self, number: usize) -> Option<Result<&'static Method, &Incompatibility>> {
        Some(self.inbound.get(number)?.as_ref().copied())
    }

    /// Our type for a number on the wire. It is `None` if the server's own schema has no such number.
    pub(crate) fn local_type(&self, number: usize) -> Option<Result<TypeIndex, &Incompatibility>> {
        Some(self.types.get(number)?.as_ref().copied())
    }

    /// Our field for a number on the wire, if our build has that field.
    #[inline]
    pub(crate) fn local_field(&self, type_index: TypeIndex, number: usize) -> Option<usize> {
        self.fields[type_index].get(number).copied().flatten()
    }

    /// The server's number for one of our types.
    #[inline]
    pub(crate) fn type_number(&self, type_index: TypeIndex) -> usize {
        self.type_numbers[type_index]
    }

    /// The `precision` that a field has on the server, by the server's numbers.
    #[inline]
    pub(crate) fn precision(&self, type_number: usize, field_number: usize) -> Option<f64> {
        *self.precisions.get(type_number)?.get(field_number)?
    }

    /// The compact forms that follow from the server's shapes.
    #[inline]
    pub(crate) fn forms(&self) -> &ValueForms {
        &self.forms
    }

    /// The types and methods that both builds have, but in forms that do not fit together.
    pub(crate) fn incompatibilities(&self) -> &[Incompatibility] {
        &self.incompatibilities
    }

    fn add_shared_type(&mut self, theirs: &TypeInfo, local: TypeIndex, comparison: &Comparison<'_>) {
        let ours = &registry().schema.types[local.get()];
        let type_problem = comparison.types(theirs, ours).map(|why| Incompatibility { name: ours.name.clone(), why });
        self.incompatibilities.extend(type_problem.clone());
        self.type_numbers[local] = self.types.len();
        self.types.push(type_problem.clone().map_or(Ok(local), Err));
        self.fields[local] = pair(&theirs.fields, &ours.fields);

        for (their_info, paired) in theirs.methods.iter().zip(pair(&theirs.methods, &ours.methods)) {
            let Some(position) = paired else {
                self.inbound.push(Err(missing_on_client(method_name(theirs, &their_info.name))));
                continue;
            };
            let method = &registry().methods_of(local)[position];
            let our_info = &ours.methods[position];
            let problem = comparison.methods(&method.name, their_info, our_info);
            let problem = problem.map(|why| Incompatibility { name: method.name.clone(), why });
            self.incompatibilities.extend(problem.clone());
            let problem =
                problem.or_else(|| Some(Incompatibility { name: method.name.clone(), ..type_problem.clone()? }));
            let other_arity = (their_info.args.len() != our_info.args.len()).then_some(their_info.args.len() as u8);
            self.outbound[method.index] = match &problem {
                Some(problem) => Err(problem.why.clone()),
                None => Ok(RemoteMethod { number: self.inbound.len(), other_arity }),
            };
            self.predictions[method.index] = (their_info.predict && problem.is_none()).then(|| RemotePrediction {
                pace: their_info.pace.and_then(Pace::new),
                is_agreed: our_info.predict && our_info.pace == their_info.pace,
            });
            self.inbound.push(problem.map_or(Ok(method), Err));
        }
    }
}

fn method_name(type_info: &TypeInfo, method: &str) -> String {
    format!("{}.{}", truncate(&type_info.name), truncate(method))
}

fn missing_on_client(name: String) -> Incompatibility {
    Incompatibility { why: format!("the client's build has no `{name}`"), name }
}
