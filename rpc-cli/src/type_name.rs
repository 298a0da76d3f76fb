//! Reads the name of a Rust type. Only the name says what an id points to, and a dump of version 1 has nothing else.

use farcall_core::internal::inspect::{Shape, Variant};

/// The limit on nesting in a name. Without it, a server's schema could overflow the stack.
const MAX_DEPTH: usize = 16;

/// A name such as `Vec<Id<Ship>>`. The head of a tuple is `(`, and that of an array is `[`.
#[derive(Default)]
pub(crate) struct TypeName<'a> {
    pub(crate) head: &'a str,
    args: Vec<Self>,
}

static UNKNOWN: TypeName<'static> = TypeName { head: "", args: Vec::new() };

impl<'a> TypeName<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        Self::parse_within(text, MAX_DEPTH)
    }

    fn parse_within(text: &'a str, depth: usize) -> Self {
        let Some(depth) = depth.checked_sub(1) else { return Self::default() };
        let text = text.trim();
        let Some(open) = text.find(['<', '(', '[']) else { return Self { head: text, args: Vec::new() } };
        let listed = split_type_list(text.get(open + 1..text.len() - 1).unwrap_or_default());
        let mut args = listed.filter(|arg| !arg.trim().is_empty()).map(|arg| Self::parse_within(arg, depth));
        match &text[..open.max(1)] {
            "Box" | "Arc" | "Rc" | "Reply" | "ReplyStream" => args.next().unwrap_or_default(),
            head => Self { head, args: args.collect() },
        }
    }

    /// Returns the name of what is at this position inside the type, if the type is one of the standard containers.
    pub(crate) fn arg(&self, index: usize) -> &Self {
        let is_standard =
            matches!(self.head, "Id" | "Option" | "Result" | "(" | "[") || self.is_list() || self.is_map();
        self.args.get(index).filter(|_| is_standard).unwrap_or(&UNKNOWN)
    }

    fn is_list(&self) -> bool {
        matches!(self.head, "Vec" | "VecDeque" | "HashSet" | "BTreeSet")
    }

    fn is_map(&self) -> bool {
        matches!(self.head, "HashMap" | "BTreeMap" | "IndexMap")
    }

    /// Returns the shape, as far as the name tells it. Numbers that TypeScript holds alike get the same shape.
    pub(crate) fn shape(&self) -> Shape {
        let inner = |index| Box::new(self.arg(index).shape());
        let variant = |name: &str, index| Variant { name: name.into(), shape: Some(self.arg(index).shape()) };
        match self.head {
            "String" | "str" | "char" | "PathBuf" => Shape::String,
            "bool" => Shape::Bool,
            "u8" => Shape::U8,
            "u16" | "u32" | "i8" | "i16" | "i32" => Shape::I32,
            "f32" | "f64" => Shape::F64,
            "u64" | "u128" | "usize" | "i64" | "i128" | "isize" => Shape::I128,
            "Id" if !self.args.is_empty() => Shape::Id,
            "AnyId" => Shape::Id,
            "PeerId" => Shape::Peer,
            "Option" => Shape::Option(inner(0)),
            "Result" if !self.args.is_empty() => Shape::Enum(vec![variant("Ok", 0), variant("Err", 1)]),
            "(" if self.args.is_empty() => Shape::Unit,
            "(" => Shape::Tuple(self.args.iter().map(Self::shape).collect()),
            "[" => match self.arg(1).head.parse() {
                Ok(length) => Shape::Array(inner(0), length),
                Err(_) => Shape::List(inner(0)),
            },
            _ if self.is_list() => Shape::List(inner(0)),
            _ if self.is_map() => Shape::Map(inner(0), inner(1)),
            _ => Shape::Any,
        }
    }
}

/// Splits at the commas and semicolons that no bracket encloses.
fn split_type_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_isize;
    list.split(move |c| {
        depth += isize::from(matches!(c, '<' | '(' | '[')) - isize::from(matches!(c, '>' | ')' | ']'));
        depth == 0 && matches!(c, ',' | ';')
    })
}
