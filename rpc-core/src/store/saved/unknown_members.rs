//! Keeps the members that another build saved inside a field's structs, and writes them back at each commit.
//!
//! The game's value has no room for them. So they are held beside it, together with the value's last encoding. A commit
//! compares that encoding with the new one, to learn where each struct has gone.

use std::collections::{BTreeMap, HashMap, HashSet};

use rmp::encode::{write_array_len, write_map_len, write_str};

use super::{
    field_codec::FieldCodec,
    identity::is_same_struct,
    list_matching::match_elements,
    shape::{Child, children, is_list, is_map},
};
use crate::{codec, schema::Fielded, types::Reason};

/// The unknown members in one value.
#[derive(Clone, Default, PartialEq)]
pub(super) struct MemberTree {
    /// The names and encoded values of those that belong to the value itself.
    own: Vec<(String, Vec<u8>)>,
    /// Those that are deeper, by the position of the child that holds them.
    nested: BTreeMap<usize, MemberTree>,
}

impl MemberTree {
    /// Adds a member to the struct that the positions in `path` lead to.
    pub(super) fn insert(&mut self, path: &[usize], name: &str, value: &[u8]) {
        let tree = path.iter().fold(self, |tree, &position| tree.nested.entry(position).or_default());
        tree.own.push((name.into(), value.into()));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.own.is_empty() && self.nested.is_empty()
    }

    /// Appends a value together with its unknown members.
    fn write(&self, value: &[u8], out: &mut Vec<u8>) {
        if self.is_empty() {
            return codec::copy_without_marks(value, out);
        }
        let children = children(value);
        let len = (children.len() + self.own.len()) as u32;
        let _ = if is_map(value) { write_map_len(out, len) } else { write_array_len(out, len) };
        for (position, child) in children.iter().enumerate() {
            codec::copy_without_marks(child.key, out);
            match self.nested.get(&position) {
                Some(tree) => tree.write(child.value, out),
                None => codec::copy_without_marks(child.value, out),
            }
        }
        for (name, value) in &self.own {
            let _ = write_str(out, name);
            out.extend_from_slice(value);
        }
    }
}

/// The unknown members in one field.
pub(super) struct UnknownMembers {
    /// The field as this build last encoded it, with its tags marked. The positions in `tree` refer to it.
    encoded: Vec<u8>,
    tree: MemberTree,
}

impl UnknownMembers {
    pub(super) fn new(encoded: Vec<u8>, tree: MemberTree) -> Self {
        Self { encoded, tree }
    }

    /// Appends the field's present value, with the members of the structs that are still in it.
    pub(super) fn write(&mut self, field: FieldCodec<'_>, part: &dyn Fielded, out: &mut Vec<u8>) -> Result<(), Reason> {
        let mut encoded = Vec::with_capacity(self.encoded.len());
        part.encode_field(field.index, &mut encoded, field.options.marking_tags())?;
        if encoded != self.encoded {
            self.tree = self.follow(field, &encoded);
            self.encoded = encoded;
        }
        self.tree.write(&self.encoded, out);
        Ok(())
    }

    fn follow(&self, field: FieldCodec<'_>, encoded: &[u8]) -> MemberTree {
        let mut follower = Follower { keeps_reshaped: true, has_reshaped: false };
        let tree = follower.follow(&self.tree, &self.encoded, encoded);
        if follower.has_reshaped {
            let mut merged = Vec::new();
            tree.write(encoded, &mut merged);
            if !field.reads_like(encoded)(&merged) {
                follower.keeps_reshaped = false;
                return follower.follow(&self.tree, &self.encoded, encoded);
            }
        }
        tree
    }
}

/// Moves unknown members from one encoding of a value to the next.
///
/// A struct is *reshaped* if the names of its members have changed. It may be another variant of an untagged enum, in
/// which an unknown member has a meaning. So the result must then be checked.
struct Follower {
    keeps_reshaped: bool,
    has_reshaped: bool,
}

impl Follower {
    fn follow(&mut self, tree: &MemberTree, before: &[u8], after: &[u8]) -> MemberTree {
        if before == after {
            return tree.clone();
        }
        let (old, new) = (children(before), children(after));
        let mut moved = MemberTree::default();
        let positions = if is_map(before) && is_map(after) && is_same_struct(&old, &new) {
            let by_name: HashMap<_, _> = new.iter().enumerate().map(|(index, child)| (child.name(), index)).collect();
            moved.own = self.remaining_members(tree, &old, &new);
            old.iter().map(|child| by_name.get(child.name()).copied()).collect()
        } else if is_list(before) && is_list(after) {
            match_elements(&old, &new, |a, b| tree.nested.get(&a) == tree.nested.get(&b))
        } else {
            return moved;
        };
        for (&from, nested) in &tree.nested {
            let Some(to) = positions[from] else { continue };
            let nested = self.follow(nested, old[from].value, new[to].value);
            if !nested.is_empty() {
                moved.nested.insert(to, nested);
            }
        }
        moved
    }

    fn remaining_members(&mut self, tree: &MemberTree, old: &[Child<'_>], new: &[Child<'_>]) -> Vec<(String, Vec<u8>)> {
        if tree.own.is_empty() {
            return Vec::new();
        }
        let [old, new] = [old, new].map(|children| children.iter().map(Child::name).collect::<HashSet<_>>());
        if old != new {
            self.has_reshaped = true;
            let is_replaced = old.is_disjoint(&new) && !old.is_empty() && !new.is_empty();
            if is_replaced || !self.keeps_reshaped {
                return Vec::new();
            }
        }
        tree.own.iter().filter(|(name, _)| !new.contains(name.as_bytes())).cloned().collect()
    }
}
