//! The rules that decide whether two builds are compatible. docs/versions.md states them.

use super::{
    info::{ArgInfo, FieldInfo, MethodInfo, Schema, TypeInfo},
    shape::Member,
};
use crate::types::truncate;

/// A type, a field, a method or a member of a struct. Each has a name, and may have aliases from before a rename.
pub trait Aliased {
    /// Returns the name, and then the aliases.
    fn names(&self) -> impl Iterator<Item = &str>;
}

macro_rules! aliased {
    ($($info:ty),*) => {$(
        impl Aliased for $info {
            fn names(&self) -> impl Iterator<Item = &str> {
                [&self.name].into_iter().chain(&self.aliases).map(String::as_str)
            }
        }
    )*};
}

aliased!(TypeInfo, FieldInfo, MethodInfo, Member);

/// For each item of `theirs`, returns the index of the matching item of `ours`. No index is used twice. A match by name
/// has priority over a match by alias.
pub fn pair<T: Aliased>(theirs: &[T], ours: &[T]) -> Vec<Option<usize>> {
    let same_name = |one: &T, other: &T| one.names().next() == other.names().next();
    let shares_name = |one: &T, other: &T| one.names().any(|name| other.names().any(|other| other == name));
    let mut pairs = vec![None; theirs.len()];
    let mut unpaired: Vec<usize> = (0..ours.len()).collect();
    for is_same in [&same_name as &dyn Fn(&T, &T) -> bool, &shares_name] {
        unpaired.retain(|&own| {
            let found = pairs.iter_mut().zip(theirs).find(|(pair, other)| pair.is_none() && is_same(&ours[own], other));
            let Some((pair, _)) = found else { return true };
            *pair = Some(own);
            false
        });
    }
    pairs
}

/// Compares the types and methods of two builds. A comparison returns why they are incompatible, or `None` if they
/// match.
pub struct Comparison<'a> {
    /// The words for the first and the second build in messages, such as "on the server".
    sides: [&'a str; 2],
    /// For each renamed type, all the names that it has had. With them, `Id<Ship>` matches `Id<Vessel>` after a rename.
    renamed: Vec<Vec<&'a str>>,
}

impl<'a> Comparison<'a> {
    /// Prepares a comparison. In the other methods, `one` comes from the first build and `other` from the second.
    pub fn new(builds: [&'a Schema; 2], sides: [&'a str; 2]) -> Self {
        /// No real game has this many. Without a cap, a hostile schema could make the comparison slow.
        const MAX_RENAMES: usize = 1_024;
        let with_aliases = builds.into_iter().rev().flat_map(Schema::types).filter(|info| !info.aliases.is_empty());
        let bare = |name: &'a str| name.rsplit('.').next().unwrap_or(name);
        let renamed = with_aliases.take(MAX_RENAMES).map(|info| info.names().take(16).map(bare).collect()).collect();
        Self { sides, renamed }
    }

    /// Compares two Rust types as text. The old and the new name of a renamed type count as equal.
    fn is_same_type(&self, one: &str, other: &str) -> bool {
        let is_punctuation = |c: char| !c.is_alphanumeric() && c != '_';
        let is_same_word = |(one, other): (&str, &str)| {
            one == other || self.renamed.iter().any(|names| names.contains(&one) && names.contains(&other))
        };
        one.matches(is_punctuation).eq(other.matches(is_punctuation))
            && one.split(is_punctuation).zip(other.split(is_punctuation)).all(is_same_word)
    }

    /// Compares two versions of a type, and the fields that both versions have.
    pub fn types(&self, one: &TypeInfo, other: &TypeInfo) -> Option<String> {
        let [here, there] = self.sides;
        if one.singleton != other.singleton {
            return Some(truncate(format_args!("`{}` is a singleton in only one of the two builds", other.name)));
        }
        if one.singleton_id() != other.singleton_id() {
            return Some(truncate(format_args!(
                "the singleton `{}` must keep its first name as its first alias",
                other.name
            )));
        }
        let mut shared = one.fields.iter().zip(pair(&one.fields, &other.fields));
        shared.find_map(|(field, paired)| {
            let own = &other.fields[paired?];
            let is_same = self.is_same_type(&field.type_name, &own.type_name)
                && (field.holders, field.latest) == (own.holders, own.latest);
            (!is_same).then(|| {
                truncate(format_args!(
                    "`{}.{}` differs in its type or attributes: `{}` {here}, `{}` {there}",
                    other.name, own.name, field.type_name, own.type_name
                ))
            })
        })
    }

    /// Compares two versions of a method. `name` is `Type.method`.
    pub fn methods(&self, name: &str, one: &MethodInfo, other: &MethodInfo) -> Option<String> {
        let [here, there] = self.sides;
        if (one.to, one.delivery) != (other.to, other.delivery) {
            return Some(truncate(format_args!("`{name}` has another `to =` or delivery {here} than {there}")));
        }
        let is_same = |(one, other): (&ArgInfo, &ArgInfo)| {
            one.name == other.name && self.is_same_type(&one.type_name, &other.type_name)
        };
        let shared = one.args.len().min(other.args.len());
        let mut added = one.args[shared..].iter().chain(&other.args[shared..]);
        let [returns, other_returns] = [one, other].map(|method| method.returns.as_deref().unwrap_or("()"));
        let fits = one.args.iter().zip(&other.args).all(is_same)
            && one.args.len().max(other.args.len()) <= MAX_ARGS
            && added.all(ArgInfo::is_optional)
            && self.is_same_type(returns, other_returns);
        (!fits).then(|| truncate(format_args!("`{name}` is `{one}` {here} and `{other}` {there}")))
    }
}

/// The most arguments that a method may have. It is the most that MessagePack's shortest array header can count.
pub(crate) const MAX_ARGS: usize = 15;
