//! Works out the form of a value from the name of its Rust type. That is all there is where the shape is `Any`.

/// The limit on nesting in a type's name. Without it, a server's schema could overflow the stack.
const MAX_DEPTH: usize = 16;

#[derive(Debug, PartialEq)]
pub(crate) enum TypeHint {
    Text,
    Bool,
    Integer,
    Float,
    Object,
    Peer,
    Option(Box<Self>),
    List(Box<Self>),
    Tuple(Vec<Self>),
    Map(Box<[Self; 2]>),
    Result(Box<[Self; 2]>),
    /// One of the game's own types, or an alias. Its name says nothing about its form.
    Unknown,
}

impl TypeHint {
    pub(crate) fn from_type_name(type_name: &str) -> Self {
        Self::parse(type_name, MAX_DEPTH)
    }

    fn parse(name: &str, depth: usize) -> Self {
        let Some(depth) = depth.checked_sub(1) else { return Self::Unknown };
        let name = name.trim();
        let (head, inner) = name.split_at(name.find(['<', '(', '[']).unwrap_or(name.len()));
        let listed = inner.get(1..inner.len().saturating_sub(1)).unwrap_or_default();
        let mut inside = split_type_list(listed).map(|name| Self::parse(name, depth));
        let mut next = || inside.next().unwrap_or(Self::Unknown);
        match head {
            "String" | "str" | "char" | "PathBuf" => Self::Text,
            "bool" => Self::Bool,
            "u8" | "u16" | "u32" | "u64" | "u128" | "usize" => Self::Integer,
            "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => Self::Integer,
            "f32" | "f64" => Self::Float,
            "Id" if !inner.is_empty() => Self::Object,
            "AnyId" => Self::Object,
            "PeerId" => Self::Peer,
            "Box" | "Arc" | "Rc" | "Reply" => next(),
            "Option" => Self::Option(next().into()),
            "Vec" | "VecDeque" | "HashSet" | "BTreeSet" => Self::List(next().into()),
            "HashMap" | "BTreeMap" | "IndexMap" => Self::Map([next(), next()].into()),
            "Result" => Self::Result([next(), next()].into()),
            "" if inner.starts_with('[') => Self::List(next().into()),
            "" if inner.starts_with('(') => Self::Tuple(inside.collect()),
            _ => Self::Unknown,
        }
    }

    /// Returns the hint inside any `Option`s.
    pub(super) fn present(&self) -> &Self {
        if let Self::Option(inner) = self { inner.present() } else { self }
    }

    pub(super) fn item(&self, index: usize) -> &Self {
        match self.present() {
            Self::List(item) => item,
            Self::Tuple(items) => items.get(index).unwrap_or(&Self::Unknown),
            _ => &Self::Unknown,
        }
    }

    pub(super) fn key(&self) -> &Self {
        if let Self::Map(entry) = self.present() { &entry[0] } else { &Self::Unknown }
    }

    pub(super) fn value(&self, key: Option<&str>) -> &Self {
        match (self.present(), key) {
            (Self::Result(sides), Some("Ok")) => &sides[0],
            (Self::Result(pair) | Self::Map(pair), _) => &pair[1],
            _ => &Self::Unknown,
        }
    }
}

/// Splits at the commas and semicolons that no bracket encloses.
pub(crate) fn split_type_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_isize;
    list.split(move |c| {
        depth += isize::from(matches!(c, '<' | '(' | '[')) - isize::from(matches!(c, '>' | ')' | ']'));
        depth == 0 && matches!(c, ',' | ';')
    })
}
