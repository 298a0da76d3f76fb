//! Takes the names of members and variants out of an encoded value, and puts them back.
//!
//! Inside farcall every value has its names, so that builds, saves and zones match by name. Only the wire has the
//! compact form. docs/protocol.md describes it.

use rustc_hash::FxHashMap;

use super::{
    EXT_NAMED,
    scan::{self, Head, is_array, is_map, is_string, value_len},
};
use crate::types::{Limit, Reason};

/// How much longer than the value its compact form can be. This is the longest header of an extension.
pub(crate) const MAX_GROWTH_BYTES: usize = 6;
/// A value that is nested more deeply keeps its names.
const MAX_DEPTH: usize = 128;
/// A struct or an enum with a longer name keeps its names. So a small message cannot expand to a huge value.
const MAX_NAME_BYTES: usize = 64;

/// The position of a node in a [`NameTable`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct NodeId(u32);

impl NodeId {
    /// A value that has no names, or whose shape is not known. It travels as it is.
    pub(crate) const PLAIN: Self = Self(u32::MAX);
}

/// Where the names are in values of one shape.
pub(crate) enum Node {
    Plain,
    List(NodeId),
    Tuple(Vec<NodeId>),
    Map([NodeId; 2]),
    Struct(Names),
    Enum(Names),
}

/// The members of a struct, or the variants of an enum.
pub(crate) struct Names {
    /// Each name in its encoded form, and the node of its value.
    entries: Vec<(Vec<u8>, NodeId)>,
    positions: FxHashMap<Vec<u8>, usize>,
}

impl Names {
    /// Returns `None` if a name is too long.
    pub(crate) fn new<'a>(names: impl Iterator<Item = (&'a str, NodeId)>) -> Option<Self> {
        let encode = |(name, node): (&str, NodeId)| {
            let mut encoded = Vec::new();
            (name.len() <= MAX_NAME_BYTES && rmp::encode::write_str(&mut encoded, name).is_ok())
                .then_some((encoded, node))
        };
        let entries: Vec<_> = names.map(encode).collect::<Option<_>>()?;
        let positions = entries.iter().enumerate().map(|(position, (name, _))| (name.clone(), position)).collect();
        Some(Self { entries, positions })
    }
}

/// The nodes of all shapes of one schema. They may refer to each other in cycles.
pub(crate) struct NameTable(Vec<Node>);

impl NameTable {
    pub(crate) const EMPTY: Self = Self(Vec::new());

    pub(crate) fn add(&mut self, node: Node) -> NodeId {
        self.0.push(node);
        NodeId(self.0.len() as u32 - 1)
    }

    pub(crate) fn replace(&mut self, id: NodeId, node: Node) {
        self.0[id.0 as usize] = node;
    }

    fn node(&self, id: NodeId) -> &Node {
        self.0.get(id.0 as usize).unwrap_or(&Node::Plain)
    }

    #[inline]
    pub(crate) fn form(&self, root: NodeId) -> Form<'_> {
        Form { table: self, root }
    }
}

/// How the values of one field, one method's arguments or one method's answer travel.
#[derive(Clone, Copy)]
pub(crate) struct Form<'t> {
    table: &'t NameTable,
    root: NodeId,
}

impl Form<'_> {
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        self.root == NodeId::PLAIN
    }

    /// Returns a value as it travels. `buffer` is only working space.
    #[inline]
    pub(crate) fn compact<'a>(self, value: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if self.is_plain() { value } else { self.write_compact(value, buffer) }
    }

    fn write_compact<'a>(self, value: &[u8], out: &'a mut Vec<u8>) -> &'a [u8] {
        out.clear();
        let mut copier = Copier { table: self.table, rest: value, out, max_bytes: value.len() };
        if copier.compact(self.root, 0).is_none() || out.len() > value.len() {
            out.clear();
            _ = rmp::encode::write_ext_meta(out, value.len() as u32, EXT_NAMED.cast_signed());
            out.extend_from_slice(value);
        }
        out
    }

    /// Returns a received value with its names. Fails with `limit` if that would take more than `max_bytes`.
    #[inline]
    pub(crate) fn expand<'a>(
        self,
        received: &'a [u8],
        buffer: &'a mut Vec<u8>,
        (limit, max_bytes): (Limit, usize),
    ) -> Result<&'a [u8], Reason> {
        if self.is_plain() { Ok(received) } else { self.write_expanded(received, buffer, limit, max_bytes) }
    }

    fn write_expanded<'a>(
        self,
        received: &'a [u8],
        out: &'a mut Vec<u8>,
        limit: Limit,
        max_bytes: usize,
    ) -> Result<&'a [u8], Reason> {
        let misfit = || Reason::BadValue("the value does not fit its shape".into());
        if let Some(value) = named_value(received) {
            return if value_len(value) == Some(value.len()) { Ok(value) } else { Err(misfit()) };
        }
        out.clear();
        match (Copier { table: self.table, rest: received, out, max_bytes }).expand(self.root, 0) {
            _ if out.len() > max_bytes => Err(Reason::OverLimit(limit)),
            Some(()) => Ok(out),
            None => Err(misfit()),
        }
    }
}

/// Returns the content of the extension that marks a value which has kept all its names.
fn named_value(bytes: &[u8]) -> Option<&[u8]> {
    let head = scan::head(bytes).filter(|head| scan::is_extension(bytes[0]) && bytes[head.header - 1] == EXT_NAMED)?;
    Some(&bytes[head.header..][..head.data])
}

fn read_position(bytes: &[u8]) -> Option<usize> {
    rmp::decode::read_int(&mut &*bytes).ok()
}

/// Copies one value, and changes its form on the way. Each method returns `None` if that cannot be done.
struct Copier<'a> {
    table: &'a NameTable,
    rest: &'a [u8],
    out: &'a mut Vec<u8>,
    max_bytes: usize,
}

impl<'a> Copier<'a> {
    fn take_value(&mut self) -> Option<&'a [u8]> {
        self.rest.split_off(..value_len(self.rest)?)
    }

    fn copy_value(&mut self) -> Option<()> {
        let value = self.take_value()?;
        self.out.extend_from_slice(value);
        Some(())
    }

    fn peek(&self, depth: usize) -> Option<(u8, Head)> {
        let head = scan::head(self.rest).filter(|_| depth < MAX_DEPTH && self.out.len() <= self.max_bytes)?;
        Some((self.rest[0], head))
    }

    fn copy_header(&mut self, head: Head) -> Option<()> {
        self.out.extend_from_slice(self.rest.split_off(..head.header)?);
        Some(())
    }

    /// Copies a value that is neither a struct nor an enum. `copy` is called for each value inside it.
    fn copy_container(
        &mut self,
        node: &Node,
        (marker, head): (u8, Head),
        mut copy: impl FnMut(&mut Self, NodeId) -> Option<()>,
    ) -> Option<()> {
        let child = |index: usize| match node {
            Node::List(item) if is_array(marker) => Some(*item),
            Node::Tuple(items) if is_array(marker) => Some(items.get(index).copied().unwrap_or(NodeId::PLAIN)),
            Node::Map(entry) if is_map(marker) => Some(entry[index % 2]),
            _ => None,
        };
        if child(0).is_none() {
            return self.copy_value();
        }
        self.copy_header(head)?;
        (0..head.children).try_for_each(|index| copy(self, child(index)?))
    }

    fn compact(&mut self, id: NodeId, depth: usize) -> Option<()> {
        if id == NodeId::PLAIN {
            return self.copy_value();
        }
        let (marker, head) = self.peek(depth)?;
        match self.table.node(id) {
            // The reader would take these for the compact form.
            _ if depth == 0 && named_value(self.rest).is_some() => None,
            Node::Struct(_) if is_array(marker) => None,
            Node::Enum(_) if read_position(self.rest).is_some() => None,

            Node::Struct(names) if is_map(marker) => self.compact_struct(names, head, depth),
            Node::Enum(names) if is_string(marker) => self.compact_name(names).map(drop),
            Node::Enum(names) if is_map(marker) && head.children == 2 => self.compact_entries(names, head, depth),
            node => self.copy_container(node, (marker, head), |this, id| this.compact(id, depth + 1)),
        }
    }

    /// A struct that has exactly the shape's members, in their order, becomes an array.
    fn compact_struct(&mut self, names: &Names, head: Head, depth: usize) -> Option<()> {
        let is_exact = head.children == 2 * names.entries.len()
            && scan::entries(self.rest)?.map(|(key, _)| key).eq(names.entries.iter().map(|(name, _)| &name[..]));
        if !is_exact {
            return self.compact_entries(names, head, depth);
        }
        self.rest = &self.rest[head.header..];
        rmp::encode::write_array_len(self.out, names.entries.len() as u32).ok()?;
        for (name, node) in &names.entries {
            self.rest = &self.rest[name.len()..];
            self.compact(*node, depth + 1)?;
        }
        Some(())
    }

    fn compact_entries(&mut self, names: &Names, head: Head, depth: usize) -> Option<()> {
        self.copy_header(head)?;
        for _ in 0..head.children / 2 {
            let node = self.compact_name(names)?;
            self.compact(node, depth + 1)?;
        }
        Some(())
    }

    /// Replaces a name by its position, and returns the node of its value. A name that the shape lacks is kept.
    fn compact_name(&mut self, names: &Names) -> Option<NodeId> {
        let name = self.take_value().filter(|name| read_position(name).is_none())?;
        let Some(&position) = names.positions.get(name) else {
            self.out.extend_from_slice(name);
            return Some(NodeId::PLAIN);
        };
        rmp::encode::write_uint(self.out, position as u64).ok()?;
        Some(names.entries[position].1)
    }

    fn expand(&mut self, id: NodeId, depth: usize) -> Option<()> {
        if id == NodeId::PLAIN {
            return self.copy_value();
        }
        let (marker, head) = self.peek(depth)?;
        match self.table.node(id) {
            Node::Struct(names) if is_array(marker) => self.expand_struct(names, head, depth),
            Node::Struct(names) if is_map(marker) => self.expand_entries(names, head, depth),
            Node::Enum(names) if is_map(marker) && head.children == 2 => self.expand_entries(names, head, depth),
            Node::Enum(names) => self.expand_name(names).map(drop),
            node => self.copy_container(node, (marker, head), |this, id| this.expand(id, depth + 1)),
        }
    }

    fn expand_struct(&mut self, names: &Names, head: Head, depth: usize) -> Option<()> {
        self.rest = self.rest.get(head.header..).filter(|_| head.children == names.entries.len())?;
        rmp::encode::write_map_len(self.out, names.entries.len() as u32).ok()?;
        for (name, node) in &names.entries {
            self.out.extend_from_slice(name);
            self.expand(*node, depth + 1)?;
        }
        Some(())
    }

    fn expand_entries(&mut self, names: &Names, head: Head, depth: usize) -> Option<()> {
        self.copy_header(head)?;
        for _ in 0..head.children / 2 {
            let node = self.expand_name(names).filter(|_| self.out.len() <= self.max_bytes)?;
            self.expand(node, depth + 1)?;
        }
        Some(())
    }

    /// Replaces a position by its name, and returns the node of its value. Anything else is kept.
    fn expand_name(&mut self, names: &Names) -> Option<NodeId> {
        let key = self.take_value()?;
        let Some(position) = read_position(key) else {
            self.out.extend_from_slice(key);
            return Some(NodeId::PLAIN);
        };
        let (name, node) = names.entries.get(position)?;
        self.out.extend_from_slice(name);
        Some(*node)
    }
}
