//! The rules by which two builds understand each other. docs/versions.md states them.

use super::schema::{ArgInfo, FieldInfo, MethodInfo, Schema, TypeInfo};
use crate::vocabulary::text::clip;

/// A type, a field or a method: something that has a name, and may have had others.
pub trait Aliased {
    /// Its name, then its aliases.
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

aliased!(TypeInfo, FieldInfo, MethodInfo);

/// For each of `theirs`, the index of the same thing in `ours`. No two get the same, and a name beats an alias.
pub fn pair<T: Aliased>(theirs: &[T], ours: &[T]) -> Vec<Option<usize>> {
    let same_name = |one: &T, other: &T| one.names().next() == other.names().next();
    let shares_name = |one: &T, other: &T| one.names().any(|name| other.names().any(|other| other == name));
    let (mut pairs, mut unpaired): (_, Vec<usize>) = (vec![None; theirs.len()], (0..ours.len()).collect());
    for is_same in [&same_name as &dyn Fn(&T, &T) -> bool, &shares_name] {
        unpaired.retain(|&own| {
            let found = pairs.iter_mut().zip(theirs).find(|(pair, other)| pair.is_none() && is_same(&ours[own], other));
            found.map(|(pair, _)| *pair = Some(own)).is_none()
        });
    }
    pairs
}

/// Compares the parts of two builds. Each answer is why they do not fit, if they do not.
pub struct Comparison<'a> {
    /// What to call the first build and the second, as in "on the server".
    sides: [&'a str; 2],
    /// The names that one type has had. `Id<Ship>` is `Id<Vessel>` after a rename.
    renamed: Vec<Vec<&'a str>>,
}

impl<'a> Comparison<'a> {
    /// Each method takes the first build's item first.
    pub fn new(builds: [&'a Schema; 2], sides: [&'a str; 2]) -> Self {
        /// More than any game has; a hostile table could make the comparison slow.
        const MOST_RENAMES: usize = 1_024;
        let with_aliases = builds.into_iter().rev().flat_map(Schema::types).filter(|of| !of.aliases.is_empty());
        let bare = |name: &'a str| name.rsplit('.').next().unwrap_or(name);
        let renamed = with_aliases.take(MOST_RENAMES).map(|of| of.names().take(16).map(bare).collect()).collect();
        Self { sides, renamed }
    }

    fn is_same_type(&self, one: &str, other: &str) -> bool {
        let is_mark = |c: char| !c.is_alphanumeric() && c != '_';
        let is_same_word = |(one, other): (&str, &str)| {
            one == other || self.renamed.iter().any(|names| names.contains(&one) && names.contains(&other))
        };
        one.matches(is_mark).eq(other.matches(is_mark))
            && one.split(is_mark).zip(other.split(is_mark)).all(is_same_word)
    }

    /// A type, with the fields that both builds have.
    pub fn types(&self, one: &TypeInfo, other: &TypeInfo) -> Option<String> {
        let [here, there] = self.sides;
        if one.singleton != other.singleton {
            return Some(clip(format_args!("`{}` is a singleton in only one of the two builds", other.name)));
        }
        if one.singleton_id() != other.singleton_id() {
            return Some(clip(format_args!(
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
                clip(format_args!(
                    "`{}.{}` differs in its type or attributes: `{}` {here}, `{}` {there}",
                    other.name, own.name, field.type_name, own.type_name
                ))
            })
        })
    }

    /// A method, whose `name` is `Type.method`.
    pub fn methods(&self, name: &str, one: &MethodInfo, other: &MethodInfo) -> Option<String> {
        let [here, there] = self.sides;
        if (one.to, one.delivery) != (other.to, other.delivery) {
            return Some(clip(format_args!("`{name}` has another `to =` or delivery {here} than {there}")));
        }
        let is_same = |(one, other): (&ArgInfo, &ArgInfo)| {
            one.name == other.name && self.is_same_type(&one.type_name, &other.type_name)
        };
        let shared = one.args.len().min(other.args.len());
        let mut added = one.args[shared..].iter().chain(&other.args[shared..]);
        let [returns, other_returns] = [one, other].map(|method| method.returns.as_deref().unwrap_or("()"));
        let fits = one.args.iter().zip(&other.args).all(is_same)
            && one.args.len().max(other.args.len()) <= MOST_ARGS
            && added.all(ArgInfo::is_optional)
            && self.is_same_type(returns, other_returns);
        (!fits).then(|| clip(format_args!("`{name}` is `{one}` {here} and `{other}` {there}")))
    }
}

/// What a method may have, and what the shortest array header can count.
pub(crate) const MOST_ARGS: usize = 15;
