//! The entries of a `Repeat` frame: changes that differ from the change before them only in their part and their floats.

use std::{mem, ops::Range};

use super::{
    fields::Fields,
    varint::{Cursor, Malformed, put},
};
use crate::types::Handle;

/// Tells which changes can repeat the one before them.
#[derive(Default)]
pub(crate) struct RepeatWriter {
    /// The last change, without its floats.
    template: Vec<u8>,
    next_template: Vec<u8>,
    template_number: u64,
}

impl RepeatWriter {
    /// Appends a change as an entry, and returns a number. The entry may follow any change that got the same number.
    pub(crate) fn write_entry(&mut self, out: &mut Vec<u8>, handle: Handle, fields: Fields<'_>) -> u64 {
        put(out, handle.0);
        self.next_template.clear();
        let mut copied = 0;
        fields.for_each_float(|float| {
            self.next_template.extend_from_slice(&fields.0[copied..float.start]);
            copied = float.end;
            out.extend_from_slice(&fields.0[float]);
        });
        self.next_template.extend_from_slice(&fields.0[copied..]);
        if self.next_template != self.template {
            mem::swap(&mut self.next_template, &mut self.template);
            self.template_number += 1;
        }
        self.template_number
    }
}

/// Turns the entries of one frame back into changes.
pub(crate) struct RepeatReader<'a> {
    entries: Cursor<'a>,
    fields: Vec<u8>,
    floats: Vec<Range<usize>>,
}

impl<'a> RepeatReader<'a> {
    pub(crate) fn new(repeated: Fields<'_>, entries: &'a [u8]) -> Self {
        let mut floats = Vec::new();
        repeated.for_each_float(|float| floats.push(float));
        Self { entries: Cursor(entries), fields: repeated.0.to_vec(), floats }
    }

    pub(crate) fn unread_bytes(&self) -> usize {
        self.entries.0.len()
    }

    /// Returns the next change, and the length of its entry.
    pub(crate) fn read_entry(&mut self) -> Result<(Handle, Fields<'_>, usize), Malformed> {
        let before = self.unread_bytes();
        let handle = Handle(self.entries.number()?);
        for float in &self.floats {
            self.fields[float.clone()].copy_from_slice(self.entries.bytes(float.len() as u64)?);
        }
        Ok((handle, Fields(&self.fields), before - self.unread_bytes()))
    }
}
