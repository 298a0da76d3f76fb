//! Chooses which events `watch` and `replay` print.

use farcall::{AnyId, MethodInfo, Schema, TypeInfo};
use farcall_core::internal::inspect::{Observed, ObservedEvent};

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
    /// Each object that a target given as a type name has stood for. They are kept because an object that has gone can
    /// no longer be looked up.
    #[arg(skip)]
    found: Vec<(String, AnyId)>,
}

pub(crate) fn method_names(type_info: &TypeInfo, method: &MethodInfo) -> impl Iterator<Item = String> + use<> {
    [method.name.clone(), format!("{}.{}", type_info.name, method.name)].into_iter().chain(method.event.clone())
}

pub(crate) fn field_names(type_info: &TypeInfo, field: &str) -> [String; 2] {
    [field.into(), format!("{}.{field}", type_info.name)]
}

impl Filter {
    /// Fails on a name that none of the schemas has, because a filter with that name could never match.
    pub(crate) fn check(&self, schemas: &[Schema]) -> Outcome {
        let types = || schemas.iter().flat_map(Schema::types);
        let check = |what, wanted: Vec<&str>, known: Vec<String>| {
            let unknown = wanted.into_iter().find(|name| !known.iter().any(|known| known == name));
            unknown.map_or(Ok(()), |name| Err(Failure::unknown(what, name, known.iter().map(String::as_str))))
        };
        // A whole id needs no type, and one from a game's log has the type's Rust name.
        let target_types = self.targets.iter().filter_map(|word| match TypedId::parse(word) {
            Some(id) => (!id.is_whole()).then_some(id.type_name),
            None => Some(word.as_str()),
        });
        let wanted = self.types.iter().map(String::as_str).chain(target_types.filter(|name| !name.is_empty()));
        check("type", wanted.collect(), types().map(|type_info| type_info.name.clone()).collect())?;
        let methods =
            types().flat_map(|type_info| type_info.methods.iter().flat_map(|method| method_names(type_info, method)));
        check("method", self.methods.iter().map(String::as_str).collect(), methods.collect())?;
        let fields =
            types().flat_map(|type_info| type_info.fields.iter().flat_map(|field| field_names(type_info, &field.name)));
        check("field", self.fields.iter().map(String::as_str).collect(), fields.collect())
    }

    /// Finds an object for each target that is a type name, unless the target already stands for an object in sight.
    pub(crate) fn resolve_targets(&mut self, world: &World<'_>) {
        for word in self.targets.iter().filter(|word| TypedId::parse(word).is_none()) {
            let is_resolved = self.found.iter().any(|(found, id)| found == word && world.objects().contains_key(id));
            if !is_resolved && let Ok((id, _)) = world.find(word) {
                self.found.push((word.clone(), id));
            }
        }
    }

    pub(crate) fn wants_object(&self, id: AnyId, mut parts: impl Iterator<Item = usize>, world: &World<'_>) -> bool {
        let is_target = self.targets.is_empty()
            || self.targets.iter().filter_map(|word| TypedId::parse(word)).any(|typed| typed.fits(id))
            || self.found.iter().any(|&(_, found)| found == id);
        is_target
            && (self.types.is_empty() || parts.any(|type_index| self.types.contains(&world.types()[type_index].name)))
    }

    /// Removes the unwanted fields from the event, and returns whether anything is left to print.
    pub(crate) fn narrow(&self, observed: &mut ObservedEvent, world: &World<'_>) -> bool {
        let type_info = &world.types()[observed.type_index];
        let wants_all = self.methods.is_empty() && self.fields.is_empty();
        let is_appearance = matches!(observed.what, Observed::Appeared(_));
        match &mut observed.what {
            Observed::Called { method, .. } => {
                wants_all
                    || method_names(type_info, &type_info.methods[*method]).any(|name| self.methods.contains(&name))
            }
            Observed::Appeared(fields) | Observed::Changed(fields) => {
                let is_wanted =
                    |field: &str| field_names(type_info, field).iter().any(|name| self.fields.contains(name));
                fields.retain(|entry| entry.is_new && (wants_all || is_wanted(&type_info.fields[entry.field].name)));
                !fields.is_empty() || (wants_all && is_appearance)
            }
            _ => wants_all,
        }
    }
}
