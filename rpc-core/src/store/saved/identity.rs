//! Judges whether a value is an earlier value that the game has changed, or another one.

use std::collections::HashSet;

use super::shape::{Child, children, fingerprint, hash, is_container, is_map, tags};
use crate::codec;

/// The members that usually identify a struct, best first. docs/saves.md lists them.
const IDENTIFIERS: [&str; 7] = ["id", "uid", "uuid", "key", "name", "item", "kind"];

/// Whether two structs at the same place are the same one. Another variant or another `id` means that it was replaced.
pub(super) fn is_same_struct(old: &[Child<'_>], new: &[Child<'_>]) -> bool {
    let id = |members: &[Child<'_>]| {
        let id = members.iter().find(|member| member.name() == b"id" && member.value != [codec::NIL])?;
        Some(fingerprint(id.value))
    };
    tags(old) == tags(new) && id(old).zip(id(new)).is_none_or(|(old, new)| old == new)
}

/// The member that tells an element of a list from the others.
pub(super) struct Identifier<'a> {
    pub(super) member: Child<'a>,
    /// False if it is only the first member. That may as well be a number that the game changes.
    is_certain: bool,
}

pub(super) fn identifier<'a>(members: &[Child<'a>]) -> Option<Identifier<'a>> {
    let usable =
        || members.iter().copied().filter(|member| !codec::is_tag(member.value) && member.value != [codec::NIL]);
    if let Some(member) = IDENTIFIERS.iter().find_map(|name| usable().find(|member| member.name() == name.as_bytes())) {
        return Some(Identifier { member, is_certain: true });
    }
    let member = usable().next()?;
    Some(Identifier { member, is_certain: codec::text(member.value).is_some() || member.name().ends_with(b"_id") })
}

/// What an element of a list is recognised by after it has changed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Label {
    hash: u64,
    /// Whether an element with another label is certainly another element.
    pub(super) is_certain: bool,
}

impl Label {
    pub(super) fn of(element: &[u8]) -> Self {
        let members = children(element);
        let Some(Identifier { member, is_certain }) = identifier(&members) else {
            return Self { hash: fingerprint(element), is_certain: false };
        };
        let tags = tags(&members);
        let inner = if is_container(member.value) && !is_certain {
            Self::of(member.value)
        } else {
            Self { hash: fingerprint(member.value), is_certain }
        };
        // A variant is identified by its content. A list is not, because the game may remove its first element.
        let is_wrapper = is_map(element) && members.len() == tags.len() + 1;
        let is_certain = is_certain || (is_wrapper && inner.is_certain);
        Self { hash: hash((tags, member.name(), inner.hash)), is_certain }
    }
}

/// Whether `new` can be the element `old` after a change, given that it has the same position.
pub(super) fn may_be_changed(old: &[u8], new: &[u8]) -> bool {
    let (old_label, new_label) = (Label::of(old), Label::of(new));
    // A number in a tuple may have changed beside a struct.
    let is_number = |value| !is_container(value) && codec::text(value).is_none();
    if old_label == new_label || (is_number(old) && is_number(new)) {
        return true;
    }
    if old_label.is_certain || new_label.is_certain || !is_container(old) || !is_container(new) {
        return false;
    }
    let [old, new] = [old, new].map(|element| {
        let members = children(element).into_iter().filter(|member| !codec::is_tag(member.value));
        members.collect::<Vec<_>>()
    });
    if let ([old], [new]) = (&old[..], &new[..]) {
        return old.name() == new.name() && (!is_container(old.value) || may_be_changed(old.value, new.value));
    }
    let content = |member: &Child<'_>| hash((member.name(), fingerprint(member.value)));
    let old: HashSet<u64> = old.iter().map(content).collect();
    new.iter().any(|member| old.contains(&content(member)))
}
