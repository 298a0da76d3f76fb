//! Finds the members in a stored field that this build does not know.
//!
//! The field is encoded again, and whatever is missing from that encoding is a candidate. A known member can be missing
//! too, because of `alias` or `skip_serializing_if`. So the candidates are replaced with an invalid value. If the field
//! still decodes as before, nothing reads them. Watching the decoder would not do, because serde buffers the content of
//! `flatten` and of tagged enums, and drops unknown members from that buffer unseen.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{
    field_codec::FieldCodec,
    identity::identifier,
    list_matching::Pairs,
    shape::{
        Child, Order, children, fingerprint, hash, is_container, is_list, is_map, partial_fingerprint, tags,
        visit_names,
    },
    unknown_members::{MemberTree, UnknownMembers},
};
use crate::{codec, schema::Fielded};

/// The map `{nil: nil}`. serde can buffer it, but no ordinary type accepts it.
const INVALID: [u8; 3] = [0x81, codec::NIL, codec::NIL];
const EMPTY_MAP: [u8; 1] = [0x80];
/// How often one field may be decoded to test candidates. The limits here keep the time in proportion to the size.
const MAX_TRIALS: usize = 256;
/// Candidates that differ only in their path are tested apart up to this many paths. More paths are the keys of a map.
const MAX_PATHS: usize = 16;
/// How many members of one struct can be followed to a new name.
const MAX_RENAMED: usize = 16;

/// Returns the unknown members of a field that was just decoded from `stored`, if it has any.
pub(super) fn find(field: FieldCodec<'_>, part: &dyn Fielded, stored: &[u8]) -> Option<UnknownMembers> {
    let mut encoded = Vec::with_capacity(stored.len());
    part.encode_field(field.index, &mut encoded, field.options).ok()?;
    if encoded == stored {
        return None;
    }
    encoded.clear();
    part.encode_field(field.index, &mut encoded, field.options.marking_tags()).ok()?;
    let mut search = Search { candidates: Vec::new(), path: Vec::new() };
    search.compare(stored, &encoded, Context::default());
    if search.candidates.is_empty() {
        return None;
    }
    let reads_like_stored = field.reads_like(stored);
    let unknown = select(&search.candidates, |group| reads_like_stored(&with_invalid_values(stored, group)));
    let mut tree = MemberTree::default();
    for candidate in outermost(&unknown) {
        tree.insert(&candidate.path, candidate.name, candidate.value);
    }
    (!tree.is_empty()).then(|| UnknownMembers::new(encoded, tree))
}

/// A stored member that this build did not write again.
struct Candidate<'a> {
    name: &'a str,
    /// A slice of the stored field.
    value: &'a [u8],
    /// The positions that lead to its struct in this build's encoding.
    path: Vec<usize>,
    /// Hashes of its name, of its struct's shape and variant, and of the keys that lead to it. Candidates that agree in
    /// all three are the same member of the same type.
    class: [u64; 3],
}

/// Hashes of the tags and of the keys on the way to a value.
#[derive(Clone, Copy, Default)]
struct Context {
    tags: u64,
    keys: u64,
}

struct Search<'a> {
    candidates: Vec<Candidate<'a>>,
    path: Vec<usize>,
}

impl<'a> Search<'a> {
    fn compare(&mut self, stored: &'a [u8], encoded: &[u8], context: Context) {
        if stored == encoded {
            return;
        }
        if is_map(stored) && is_map(encoded) {
            self.compare_maps(stored, encoded, context);
        } else if is_list(stored) && is_list(encoded) {
            let (old, new) = (children(stored), children(encoded));
            if old.iter().any(|element| is_container(element.value)) {
                let positions = align(&old, &new, &SharedNames::of(stored, encoded));
                for (element, to) in old.iter().zip(positions).filter_map(|(element, to)| Some((element, to?))) {
                    self.descend(element.value, to, new[to], context);
                }
            }
        }
    }

    fn descend(&mut self, stored: &'a [u8], position: usize, child: Child<'_>, context: Context) {
        self.path.push(position);
        self.compare(stored, child.value, Context { keys: hash((context.keys, child.name())), ..context });
        self.path.pop();
    }

    fn compare_maps(&mut self, stored: &'a [u8], encoded: &[u8], context: Context) {
        let (old, new) = (children(stored), children(encoded));
        let context = Context { tags: hash((context.tags, tags(&new))), ..context };
        let mut unmatched: HashMap<_, _> = new.iter().enumerate().map(|(index, child)| (child.name(), index)).collect();
        let written: HashSet<_> = unmatched.keys().copied().collect();
        let mut missing = Vec::new();
        for member in old {
            match unmatched.remove(member.name()) {
                Some(position) => self.descend(member.value, position, new[position], context),
                None if written.contains(member.name()) => {}
                None => missing.push(member),
            }
        }
        if missing.is_empty() {
            return;
        }
        let shape = hash((context.tags, new.iter().map(Child::name).collect::<Vec<_>>()));
        for member in &missing {
            if let Some(name) = codec::text(member.key) {
                let class = [hash(name), shape, context.keys];
                self.candidates.push(Candidate { name, value: member.value, path: self.path.clone(), class });
            }
        }

        // A member that was read through an alias is written under another name, and may hold unknown members itself.
        missing.retain(|member| is_container(member.value));
        let added: Vec<usize> = unmatched.into_values().filter(|&position| is_container(new[position].value)).collect();
        if missing.len().max(added.len()) <= MAX_RENAMED {
            for member in missing {
                let mut same = added.iter().filter(|&&position| has_same_content(member.value, new[position].value));
                if let (Some(&position), None) = (same.next(), same.next()) {
                    self.descend(member.value, position, new[position], context);
                }
            }
        }
    }
}

/// The names that occur in both a stored value and this build's encoding of it.
struct SharedNames<'a>(HashSet<&'a [u8]>);

impl<'a> SharedNames<'a> {
    fn of(stored: &[u8], encoded: &'a [u8]) -> Self {
        let mut written = HashSet::new();
        visit_names(encoded, |name| _ = written.insert(name));
        let mut shared = HashSet::new();
        visit_names(stored, |name| shared.extend(written.get(name).copied()));
        Self(shared)
    }

    fn fingerprint(&self, value: &[u8], order: Order) -> u64 {
        partial_fingerprint(value, order, &|name| self.0.contains(name))
    }
}

fn has_same_content(stored: &[u8], encoded: &[u8]) -> bool {
    let names = SharedNames::of(stored, encoded);
    let [stored, encoded, nothing] =
        [stored, encoded, &EMPTY_MAP].map(|value| names.fingerprint(value, Order::Ignored));
    stored == encoded && stored != nothing
}

/// Returns the position that each stored element has after decoding. A set may have changed their order.
fn align(old: &[Child<'_>], new: &[Child<'_>], names: &SharedNames<'_>) -> Vec<Option<usize>> {
    let content = |element: Child<'_>, order| names.fingerprint(element.value, order);
    let mut pairs = Pairs::new(old.len(), new.len());
    pairs.pair_by(|at| (at, content(old[at], Order::Counts)), |at| (at, content(new[at], Order::Counts)), |_, _| true);
    for order in [Order::Counts, Order::Ignored] {
        pairs.pair_by(|at| content(old[at], order), |at| content(new[at], order), |_, _| true);
    }
    // Decoding can change an element, as when it reads a variant through an alias.
    if old.len() == new.len() && !pairs.has_moves() {
        pairs.pair_by(|at| at, |at| at, |at, _| old.len() == 1 || !has_other_identifier(old[at[0]], new[at[0]]));
    }
    pairs.finish()
}

fn has_other_identifier(stored: Child<'_>, encoded: Child<'_>) -> bool {
    let Some(id) = identifier(&children(encoded.value)).map(|identifier| identifier.member) else { return false };
    let differs = |member: &Child<'_>| member.name() == id.name() && fingerprint(member.value) != fingerprint(id.value);
    is_map(encoded.value) && !is_container(id.value) && children(stored.value).iter().any(differs)
}

/// Returns the candidates that are unknown. It tests all of them at once, and halves a group that holds a known one.
fn select<'c, 'a>(
    candidates: &'c [Candidate<'a>],
    are_unknown: impl Fn(&[&Candidate<'a>]) -> bool,
) -> Vec<&'c Candidate<'a>> {
    let mut sorted: Vec<_> = candidates.iter().collect();
    sorted.sort_by_key(|candidate| candidate.class);
    let mut groups = VecDeque::from([&sorted[..]]);
    let mut unknown = Vec::new();
    for _ in 0..MAX_TRIALS {
        let Some(group) = groups.pop_front() else { break };
        if are_unknown(group) {
            unknown.extend_from_slice(group);
        } else if let Some(middle) = middle(group) {
            groups.extend([&group[..middle], &group[middle..]]);
        }
    }
    unknown
}

/// Returns where to halve a sorted group, or `None` if it counts as one member.
fn middle(group: &[&Candidate<'_>]) -> Option<usize> {
    let level = (0..3).find(|&level| group[0].class[level] != group[group.len() - 1].class[level])?;
    let borders: Vec<usize> =
        (1..group.len()).filter(|&at| group[at - 1].class[level] != group[at].class[level]).collect();
    (level < 2 || borders.len() < MAX_PATHS).then(|| borders[borders.len() / 2])
}

/// Returns the candidates in their stored order, without those that lie inside another.
fn outermost<'c, 'a>(candidates: &[&'c Candidate<'a>]) -> Vec<&'c Candidate<'a>> {
    let mut sorted = candidates.to_vec();
    sorted.sort_by_key(|candidate| candidate.value.as_ptr());
    sorted.dedup_by(|later, earlier| earlier.value.as_ptr_range().contains(&later.value.as_ptr()));
    sorted
}

fn with_invalid_values(stored: &[u8], candidates: &[&Candidate<'_>]) -> Vec<u8> {
    let mut out = Vec::with_capacity(stored.len());
    let mut copied = 0;
    for candidate in outermost(candidates) {
        let start = candidate.value.as_ptr().addr() - stored.as_ptr().addr();
        out.extend_from_slice(&stored[copied..start]);
        out.extend(INVALID);
        copied = start + candidate.value.len();
    }
    out.extend_from_slice(&stored[copied..]);
    out
}
