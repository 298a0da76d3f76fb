//! The program's remote types and methods, numbered. The only reader of inventory.

use std::{collections::HashMap, sync::LazyLock};

use super::{
    compat::Aliased,
    descriptor::{MethodDescriptor, Remote, SubmittedMethod, SubmittedType, TypeDescriptor},
    forms::ValueForms,
    info::{MethodInfo, SCHEMA_VERSION, Schema, TypeInfo},
    shape::Shape,
    trace::Tracer,
};
use crate::{
    codec,
    types::{
        Delivery, Error, ErrorKind, FieldMasks, LANES, Lane, Limit, Mask, MethodIndex, Pace, Reason, Result, Table,
        TypeIndex, UNRELIABLE_BYTES, fnv1a,
    },
};

inventory::collect!(SubmittedType);
inventory::collect!(SubmittedMethod);

/// The channels that one program may have.
const CHANNELS: usize = LANES - 1;

/// One remote type of this build.
pub(crate) struct TypeEntry {
    pub(crate) descriptor: &'static TypeDescriptor,
    pub(crate) masks: FieldMasks,
    /// The fields that are marked `rewind`.
    pub(crate) rewind: Mask,
    /// The method whose calls are the type's steps, and its pace.
    pub(crate) step: Option<(MethodIndex, Pace)>,
}

impl TypeEntry {
    fn new(descriptor: &'static TypeDescriptor, methods: &[Method]) -> Self {
        let fields = || descriptor.fields.iter();
        Self {
            descriptor,
            masks: FieldMasks::new(fields().map(|field| (field.holders, field.latest, field.precision))),
            rewind: fields().rev().fold(0, |mask, field| mask << 1 | Mask::from(field.rewind)),
            step: methods_of(methods, descriptor.type_index())
                .iter()
                .find_map(|method| Some((method.index, method.pace()?))),
        }
    }

    /// The method whose calls are the type's steps, and its pace.
    ///
    /// # Panics
    /// If the type has no such method.
    #[track_caller]
    pub(crate) fn expect_step(&self) -> (&'static Method, Pace) {
        let Some((method, pace)) = self.step else {
            panic!("`steps_due` needs a method of `{}` that is marked `predict, pace = N`", self.descriptor.name)
        };
        (&registry().methods[method], pace)
    }

    /// A field's name for error messages, as `Type.field`.
    pub(crate) fn field_name(&self, field: usize) -> String {
        format!("{}.{}", self.descriptor.name, self.descriptor.fields[field].name)
    }
}

/// One `#[rpc]` method of this build.
pub(crate) struct Method {
    pub(crate) descriptor: &'static MethodDescriptor,
    pub(crate) index: MethodIndex,
    pub(crate) type_index: TypeIndex,
    /// The full name, as `Type.method`.
    pub(crate) name: String,
    /// 0 for the main log, or the number of the method's channel.
    pub(crate) lane: Lane,
    /// Whether its arguments hold a struct or an enum, and so have a compact form.
    pub(crate) has_names: bool,
    /// Whether consecutive calls of it can share their checks, because it needs none of its own for each call.
    pub(crate) has_runs: bool,
}

impl Method {
    fn new(descriptor: &'static MethodDescriptor, channels: &[&str], forms: &ValueForms) -> Self {
        let channel = channels.iter().position(|&name| Some(name) == descriptor.channel);
        let has_names = !forms.args(descriptor.method_index().get()).is_plain();
        Self {
            descriptor,
            index: descriptor.method_index(),
            type_index: type_of(descriptor),
            name: format!("{}.{}", (descriptor.type_descriptor)().name, descriptor.name),
            lane: channel.map_or(0, |channel| channel as Lane + 1),
            has_names,
            has_runs: !has_names
                && !descriptor.predict
                && descriptor.rate.is_none()
                && descriptor.delivery != Delivery::Latest,
        }
    }

    pub(crate) fn pace(&self) -> Option<Pace> {
        self.descriptor.pace.and_then(Pace::new)
    }

    /// Fails if the method returns a stream, and the connection cannot carry one.
    #[inline]
    pub(crate) fn check_streams(&self, has_streams: bool) -> Result<(), Reason> {
        if has_streams || !self.descriptor.streams {
            return Ok(());
        }
        Err(Reason::Mismatch(format!("`{}` returns a stream, and one side's farcall is too old for that", self.name)))
    }

    /// The size of the largest arguments that pass [`check_args_size`](Self::check_args_size).
    pub(crate) fn max_args_bytes(&self, message_bytes: usize) -> usize {
        if self.descriptor.delivery == Delivery::Unreliable {
            UNRELIABLE_BYTES.min(message_bytes)
        } else {
            message_bytes
        }
    }

    /// Fails if the encoded arguments are too large for the method's delivery class, or for `message_bytes`.
    #[inline]
    pub(crate) fn check_args_size(&self, args: &[u8], message_bytes: usize) -> Result<(), Reason> {
        if args.len() > UNRELIABLE_BYTES && self.descriptor.delivery == Delivery::Unreliable {
            Err(Reason::OverLimit(Limit::UnreliableBytes))
        } else if args.len() > message_bytes {
            Err(Reason::OverLimit(Limit::MessageBytes))
        } else {
            Ok(())
        }
    }
}

/// All remote types and methods of this build. The methods are sorted by type, and then by name.
pub(crate) struct Registry {
    pub(crate) types: Table<TypeIndex, TypeEntry>,
    pub(crate) methods: Table<MethodIndex, Method>,
    /// Each method is listed under its own name, and under its full name.
    methods_by_name: HashMap<String, Vec<MethodIndex>>,
    /// The priority of each lane.
    pub(crate) priorities: Vec<i8>,
    pub(crate) schema: Schema,
    pub(crate) forms: ValueForms,
    /// The hash of the schema in version 1. Two builds with the same hash number their items alike.
    pub(crate) hash: u64,
    /// The hash of the schema with its shapes.
    pub(crate) shapes_hash: u64,
    /// Whether any method is marked `predict`.
    pub(crate) predicts: bool,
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

/// A type's index. Starting a server or a client builds the registry, so the index is set wherever there is one.
#[inline]
pub(crate) fn type_index<T: Remote>() -> TypeIndex {
    T::descriptor().type_index()
}

impl Registry {
    fn collect() -> Self {
        super::run_constructors();
        let mut types: Vec<_> = inventory::iter::<SubmittedType>().map(|submitted| submitted.0).collect();
        types.sort_by_key(|descriptor| (descriptor.name, descriptor.defined_at));
        for (index, descriptor) in types.iter().enumerate() {
            descriptor.index.set(index);
        }
        let mut problems: Vec<String> = types.windows(2).filter_map(|pair| name_clash(pair[0], pair[1])).collect();

        let mut methods: Vec<_> = inventory::iter::<SubmittedMethod>().map(|submitted| submitted.0).collect();
        methods.sort_by_key(|method| (type_of(method), method.name));
        for (index, descriptor) in methods.iter().enumerate() {
            descriptor.index.set(index);
        }

        let mut channels: Vec<&str> = methods.iter().filter_map(|method| method.channel).collect();
        channels.sort_unstable();
        channels.dedup();
        if channels.len() > CHANNELS {
            problems.push(format!("a program may have {CHANNELS} channels, and this one has {channels:?}"));
        }
        let priorities = channels.iter().map(|channel| channel_priority(channel, &methods, &mut problems));
        let priorities = [0].into_iter().chain(priorities).collect();

        let schema = describe(&types, &methods);
        problems.extend(alias_clash("", &schema.types));
        for info in &schema.types {
            let prefix = format!("{}.", info.name);
            problems.extend(alias_clash(&prefix, &info.fields));
            problems.extend(alias_clash(&prefix, &info.methods));
        }
        problems.extend(useless_precision(&schema));
        problems.extend(schema.types.iter().filter_map(second_pace));
        let forms = ValueForms::new(&schema);

        let methods: Table<_, _> =
            methods.into_iter().map(|descriptor| Method::new(descriptor, &channels, &forms)).collect();
        let mut methods_by_name = HashMap::<_, Vec<_>>::new();
        for method in methods.iter() {
            for name in [method.descriptor.name, &method.name] {
                methods_by_name.entry(name.to_owned()).or_default().push(method.index);
            }
        }

        Self {
            types: types.into_iter().map(|descriptor| TypeEntry::new(descriptor, &methods)).collect(),
            predicts: methods.iter().any(|method| method.descriptor.predict),
            methods,
            methods_by_name,
            priorities,
            forms,
            hash: hash_of(&schema.without_docs().into_version_1()),
            shapes_hash: hash_of(&schema.without_docs()),
            schema,
            problems,
        }
    }

    /// Fails if the program's types contradict each other.
    pub(crate) fn check(&self) -> Result<()> {
        if self.problems.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Schema, self.problems.join("\n"))) }
    }

    /// The methods of one type, in the order of its `TypeInfo::methods`.
    pub(crate) fn methods_of(&self, type_index: TypeIndex) -> &[Method] {
        methods_of(&self.methods, type_index)
    }

    /// The methods that have this name, or this full name.
    pub(crate) fn methods_named(&self, name: &str) -> impl Iterator<Item = &Method> {
        self.methods_by_name.get(name).into_iter().flatten().map(|&index| &self.methods[index])
    }

    /// The descriptions of a method's type and of the method.
    pub(crate) fn info(&self, method: &Method) -> (&TypeInfo, &MethodInfo) {
        let type_info = &self.schema.types[method.type_index.get()];
        let first = self.methods_of(method.type_index)[0].index;
        (type_info, &type_info.methods[method.index.get() - first.get()])
    }

    #[inline]
    pub(crate) fn method(&self, descriptor: &MethodDescriptor) -> &Method {
        &self.methods[descriptor.method_index()]
    }
}

fn methods_of(methods: &[Method], type_index: TypeIndex) -> &[Method] {
    let start = methods.partition_point(|method| method.type_index < type_index);
    &methods[start..methods.partition_point(|method| method.type_index <= type_index)]
}

fn type_of(method: &MethodDescriptor) -> TypeIndex {
    (method.type_descriptor)().type_index()
}

/// Builds the schema from sorted types and methods.
fn describe(types: &[&TypeDescriptor], mut methods: &[&MethodDescriptor]) -> Schema {
    let mut tracer = Tracer::default();
    let describe_type = |descriptor: &&TypeDescriptor| {
        let (own, rest) =
            methods.split_at(methods.partition_point(|method| type_of(method) == descriptor.type_index()));
        methods = rest;
        TypeInfo::new(descriptor, own, &mut tracer)
    };
    let types = types.iter().map(describe_type).collect();
    Schema { version: SCHEMA_VERSION, types, shapes: tracer.into_definitions() }
}

fn hash_of(schema: &Schema) -> u64 {
    let mut table = Vec::new();
    codec::encode_own(schema, &mut table);
    fnv1a(&table)
}

fn useless_precision(schema: &Schema) -> impl Iterator<Item = String> {
    let may_be_float = |shape: &Shape| matches!(shape, Shape::F32 | Shape::F64 | Shape::Any);
    let fields = schema.types.iter().flat_map(|info| info.fields.iter().map(move |field| (info, field)));
    fields
        .filter(move |(_, field)| {
            field.precision.is_some() && !field.shape.descendants(&schema.shapes).any(may_be_float)
        })
        .map(|(info, field)| {
            format!(
                "`{}.{}` is a `{}`, which holds no float; remove its `precision`",
                info.name, field.name, field.type_name
            )
        })
}

/// The macro finds this within one block of methods, but not across blocks.
fn second_pace(info: &TypeInfo) -> Option<String> {
    let mut paced = info.methods.iter().filter(|method| method.pace.is_some()).map(|method| &method.name);
    let (first, second) = paced.next().zip(paced.next())?;
    Some(format!("`{0}.{first}` and `{0}.{second}` both have a `pace`; only one method of a type may", info.name))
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
        let [first, other] =
            [first, other].map(|method| format!("{}.{}", (method.type_descriptor)().name, method.name));
        problems
            .push(format!("`{first}` and `{other}` give the channel `{channel}` different priorities; state it once"));
    }
    first.priority.unwrap_or(0)
}
