//! The program's remote types and methods, numbered. The only reader of inventory.

use std::sync::LazyLock;

use super::{
    compare::Aliased,
    descriptor::{FieldDescriptor, MethodDescriptor, Remote, SubmittedMethod, SubmittedType, TypeDescriptor},
    schema::{MethodInfo, SCHEMA_VERSION, Schema, TypeInfo},
};
use crate::vocabulary::{
    codec,
    error::{Error, ErrorKind, Result},
    id::fnv1a,
    mask::Mask,
    route::Holders,
};

inventory::collect!(SubmittedType);
inventory::collect!(SubmittedMethod);

/// The channels that one program may have.
pub(crate) const CHANNELS: usize = 15;

pub(crate) struct TypeEntry {
    pub(crate) descriptor: &'static TypeDescriptor,
    /// The fields that every client holds.
    pub(crate) shared: Mask,
    pub(crate) owner_only: Mask,
    pub(crate) latest: Mask,
}

impl TypeEntry {
    fn new(descriptor: &'static TypeDescriptor) -> Self {
        let mask = |test: fn(&FieldDescriptor) -> bool| {
            descriptor.fields.iter().enumerate().map(|(index, field)| Mask::from(test(field)) << index).sum()
        };
        Self {
            descriptor,
            shared: mask(|field| field.holders == Holders::Everyone),
            owner_only: mask(|field| field.holders == Holders::Owner),
            latest: mask(|field| field.latest),
        }
    }

    /// The fields that a client holds.
    pub(crate) fn held_by(&self, is_owner: bool) -> Mask {
        if is_owner { self.shared | self.owner_only } else { self.shared }
    }

    pub(crate) fn field_name(&self, index: usize) -> String {
        format!("{}.{}", self.descriptor.name, self.descriptor.fields[index].name)
    }
}

pub(crate) struct Method {
    pub(crate) descriptor: &'static MethodDescriptor,
    pub(crate) index: usize,
    /// The index of its type.
    pub(crate) of: usize,
    /// `Type.method`.
    pub(crate) name: String,
    /// 0 for the main log, or its channel's number.
    pub(crate) lane: u8,
}

pub(crate) struct Registry {
    pub(crate) types: Vec<TypeEntry>,
    pub(crate) methods: Vec<Method>,
    /// The priority of each lane.
    pub(crate) priorities: Vec<i8>,
    pub(crate) schema: Schema,
    pub(crate) hash: u64,
    problems: Vec<String>,
}

#[inline]
pub(crate) fn registry() -> &'static Registry {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::collect);
    &REGISTRY
}

/// The remote types that are linked into this program.
pub fn schema() -> &'static Schema {
    &registry().schema
}

/// A type's index. Every world has built the registry, so it is set wherever there is one.
#[inline]
pub(crate) fn type_index<T: Remote>() -> usize {
    T::descriptor().index.get()
}

impl Registry {
    fn collect() -> Self {
        let mut types: Vec<_> = inventory::iter::<SubmittedType>().map(|submitted| submitted.0).collect();
        types.sort_by_key(|of| (of.name, of.defined_at));
        types.iter().enumerate().for_each(|(index, of)| of.index.set(index));
        let mut problems: Vec<String> = types.windows(2).filter_map(|pair| name_clash(pair[0], pair[1])).collect();

        let mut methods: Vec<_> = inventory::iter::<SubmittedMethod>().map(|submitted| submitted.0).collect();
        methods.sort_by_key(|method| ((method.of)().index.get(), method.name));
        let mut channels: Vec<&str> = methods.iter().filter_map(|method| method.channel).collect();
        channels.sort_unstable();
        channels.dedup();
        if channels.len() > CHANNELS {
            problems.push(format!("a program may have {CHANNELS} channels, and this one has {channels:?}"));
        }
        let priorities = channels.iter().map(|channel| channel_priority(channel, &methods, &mut problems));
        let priorities = [0].into_iter().chain(priorities).collect();

        let info = |(index, of): (usize, &&TypeDescriptor)| {
            let before = |index| methods.partition_point(|method| (method.of)().index.get() < index);
            TypeInfo::new(of, &methods[before(index)..before(index + 1)])
        };
        let schema = Schema { version: SCHEMA_VERSION, types: types.iter().enumerate().map(info).collect() };
        problems.extend(alias_clash("", &schema.types));
        for of in &schema.types {
            let owner = format!("{}.", of.name);
            problems.extend(alias_clash(&owner, &of.fields).into_iter().chain(alias_clash(&owner, &of.methods)));
        }
        let mut table = Vec::new();
        codec::encode_own(&schema.without_docs(), &mut table);

        let method = |(index, descriptor): (usize, &&'static MethodDescriptor)| {
            descriptor.index.set(index);
            let of = (descriptor.of)();
            let lane = channels.iter().position(|&name| Some(name) == descriptor.channel).map_or(0, |at| at as u8 + 1);
            Method { descriptor, index, of: of.index.get(), name: format!("{}.{}", of.name, descriptor.name), lane }
        };
        Self {
            methods: methods.iter().enumerate().map(method).collect(),
            types: types.into_iter().map(TypeEntry::new).collect(),
            priorities,
            schema,
            hash: fnv1a(&table),
            problems,
        }
    }

    /// Fails if the program's types contradict each other.
    pub(crate) fn check(&self) -> Result<()> {
        if self.problems.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Schema, self.problems.join("\n"))) }
    }

    pub(crate) fn info(&self, method: &Method) -> (&TypeInfo, &MethodInfo) {
        let (of, first) = (&self.schema.types[method.of], self.methods.partition_point(|other| other.of < method.of));
        (of, &of.methods[method.index - first])
    }

    #[inline]
    pub(crate) fn method(&self, descriptor: &MethodDescriptor) -> &Method {
        &self.methods[descriptor.index.get()]
    }
}

fn name_clash(one: &TypeDescriptor, other: &TypeDescriptor) -> Option<String> {
    (one.name == other.name).then(|| {
        format!(
            "two remote types are named `{}`: {} and {}; give one of them `#[remote(name = \"..\")]`",
            one.name, one.defined_at, other.defined_at
        )
    })
}

fn alias_clash(owner: &str, items: &[impl Aliased]) -> Option<String> {
    let mut aliases = items.iter().flat_map(|item| item.names().skip(1));
    let alias =
        aliases.find(|&alias| items.iter().flat_map(Aliased::names).filter(|&name| name == alias).count() > 1)?;
    Some(format!("the alias `{owner}{alias}` is also another name or alias; an old name cannot be used again"))
}

fn channel_priority(channel: &str, methods: &[&MethodDescriptor], problems: &mut Vec<String>) -> i8 {
    let mut stated = methods.iter().filter(|method| method.channel == Some(channel) && method.priority.is_some());
    let Some(first) = stated.next() else { return 0 };
    if let Some(other) = stated.find(|other| other.priority != first.priority) {
        let [first, other] = [first, other].map(|method| format!("{}.{}", (method.of)().name, method.name));
        problems
            .push(format!("`{first}` and `{other}` give the channel `{channel}` different priorities; state it once"));
    }
    first.priority.unwrap_or(0)
}
