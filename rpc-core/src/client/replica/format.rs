//! How one server numbers and encodes what it sends.

use std::sync::Arc;

use crate::schema::{Schema, SchemaMap, ValueForms};

pub(super) struct ServerFormat {
    pub(super) schema_map: Arc<SchemaMap>,
    has_shapes: bool,
}

impl ServerFormat {
    /// A server sends its schema only if it differs from the client's.
    pub(super) fn new(server_schema: Option<&Schema>, has_shapes: bool) -> Self {
        let schema_map = server_schema.map_or_else(SchemaMap::identical, |schema| Arc::new(SchemaMap::new(schema)));
        Self { schema_map, has_shapes }
    }

    /// The forms in which values travel on this connection, in both directions.
    #[inline]
    pub(super) fn forms(&self) -> &ValueForms {
        if self.has_shapes { self.schema_map.forms() } else { ValueForms::plain() }
    }

    #[inline]
    pub(super) fn precision(&self, type_number: usize, field_number: usize) -> Option<f64> {
        self.schema_map.precision(type_number, field_number)
    }
}
