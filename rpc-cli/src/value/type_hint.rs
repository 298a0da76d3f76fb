//! Works out the form of a value from the name of its Rust type. That is all there is where the shape is `Any`.

use farcall_core::internal::inspect::Shape;

use crate::type_name::TypeName;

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
        Self::from_shape(&TypeName::parse(type_name).shape())
    }

    /// It knows the shapes that [`TypeName::shape`] gives.
    fn from_shape(shape: &Shape) -> Self {
        let mut inside = shape.children().into_iter().map(Self::from_shape);
        let mut next = || inside.next().unwrap_or(Self::Unknown);
        match shape {
            Shape::String => Self::Text,
            Shape::Bool => Self::Bool,
            Shape::U8 | Shape::I32 | Shape::I128 => Self::Integer,
            Shape::F64 => Self::Float,
            Shape::Id => Self::Object,
            Shape::Peer => Self::Peer,
            Shape::Option(_) => Self::Option(next().into()),
            Shape::List(_) | Shape::Array(..) => Self::List(next().into()),
            Shape::Map(..) => Self::Map([next(), next()].into()),
            Shape::Enum(_) => Self::Result([next(), next()].into()),
            Shape::Tuple(_) | Shape::Unit => Self::Tuple(inside.collect()),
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
