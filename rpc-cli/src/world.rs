//! What the client sees, and the names by which a person refers to it.

use std::collections::BTreeMap;

use farcall::{AnyId, Client, PeerId, Schema, TypeInfo, Value};
use farcall_core::internal::inspect::{Inspector, ObservedObject, id_from_bits, id_to_bits};

use crate::failure::{Code, Failure, Outcome};

pub(crate) struct World<'a> {
    pub(crate) inspector: Inspector<'a>,
    pub(crate) me: Option<PeerId>,
}

/// An id as the user typed it: `Ship#68719476743`, `#68719476743` or `68719476743`. In each form, the number may also
/// be only the id's low half, as in `Ship#7`.
#[derive(Clone, Copy)]
pub(crate) struct TypedId<'a> {
    pub(crate) type_name: &'a str,
    number: u64,
}

impl<'a> TypedId<'a> {
    pub(crate) fn parse(word: &'a str) -> Option<Self> {
        let (type_name, number) = word.rsplit_once('#').unwrap_or(("", word));
        Some(Self { type_name, number: number.parse().ok()? })
    }

    pub(crate) fn is_whole(self) -> bool {
        self.number > u32::MAX.into()
    }

    pub(crate) fn fits(self, id: AnyId) -> bool {
        self.number == if self.is_whole() { id_to_bits(id) } else { short(id_to_bits(id)) }
    }
}

/// Returns the low half of an id. It is unique only among the ids that one run of one server has made.
fn short(bits: u64) -> u64 {
    bits & u64::from(u32::MAX)
}

pub(crate) fn peer_bits(peer: PeerId) -> u64 {
    Value::new(&peer).and_then(|value| value.decode()).unwrap_or_default()
}

pub(crate) fn peer_label(bits: u64) -> String {
    if bits == 0 { "server".into() } else { format!("peer#{bits}") }
}

impl<'a> World<'a> {
    pub(crate) fn new(client: &'a mut Client) -> Outcome<Self> {
        let me = client.peer_id();
        let inspector =
            Inspector::of(client).ok_or_else(|| Failure::new(Code::Connection, "the server sent no table"))?;
        Ok(Self { inspector, me })
    }

    pub(crate) fn schema(&self) -> &Schema {
        self.inspector.schema()
    }

    pub(crate) fn types(&self) -> &[TypeInfo] {
        self.schema().types()
    }

    pub(crate) fn objects(&self) -> &BTreeMap<AnyId, ObservedObject> {
        self.inspector.objects()
    }

    /// Returns the type indices of the object's parts. There are none if the object is not in sight.
    pub(crate) fn parts(&self, id: AnyId) -> impl Iterator<Item = usize> {
        self.objects().get(&id).into_iter().flat_map(|object| &object.parts).map(|part| part.type_index)
    }

    pub(crate) fn is_mine(&self, id: AnyId) -> bool {
        self.objects().get(&id).is_some_and(|object| Some(object.owner) == self.me)
    }

    pub(crate) fn label(&self, id: AnyId) -> String {
        match self.parts(id).next().or_else(|| self.types().iter().position(|info| info.singleton_id() == Some(id))) {
            Some(type_index) => self.label_as(id, type_index),
            None => id.to_string(),
        }
    }

    /// Returns a label such as `Ship#68719476743`. It begins with the type, because a shell treats a word that begins
    /// with `#` as a comment.
    pub(crate) fn label_as(&self, id: AnyId, type_index: usize) -> String {
        let info = &self.types()[type_index];
        if info.singleton_id() == Some(id) { info.name.clone() } else { format!("{}{id}", info.name) }
    }

    pub(crate) fn find_type(&self, name: &str) -> Outcome<usize> {
        let names = || self.types().iter().map(|info| info.name.as_str());
        names().position(|known| known == name).ok_or_else(|| Failure::unknown("type", name, names()))
    }

    /// Returns the object that a word names. If the word also names a type, returns that type's index too.
    pub(crate) fn find(&self, word: &str) -> Outcome<(AnyId, Option<usize>)> {
        if TypedId::parse(word).is_some() {
            return self.find_by_id(word);
        }
        let type_index = self.find_type(word)?;
        let all: Vec<_> =
            self.objects().keys().copied().filter(|&id| self.parts(id).any(|part| part == type_index)).collect();
        let mine: Vec<_> = all.iter().copied().filter(|&id| self.is_mine(id)).collect();
        match if mine.is_empty() { &all[..] } else { &mine[..] } {
            [] => Err(Failure::usage(format_args!("no `{word}` is in sight"))),
            &[id] => Ok((id, Some(type_index))),
            several => Err(ambiguous(word, several.iter().map(|&id| self.label_as(id, type_index)))),
        }
    }

    pub(crate) fn find_by_id(&self, word: &str) -> Outcome<(AnyId, Option<usize>)> {
        let missing =
            || Failure::usage(format_args!("no object `{word}` is in sight")).hint("`objects` lists those that are");
        let typed = TypedId::parse(word).ok_or_else(missing)?;
        let type_index = match self.find_type(typed.type_name) {
            Ok(type_index) => Some(type_index),
            // A game's log shows the type's Rust name, which may not be its name in the schema.
            Err(_) if typed.type_name.is_empty() || typed.is_whole() => None,
            Err(unknown) => return Err(unknown),
        };
        match self.objects().keys().copied().filter(|&id| typed.fits(id)).collect::<Vec<_>>()[..] {
            [] => Err(missing()),
            [id] if type_index.is_none_or(|type_index| self.parts(id).any(|part| part == type_index)) => {
                Ok((id, type_index))
            }
            [id] => Err(Failure::usage(format_args!("`{}` has no `{}` part", self.label(id), typed.type_name))),
            ref several => Err(ambiguous(word, several.iter().map(|&id| self.label(id)))),
        }
    }

    /// Reads an object's id as an argument. An object that is named by its whole number, or a singleton, need not be
    /// in sight.
    pub(crate) fn id_argument(&self, word: &str) -> Outcome<AnyId> {
        match TypedId::parse(word).filter(|typed| typed.is_whole()) {
            Some(typed) => Ok(id_from_bits(typed.number)),
            None => self.find(word).map(|(id, _)| id).or_else(|failure| {
                self.types().iter().find(|info| info.name == word).and_then(TypeInfo::singleton_id).ok_or(failure)
            }),
        }
    }

    /// Returns the number of an id that is written with a `#`, if the word is clearly an id and not other text.
    pub(crate) fn bits_of_label(&self, word: &str) -> Option<u64> {
        let typed = TypedId::parse(word).filter(|_| word.contains('#'))?;
        if typed.is_whole() && (typed.type_name == "peer" || self.find_type(typed.type_name).is_ok()) {
            return Some(typed.number);
        }
        self.find_by_id(word).ok().map(|(id, _)| id_to_bits(id))
    }

    pub(crate) fn peer_argument(&self, word: &str) -> Option<u64> {
        let me = peer_bits(self.me?);
        match word {
            "me" => Some(me),
            "server" | "0" => Some(0),
            _ => {
                let typed = TypedId::parse(word).filter(|typed| matches!(typed.type_name, "" | "peer"))?;
                Some(if typed.is_whole() { typed.number } else { me - short(me) + typed.number })
            }
        }
    }
}

fn ambiguous(word: &str, labels: impl ExactSizeIterator<Item = String>) -> Failure {
    const MAX_SHOWN: usize = 8;
    let count = labels.len();
    let shown = labels.take(MAX_SHOWN).collect::<Vec<_>>().join(", ");
    let more = if count > MAX_SHOWN { ", ..." } else { "" };
    Failure::usage(format_args!("`{word}` could be any of {count} objects"))
        .hint(format_args!("name one: {shown}{more}"))
}
