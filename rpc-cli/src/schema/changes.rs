//! Finds what differs between the schemas of two builds, by the same rules that a connection uses.

use farcall::{Callers, FieldInfo, MethodInfo, Schema, TypeInfo};
use farcall_core::internal::inspect::{Aliased, Comparison, pair};

use crate::list::{field_rules, spelling};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    BreaksBoth,
    /// The change breaks old clients on a new server. A new client on an old server only meets an item that it does not
    /// know.
    BreaksOldClients,
    Note,
    Compatible,
}

pub(super) struct Change {
    pub(super) effect: Effect,
    /// The changed item, as `Type` or `Type.member`.
    pub(super) item: String,
    pub(super) what: String,
}

/// Returns the changes from `old` to `new`, the most serious first.
pub(super) fn between(old: &Schema, new: &Schema) -> Vec<Change> {
    let comparison = Comparison::new([old, new], ["in the old build", "in the new build"]);
    let mut collector = ChangeCollector { comparison, changes: Vec::new() };
    for (old, new) in collector.pair_up("type", "", old.types(), new.types()) {
        collector.types(old, new);
    }
    collector.changes.sort_by_key(|change| change.effect);
    collector.changes
}

struct ChangeCollector<'a> {
    comparison: Comparison<'a>,
    changes: Vec<Change>,
}

impl ChangeCollector<'_> {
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

    fn types(&mut self, old: &TypeInfo, new: &TypeInfo) {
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
            if let Some(why) = self.comparison.types(&bare_old, &bare_new) {
                self.add(Effect::BreaksBoth, &format!("{prefix}{}", new.name), why + &attribute_change(old, new));
            }
        }
        if !pair(&old.fields, &new.fields).into_iter().flatten().is_sorted() {
            self.add(Effect::Compatible, &new.name, format!("the fields of `{}` were reordered", new.name));
        }
        for (old, new) in self.pair_up("method", &prefix, &old.methods, &new.methods) {
            self.methods(&format!("{prefix}{}", new.name), old, new);
        }
    }

    fn methods(&mut self, name: &str, old: &MethodInfo, new: &MethodInfo) {
        if let Some(why) = self.comparison.methods(name, old, new) {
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
fn rules(method: &MethodInfo) -> [(&'static str, String); 6] {
    let or_none = |value: Option<String>| value.unwrap_or_else(|| "none".into());
    [
        ("from", spelling(method.from)),
        ("event", or_none(method.event.clone())),
        ("channel", or_none(method.channel.clone())),
        ("rate", or_none(method.rate.map(|rate| rate.to_string()))),
        ("allow_if", method.guarded.to_string()),
        ("allow_non_finite", method.allow_non_finite.to_string()),
    ]
}
