//! Finds what differs inside the values of two builds, by the rules with which serde reads them.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    ptr,
};

use farcall_core::internal::inspect::{Aliased, Definitions, Member, Shape, Variant};

use super::{
    changes::{Change, Effect},
    direction::{Direction, Unreadable},
};
use crate::{
    failure::{Failure, Outcome},
    shapes::{AsRust, IntegerRange, resolve},
};

/// How many different structs or enums one may be compared with. Without a limit, two cycles of definitions could
/// pair each with every other.
const MAX_PAIRINGS: usize = 64;
/// Longer paths are cut, because each change inside a struct repeats the struct's name.
const MAX_PATH_CHARS: usize = 200;

/// A field, an argument or a reply that both builds have.
pub(super) struct Use<'a> {
    pub(super) item: String,
    /// The words for it in a message.
    pub(super) subject: String,
    pub(super) shapes: [&'a Shape; 2],
    pub(super) direction: Direction,
    /// Whether a change of its Rust type is already reported.
    pub(super) is_retyped: bool,
}

/// Returns the changes in the values of `uses`. The first of the `definitions` are the old ones.
pub(super) fn between<'a>(definitions: [&'a Definitions; 2], uses: &[Use<'a>]) -> Outcome<Vec<Change>> {
    let mut changes = Vec::new();
    let mut pairs = Pairs::default();
    for used in uses {
        let mut comparer = Comparer::new(definitions);
        comparer.value(&used.item, &used.subject, used.shapes);
        if !used.is_retyped {
            changes.extend(comparer.findings.into_iter().map(|finding| finding.into_change(used.direction)));
        }
        pairs.reach(comparer.reached, used.direction)?;
    }
    while let Some(index) = pairs.queue.pop_front() {
        let pair = &mut pairs.all[index];
        let mut comparer = Comparer::new(definitions);
        match pair.shapes {
            [Shape::Struct(old), Shape::Struct(new)] => comparer.members(&pair.name, old, new),
            [Shape::Enum(old), Shape::Enum(new)] => comparer.variants(&pair.name, old, new),
            _ => {}
        }
        pair.findings = comparer.findings;
        let direction = pair.direction;
        pairs.reach(comparer.reached, direction)?;
    }
    for Pair { findings, direction, .. } in pairs.all {
        changes.extend(findings.into_iter().map(|finding| finding.into_change(direction)));
    }
    Ok(changes)
}

/// The old and the new version of a struct or an enum.
struct Pair<'a> {
    name: String,
    shapes: [&'a Shape; 2],
    /// The directions of all its uses together.
    direction: Direction,
    findings: Vec<Finding>,
}

/// The structs and enums that are used in the same place in both builds. They are told apart by their addresses,
/// because a struct variant has no name.
#[derive(Default)]
struct Pairs<'a> {
    all: Vec<Pair<'a>>,
    indices: HashMap<[*const Shape; 2], usize>,
    pairings: HashMap<*const Shape, usize>,
    queue: VecDeque<usize>,
}

impl<'a> Pairs<'a> {
    /// Queues each pair that is new. A known pair is queued again if it gains a direction, to pass that on.
    fn reach(&mut self, reached: Vec<(String, [&'a Shape; 2])>, direction: Direction) -> Outcome {
        for (name, shapes) in reached {
            let addresses = shapes.map(ptr::from_ref);
            let index = *self.indices.entry(addresses).or_insert(self.all.len());
            if let Some(known) = self.all.get_mut(index) {
                if known.direction.include(direction) {
                    self.queue.push_back(index);
                }
                continue;
            }
            for address in addresses {
                let count = self.pairings.entry(address).or_default();
                *count += 1;
                if *count > MAX_PAIRINGS {
                    return Err(Failure::file(format_args!(
                        "cannot compare the dumps: at `{name}`, one type stands for more than {MAX_PAIRINGS} others"
                    )));
                }
            }
            self.all.push(Pair { name, shapes, direction, findings: Vec::new() });
            self.queue.push_back(index);
        }
        Ok(())
    }
}

/// A change whose effect is not known yet, because that depends on the direction.
struct Finding {
    item: String,
    what: String,
    verdict: Verdict,
}

enum Verdict {
    Unreadable(Unreadable),
    Note,
    NotCompared,
}

impl Finding {
    fn into_change(self, direction: Direction) -> Change {
        let effect = match self.verdict {
            Verdict::Unreadable(unreadable) => direction.effect(unreadable),
            Verdict::Note => Effect::Note,
            Verdict::NotCompared => Effect::NotCompared,
        };
        Change { effect, item: self.item, what: self.what }
    }
}

/// Compares one value, struct or enum. It stops at the structs and enums inside, so that a cycle ends.
struct Comparer<'a> {
    definitions: [&'a Definitions; 2],
    findings: Vec<Finding>,
    reached: Vec<(String, [&'a Shape; 2])>,
    /// Whether a part of the current value is known in only one of the builds.
    is_half_known: bool,
    /// Whether a part of it is known in neither.
    is_unknown: bool,
}

impl<'a> Comparer<'a> {
    fn new(definitions: [&'a Definitions; 2]) -> Self {
        Self { definitions, findings: Vec::new(), reached: Vec::new(), is_half_known: false, is_unknown: false }
    }

    fn add(&mut self, unreadable: impl Into<Option<Unreadable>>, item: &str, what: String) {
        let verdict = unreadable.into().map_or(Verdict::Note, Verdict::Unreadable);
        self.findings.push(Finding { item: item.into(), what, verdict });
    }

    fn value(&mut self, item: &str, subject: &str, [old, new]: [&'a Shape; 2]) {
        (self.is_half_known, self.is_unknown) = (false, false);
        let unreadable = self.compare(item, old, new);
        let what = || format!("{subject} changed from `{}` to `{}`", AsRust(old), AsRust(new));
        if unreadable != Unreadable::NONE {
            self.add(unreadable, item, what());
        } else if self.is_half_known {
            self.add(None, item, what() + ", and the schema cannot see all of it");
        } else if self.is_unknown {
            self.findings.push(Finding { item: item.into(), what: String::new(), verdict: Verdict::NotCompared });
        }
    }

    fn compare(&mut self, path: &str, old: &'a Shape, new: &'a Shape) -> Unreadable {
        let shapes = [resolve(old, self.definitions[0]), resolve(new, self.definitions[1])];
        match shapes {
            [Shape::Struct(_), Shape::Struct(_)] | [Shape::Enum(_), Shape::Enum(_)] => {
                self.reached.push((shorten(if let Shape::Named(name) = new { name } else { path }), shapes));
                Unreadable::NONE
            }
            [Shape::Any, other] | [other, Shape::Any] => {
                self.is_half_known |= !other.is_any();
                self.is_unknown |= other.is_any();
                Unreadable::NONE
            }
            [Shape::Option(old), Shape::Option(new)] | [Shape::List(old), Shape::List(new)] => {
                self.compare(path, old, new)
            }
            [_, Shape::Option(new)] => self.compare(path, old, new) | Unreadable::BY_OLD,
            [Shape::Option(old), _] => self.compare(path, old, new) | Unreadable::BY_NEW,
            [Shape::Array(old, was), Shape::Array(new, is)] if was == is => self.compare(path, old, new),
            [Shape::Array(old, _), Shape::List(new)] => self.compare(path, old, new) | Unreadable::BY_OLD,
            [Shape::List(old), Shape::Array(new, _)] => self.compare(path, old, new) | Unreadable::BY_NEW,
            [Shape::Bytes, Shape::List(new)] => self.compare(path, &Shape::U8, new),
            [Shape::List(old), Shape::Bytes] => self.compare(path, old, &Shape::U8),
            [Shape::Tuple(old), Shape::Tuple(new)] if old.len() == new.len() => {
                old.iter().zip(new).fold(Unreadable::NONE, |so_far, (old, new)| so_far | self.compare(path, old, new))
            }
            [Shape::Map(old_key, old), Shape::Map(new_key, new)] => {
                self.compare(path, old_key, new_key) | self.compare(path, old, new)
            }
            [old, new] => Unreadable { by_old: !holds(old, new), by_new: !holds(new, old) },
        }
    }

    fn members(&mut self, owner: &str, old: &'a [Member], new: &'a [Member]) {
        let pairs = pair_members(old, new);
        for (old, paired) in old.iter().zip(&pairs) {
            match paired {
                Some(index) => self.member(owner, old, &new[*index]),
                None => self.lone_member(owner, old, "removed", "old", Unreadable::BY_OLD),
            }
        }
        let paired: HashSet<_> = pairs.into_iter().flatten().collect();
        for (_, added) in new.iter().enumerate().filter(|(index, _)| !paired.contains(index)) {
            self.lone_member(owner, added, "added", "new", Unreadable::BY_NEW);
        }
    }

    fn member(&mut self, owner: &str, old: &'a Member, new: &'a Member) {
        let [was, is] = [old, new].map(|member| join(owner, &member.name));
        let [old_names, new_names] = [old, new].map(|member| member.names().collect::<HashSet<_>>());
        let unreadable =
            Unreadable { by_old: !old_names.contains(&*new.name), by_new: !new_names.contains(&*old.name) };
        if old.name != new.name {
            let how = match (unreadable.by_old, unreadable.by_new) {
                (true, true) => "without a serde alias",
                (true, false) => "with an alias, but old builds cannot read the new name",
                (false, true) => "which old builds accept, but new builds cannot read the old name",
                (false, false) => "and both builds accept both names",
            };
            self.add(unreadable, &is, format!("the member `{was}` was renamed to `{is}`, {how}"));
        }
        for lost in old.aliases.iter().filter(|alias| !new_names.contains(alias.as_str())) {
            self.add(None, &is, format!("`{is}` no longer answers to `{lost}`"));
        }
        self.value(&is, &format!("the member `{is}`"), [&old.shape, &new.shape]);
    }

    /// Records a member that only one `build` has. That build misses it in the values that the other one writes.
    fn lone_member(&mut self, owner: &str, member: &Member, verb: &str, build: &str, unreadable: Unreadable) {
        let item = join(owner, &member.name);
        if matches!(member.shape, Shape::Option(_)) {
            self.add(Unreadable::NONE, &item, format!("the optional member `{item}` was {verb}"));
        } else {
            let needs = format!("it needs `#[serde(default)]` in the {build} build, which the schema cannot see");
            self.add(unreadable, &item, format!("the member `{item}` was {verb}; {needs}"));
        }
    }

    fn variants(&mut self, owner: &str, old: &'a [Variant], new: &'a [Variant]) {
        let by_name =
            |all: &'a [Variant]| all.iter().map(|variant| (&variant.name, variant)).collect::<HashMap<_, _>>();
        let [old_names, mut unpaired] = [old, new].map(by_name);
        for old in old {
            let item = join(owner, &old.name);
            let subject = format!("the variant `{item}`");
            match (&old.shape, unpaired.remove(&old.name).map(|new| &new.shape)) {
                (_, None) => self.add(Unreadable::BY_NEW, &item, format!("{subject} was removed")),
                (Some(old), Some(Some(new))) => self.value(&item, &subject, [old, new]),
                (Some(_), Some(None)) => self.add(Unreadable::BY_BOTH, &item, format!("{subject} lost its content")),
                (None, Some(Some(_))) => self.add(Unreadable::BY_BOTH, &item, format!("{subject} gained content")),
                (None, Some(None)) => {}
            }
        }
        for added in new.iter().filter(|new| !old_names.contains_key(&new.name)) {
            let item = join(owner, &added.name);
            self.add(Unreadable::BY_OLD, &item, format!("the variant `{item}` was added"));
        }
    }
}

/// For each old member, returns the index of the new member that it became. Members are paired by name, then by alias,
/// and last by having the same position and shape, which is how a rename without an alias looks.
fn pair_members(old: &[Member], new: &[Member]) -> Vec<Option<usize>> {
    let names = new.iter().enumerate().map(|(index, member)| (member.name.as_str(), index));
    let aliases = new.iter().enumerate().flat_map(|(index, member)| member.names().map(move |name| (name, index)));
    let [names, aliases]: [HashMap<_, _>; 2] = [names.collect(), aliases.collect()];
    let by_name = |index: usize| names.get(old[index].name.as_str()).copied();
    let by_alias = |index: usize| old[index].names().find_map(|name| aliases.get(name).copied());
    let by_position = |index: usize| new.get(index).filter(|new| new.shape == old[index].shape).map(|_| index);
    let mut pairs = vec![None; old.len()];
    let mut taken = HashSet::new();
    for find in [&by_name as &dyn Fn(usize) -> Option<usize>, &by_alias, &by_position] {
        for (index, pair) in pairs.iter_mut().enumerate().filter(|(_, pair)| pair.is_none()) {
            *pair = find(index).filter(|&found| taken.insert(found));
        }
    }
    pairs
}

/// Returns whether every value of the shape `written` can be read as the shape `read`.
fn holds(read: &Shape, written: &Shape) -> bool {
    match (read, written) {
        (Shape::Id, Shape::Peer) | (Shape::Peer, Shape::Id) => false,
        (Shape::F64, Shape::F32 | Shape::U32 | Shape::I32) | (Shape::String, Shape::Char) => true,
        (Shape::F32 | Shape::F64, Shape::U8 | Shape::U16 | Shape::I8 | Shape::I16) => true,
        _ => match (IntegerRange::of(read), IntegerRange::of(written)) {
            (Some(read), Some(written)) => read.min <= written.min && written.max <= read.max,
            _ => read == written,
        },
    }
}

fn join(owner: &str, name: &str) -> String {
    format!("{owner}.{}", shorten(name))
}

fn shorten(path: &str) -> String {
    path.chars().take(MAX_PATH_CHARS).collect()
}
