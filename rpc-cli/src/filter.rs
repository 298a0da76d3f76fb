//! Which sightings `watch` and `replay` print.

use farcall::{AnyId, MethodInfo, Schema, TypeInfo};
use farcall_core::tools::{Seen, Sighting};

use crate::{
    failure::{Failure, Outcome},
    world::{TypedId, World},
};

#[derive(Clone, clap::Args)]
pub(crate) struct Filter {
    /// Only parts of this type
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', help_heading = "Filters (each may be repeated)")]
    types: Vec<String>,
    /// Only this object, named as for `call`
    #[arg(
        long = "object",
        value_name = "TARGET",
        value_delimiter = ',',
        help_heading = "Filters (each may be repeated)"
    )]
    pub(crate) targets: Vec<String>,
    /// Only calls of this method: METHOD, TYPE.METHOD or its event's name
    #[arg(
        long = "method",
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "Filters (each may be repeated)"
    )]
    methods: Vec<String>,
    /// Only values of this field: FIELD or TYPE.FIELD; with --method, both are printed
    #[arg(long = "field", value_name = "NAME", value_delimiter = ',', help_heading = "Filters (each may be repeated)")]
    fields: Vec<String>,
    /// What the targets that are types have stood for. An object that has gone can no longer be looked up.
    #[arg(skip)]
    found: Vec<(String, AnyId)>,
}

pub(crate) fn method_names(of: &TypeInfo, method: &MethodInfo) -> impl Iterator<Item = String> + use<> {
    [method.name.clone(), format!("{}.{}", of.name, method.name)].into_iter().chain(method.event.clone())
}

pub(crate) fn field_names(of: &TypeInfo, field: &str) -> [String; 2] {
    [field.into(), format!("{}.{field}", of.name)]
}

impl Filter {
    /// Fails on a name that none of the tables has, since it could only print nothing.
    pub(crate) fn check(&self, tables: &[Schema]) -> Outcome {
        let types = || tables.iter().flat_map(Schema::types);
        let check = |what, wanted: Vec<&str>, known: Vec<String>| {
            let unknown = wanted.into_iter().find(|name| !known.iter().any(|known| known == name));
            unknown.map_or(Ok(()), |name| Err(Failure::unknown(what, name, known.iter().map(String::as_str))))
        };
        let of_targets = self.targets.iter().map(|word| TypedId::parse(word).map_or(word.as_str(), |id| id.type_name));
        let wanted = self.types.iter().map(String::as_str).chain(of_targets.filter(|name| !name.is_empty()));
        check("type", wanted.collect(), types().map(|of| of.name.clone()).collect())?;
        let methods = types().flat_map(|of| of.methods.iter().flat_map(|method| method_names(of, method)));
        check("method", self.methods.iter().map(String::as_str).collect(), methods.collect())?;
        let fields = types().flat_map(|of| of.fields.iter().flat_map(|field| field_names(of, &field.name)));
        check("field", self.fields.iter().map(String::as_str).collect(), fields.collect())
    }

    /// Looks up the targets that are types, where they stand for no object in sight.
    pub(crate) fn aim(&mut self, world: &World<'_>) {
        for word in self.targets.iter().filter(|word| TypedId::parse(word).is_none()) {
            if !self.found.iter().any(|(found, id)| found == word && world.objects().contains_key(id)) {
                self.found.extend(world.find(word).ok().map(|(id, _)| (word.clone(), id)));
            }
        }
    }

    pub(crate) fn wants_object(&self, id: AnyId, mut parts: impl Iterator<Item = usize>, world: &World<'_>) -> bool {
        let is_target = self.targets.is_empty()
            || self.targets.iter().filter_map(|word| TypedId::parse(word)).any(|typed| typed.fits(id))
            || self.found.iter().any(|&(_, found)| found == id);
        is_target && (self.types.is_empty() || parts.any(|of| self.types.contains(&world.types()[of].name)))
    }

    /// Drops the fields that are not wanted, and says whether anything is left to print.
    pub(crate) fn narrow(&self, sighting: &mut Sighting, world: &World<'_>) -> bool {
        let (of, wants_all) = (&world.types()[sighting.of], self.methods.is_empty() && self.fields.is_empty());
        let is_appearance = matches!(sighting.what, Seen::Appeared(_));
        match &mut sighting.what {
            Seen::Called { method, .. } => {
                wants_all || method_names(of, &of.methods[*method]).any(|name| self.methods.contains(&name))
            }
            Seen::Appeared(fields) | Seen::Changed(fields) => {
                let is_wanted = |field: &str| field_names(of, field).iter().any(|name| self.fields.contains(name));
                fields.retain(|seen| seen.is_news && (wants_all || is_wanted(&of.fields[seen.field].name)));
                !fields.is_empty() || (wants_all && is_appearance)
            }
            _ => wants_all,
        }
    }
}
