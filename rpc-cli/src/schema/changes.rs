//! Finds what differs between the schemas of two builds, by the same rules that a connection uses.

use farcall::{Callers, FieldInfo, MethodInfo, TypeInfo};
use farcall_core::internal::inspect::{Aliased, Comparison, pair};

use super::{
    direction::Direction,
    dump::Dump,
    shape_changes::{self, Use},
};
use crate::{
    failure::Outcome,
    list::{field_rules, spelling},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    BreaksBoth,
    /// The change breaks old clients on a new server. A new client on an old server at most meets an item that it does
    /// not know.
    BreaksOldClients,
    /// The change breaks new clients on an old server.
    BreaksNewClients,
    Note,
    Compatible,
    /// Neither schema can see inside the value, so it may or may not have changed.
    NotCompared,
}

pub(super) struct Change {
    pub(super) effect: Effect,
    /// The changed item, as `Type` or `Type.member`. It is empty for a note about the dumps themselves.
    pub(super) item: String,
    pub(super) what: String,
}

/// Returns the changes from `old` to `new`, the most serious first.
pub(super) fn between(old: &Dump, new: &Dump) -> Outcome<Vec<Change>> {
    let has_shapes = [old.has_shapes, new.has_shapes];
    let [old, new] = [&old.schema, &new.schema];
    let comparison = Comparison::new([old, new], ["in the old build", "in the new build"]);
    let mut collector =
        ChangeCollector { comparison, changes: Vec::new(), has_shapes: has_shapes == [true; 2], uses: Vec::new() };
    for (old, new) in collector.pair_up("type", "", old.types(), new.types()) {
        collector.types(old, new);
    }
    if collector.has_shapes {
        collector.changes.extend(shape_changes::between([&old.shapes, &new.shapes], &collector.uses)?);
    } else if has_shapes.contains(&true) {
        collector.add(Effect::Note, "", "one dump is of version 1, so structs and enums were not compared".into());
    }
    collector.changes.sort_by_key(|change| change.effect);
    Ok(collector.changes)
}

struct ChangeCollector<'a> {
    comparison: Comparison<'a>,
    changes: Vec<Change>,
    /// Whether both dumps have shapes.
    has_shapes: bool,
    uses: Vec<Use<'a>>,
}

impl<'a> ChangeCollector<'a> {
    fn add(&mut self, effect: Effect, item: &str, what: String) {
        self.changes.push(Change { effect, item: item.into(), what });
    }

    /// Records the items that were added, removed or renamed, and returns the pairs of items that both builds have.
    fn pair_up<'t, T: Aliased>(&mut self, kind: &str, prefix: &str, old: &'t [T], new: &'t [T]) -> Vec<(&'t T, &'t T)> {
        let name = |item: &T| format!("{prefix}{}", item.names().next().unwrap_or_default());
        let pairs = pair(old, new);
        let mut shared = Vec::new();
        for (old, paired) in old.iter().zip(&pairs) {
            let was = name(old);
            let Some(new) = paired.map(|index| &new[index]) else {
                self.add(Effect::BreaksOldClients, &was, format!("the {kind} `{was}` was removed"));
                continue;
            };
            let is = name(new);
            if was != is {
                self.add(Effect::Compatible, &is, format!("the {kind} `{was}` was renamed to `{is}`, with an alias"));
            }
            for lost in old.names().filter(|&known| new.names().all(|kept| kept != known)) {
                self.add(Effect::Note, &is, format!("`{is}` no longer answers to `{lost}`"));
            }
            shared.push((old, new));
        }
        for (_, added) in new.iter().enumerate().filter(|&(index, _)| !pairs.contains(&Some(index))) {
            self.add(Effect::Compatible, &name(added), format!("the {kind} `{}` was added", name(added)));
        }
        shared
    }

    fn types(&mut self, old: &'a TypeInfo, new: &'a TypeInfo) {
        // A comparison reports only the first incompatibility that it finds, so it is given one field at a time.
        let [mut bare_old, mut bare_new] = [old, new].map(TypeInfo::clone);
        bare_old.fields = Vec::new();
        bare_new.fields = Vec::new();
        if let Some(why) = self.comparison.types(&bare_old, &bare_new) {
            self.add(Effect::BreaksBoth, &new.name, why);
        }
        bare_old.singleton = false;
        bare_new.singleton = false;
        let prefix = format!("{}.", new.name);
        for (old, new) in self.pair_up("field", &prefix, &old.fields, &new.fields) {
            bare_old.fields = vec![old.clone()];
            bare_new.fields = vec![new.clone()];
            let incompatibility = self.comparison.types(&bare_old, &bare_new);
            self.fields(format!("{prefix}{}", new.name), old, new, incompatibility);
        }
        if !pair(&old.fields, &new.fields).into_iter().flatten().is_sorted() {
            self.add(Effect::Compatible, &new.name, format!("the fields of `{}` were reordered", new.name));
        }
        for (old, new) in self.pair_up("method", &prefix, &old.methods, &new.methods) {
            self.methods(&format!("{prefix}{}", new.name), old, new);
        }
    }

    fn fields(&mut self, name: String, old: &'a FieldInfo, new: &'a FieldInfo, incompatibility: Option<String>) {
        let is_retyped = incompatibility.is_some() && old.type_name != new.type_name;
        if let Some(why) = incompatibility {
            self.add(Effect::BreaksBoth, &name, why + &attribute_change(old, new));
        }
        if old.rewind != new.rewind {
            self.add(Effect::Compatible, &name, format!("`{name}` changed `rewind`: {} -> {}", old.rewind, new.rewind));
        }
        if self.has_shapes && old.precision != new.precision {
            let [was, is] = [old, new].map(|field| field.precision.map_or("none".into(), |step| step.to_string()));
            self.add(Effect::Compatible, &name, format!("`{name}` changed `precision`: {was} -> {is}"));
        }
        self.uses.push(Use {
            subject: format!("the field `{name}`"),
            item: name,
            shapes: [&old.shape, &new.shape],
            direction: Direction::of_field(new),
            is_retyped,
        });
    }

    /// Notes the arguments and the reply that both builds have, so that their shapes are compared.
    fn add_uses(&mut self, name: &str, old: &'a MethodInfo, new: &'a MethodInfo, is_incompatible: bool) {
        let direction = Direction::of_arguments(old, new);
        for (old, new) in old.args.iter().zip(&new.args).filter(|(old, new)| old.name == new.name) {
            self.uses.push(Use {
                item: name.into(),
                subject: format!("the argument `{}` of `{name}`", new.name),
                shapes: [&old.shape, &new.shape],
                direction,
                is_retyped: is_incompatible && old.type_name != new.type_name,
            });
        }
        self.uses.push(Use {
            item: name.into(),
            subject: format!("the reply of `{name}`"),
            shapes: [&old.returns_shape, &new.returns_shape],
            direction: direction.reversed(),
            is_retyped: is_incompatible && old.returns != new.returns,
        });
    }

    fn methods(&mut self, name: &str, old: &'a MethodInfo, new: &'a MethodInfo) {
        let incompatibility = self.comparison.methods(name, old, new);
        self.add_uses(name, old, new, incompatibility.is_some());
        if let Some(why) = incompatibility {
            self.add(Effect::BreaksBoth, name, why);
        } else {
            for added in new.args.iter().skip(old.args.len()) {
                self.add(Effect::Compatible, name, format!("`{name}` gained the optional argument `{}`", added.name));
            }
            for lost in old.args.iter().skip(new.args.len()) {
                self.add(
                    Effect::BreaksOldClients,
                    name,
                    format!("`{name}` lost the optional argument `{}`", lost.name),
                );
            }
        }
        let is_tighter = openness(new.from) < openness(old.from);
        for ((rule, was), (_, is)) in rules(old).into_iter().zip(rules(new)).filter(|(was, is)| was != is) {
            let effect = if rule == "from" && is_tighter { Effect::BreaksOldClients } else { Effect::Note };
            self.add(effect, name, format!("`{name}` changed `{rule}`: {was} -> {is}"));
        }
    }
}

fn attribute_change(old: &FieldInfo, new: &FieldInfo) -> String {
    let [was, is] = [old, new].map(|field| field_rules(field).join(", "));
    if was == is { String::new() } else { format!("; [{was}] -> [{is}]") }
}

fn openness(callers: Callers) -> u8 {
    match callers {
        Callers::Anyone => 2,
        Callers::Owner => 1,
        _ => 0,
    }
}

/// Returns the rules of a method that `Comparison` does not check.
fn rules(method: &MethodInfo) -> [(&'static str, String); 8] {
    let or_none = |value: Option<String>| value.unwrap_or_else(|| "none".into());
    [
        ("from", spelling(method.from)),
        ("event", or_none(method.event.clone())),
        ("channel", or_none(method.channel.clone())),
        ("rate", or_none(method.rate.map(|rate| rate.to_string()))),
        ("predict", method.predict.to_string()),
        ("pace", or_none(method.pace.map(|pace| pace.to_string()))),
        ("allow_if", method.guarded.to_string()),
        ("allow_non_finite", method.allow_non_finite.to_string()),
    ]
}
