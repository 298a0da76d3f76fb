//! The compact form of each field, each method's arguments and each answer, worked out from a schema's shapes.

use std::collections::HashMap;

use super::{
    info::{MethodInfo, Schema, TypeInfo},
    shape::Shape,
};
use crate::codec::{Form, NameTable, Names, Node, NodeId};

/// Types, fields and methods are numbered as on the wire. An unknown number has the plain form.
pub(crate) struct ValueForms {
    table: NameTable,
    fields: Vec<Vec<NodeId>>,
    args: Vec<NodeId>,
    answers: Vec<NodeId>,
}

static PLAIN: ValueForms =
    ValueForms { table: NameTable::EMPTY, fields: Vec::new(), args: Vec::new(), answers: Vec::new() };

impl ValueForms {
    pub(super) fn new(schema: &Schema) -> Self {
        let mut table = NameTable::EMPTY;
        let named = schema.shapes.keys().map(|name| (name.as_str(), table.add(Node::Plain))).collect();
        let mut builder = Builder { table, named };
        for (name, shape) in &schema.shapes {
            let node = builder.node(shape);
            builder.table.replace(builder.named[name.as_str()], node);
        }
        let methods = || schema.types.iter().flat_map(|info| &info.methods);
        let fields_of = |info: &TypeInfo| info.fields.iter().map(|field| builder.add(&field.shape)).collect();
        let fields = schema.types.iter().map(fields_of).collect();
        let args_of = |method: &MethodInfo| Shape::Tuple(method.args.iter().map(|arg| arg.shape.clone()).collect());
        let args = methods().map(|method| builder.add(&args_of(method))).collect();
        let answers = methods().map(|method| builder.add(&method.returns_shape)).collect();
        Self { table: builder.table, fields, args, answers }
    }

    /// The forms in which every value keeps its names.
    #[inline]
    pub(crate) fn plain() -> &'static Self {
        &PLAIN
    }

    #[inline]
    fn form(&self, node: Option<&NodeId>) -> Form<'_> {
        self.table.form(node.copied().unwrap_or(NodeId::PLAIN))
    }

    #[inline]
    pub(crate) fn field(&self, type_number: usize, field: usize) -> Form<'_> {
        self.form(self.fields.get(type_number).and_then(|fields| fields.get(field)))
    }

    #[inline]
    pub(crate) fn args(&self, method: usize) -> Form<'_> {
        self.form(self.args.get(method))
    }

    #[inline]
    pub(crate) fn answer(&self, method: usize) -> Form<'_> {
        self.form(self.answers.get(method))
    }
}

struct Builder<'a> {
    table: NameTable,
    named: HashMap<&'a str, NodeId>,
}

impl Builder<'_> {
    fn add(&mut self, shape: &Shape) -> NodeId {
        match shape {
            Shape::Named(name) => self.named.get(name.as_str()).copied().unwrap_or(NodeId::PLAIN),
            // Nil is never taken for a compact value, so an option needs no node of its own.
            Shape::Option(content) => self.add(content),
            _ => match self.node(shape) {
                Node::Plain => NodeId::PLAIN,
                node => self.table.add(node),
            },
        }
    }

    fn node(&mut self, shape: &Shape) -> Node {
        match shape {
            Shape::Struct(members) => {
                let members = members.iter().map(|member| (member.name.as_str(), self.add(&member.shape)));
                Names::new(members).map_or(Node::Plain, Node::Struct)
            }
            Shape::Enum(variants) => {
                let variants = variants.iter().map(|variant| {
                    (variant.name.as_str(), variant.shape.as_ref().map_or(NodeId::PLAIN, |shape| self.add(shape)))
                });
                Names::new(variants).map_or(Node::Plain, Node::Enum)
            }
            _ => {
                let children: Vec<NodeId> = shape.children().into_iter().map(|child| self.add(child)).collect();
                match (shape, &children[..]) {
                    _ if children.iter().all(|&child| child == NodeId::PLAIN) => Node::Plain,
                    (Shape::List(_) | Shape::Array(..), &[item]) => Node::List(item),
                    (Shape::Map(..), &[key, value]) => Node::Map([key, value]),
                    (Shape::Tuple(_), _) => Node::Tuple(children),
                    _ => Node::Plain,
                }
            }
        }
    }
}
