//! Reads and checks a struct and its `#[remote(..)]` attributes.

use proc_macro2::{Ident, TokenTree};
use syn::{Attribute, Data, DeriveInput, Field, LitStr, Member, Path, ext::IdentExt, meta::ParseNestedMeta};

use super::migrations::{self, Migration};
use crate::{
    errors::{Errors, set_once, unknown},
    syntax::{alias, flag, key_name, positive_number, read_keys, step_size, ungrouped, value},
};

pub(super) const MAX_FIELDS: usize = 64;
const TYPE_KEYS: &[&str] = &["name", "singleton", "durable", "importance", "alias", "migrate", "crate"];
const FIELD_KEYS: &[&str] = &[
    "latest",
    "precision",
    "rewind",
    "everyone",
    "owner_only",
    "group_only",
    "server_only",
    "skip",
    "position",
    "with",
    "alias",
    "migrate",
];

pub(super) struct RemoteType<'a> {
    pub(super) input: &'a DeriveInput,
    pub(super) name: String,
    pub(super) aliases: Vec<LitStr>,
    pub(super) singleton: bool,
    pub(super) durable: bool,
    pub(super) importance: f32,
    pub(super) farcall: Option<Path>,
    pub(super) fields: Vec<RemoteField<'a>>,
    pub(super) position: Option<Member>,
    pub(super) migrations: Vec<Migration>,
}

pub(super) struct RemoteField<'a> {
    pub(super) field: &'a Field,
    pub(super) member: Member,
    /// The name of the field's variant of `Holders`.
    pub(super) holders: &'static str,
    pub(super) latest: bool,
    pub(super) precision: Option<f64>,
    pub(super) rewind: bool,
    /// The module that encodes the field, in place of the serde traits of its type.
    pub(super) with: Option<Path>,
    /// The `skip` in a `#[serde(skip)]`, if nothing says who holds the field.
    pub(super) serde_skip: Option<Ident>,
    pub(super) aliases: Vec<LitStr>,
}

fn each_key(attrs: &[Attribute], errors: &mut Errors, mut read: impl FnMut(ParseNestedMeta<'_>) -> syn::Result<()>) {
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("remote")) {
        errors.record(read_keys(attr, &mut read));
    }
}

pub(super) fn remote_type<'a>(input: &'a DeriveInput, errors: &mut Errors) -> RemoteType<'a> {
    let mut name = None;
    let mut singleton = None;
    let mut importance = None;
    let mut farcall = None;
    let mut durable = None;
    let mut aliases = Vec::new();
    let mut migrations = Vec::new();
    each_key(&input.attrs, errors, |key| match key_name(&key).as_str() {
        "name" => set_once(&mut name, &key, wire_name(&key)?),
        "singleton" => set_once(&mut singleton, &key, flag(&key)?),
        "durable" => set_once(&mut durable, &key, flag(&key)?),
        "alias" => alias(&mut aliases, &key),
        "migrate" => migrations::parse(&key, None).map(|migration| migrations.push(migration)),
        "importance" => set_once(&mut importance, &key, positive_number(&key)?),
        "crate" => {
            set_once(&mut farcall, &key, value(&key, "the path of the `farcall` crate, as in `crate = net::farcall`")?)
        }
        word if FIELD_KEYS.contains(&word) => Err(key.error(format!("`{word}` belongs on a field, not on the type"))),
        _ => Err(unknown("key", &key.path, TYPE_KEYS)),
    });
    let mut remote = RemoteType {
        input,
        name: name.unwrap_or_else(|| input.ident.unraw().to_string()),
        aliases,
        singleton: singleton.is_some(),
        durable: durable.is_some(),
        importance: importance.unwrap_or(1.0),
        farcall,
        fields: Vec::new(),
        position: None,
        migrations,
    };
    if !input.generics.params.is_empty() {
        errors.add(
            &input.generics,
            "a remote type cannot be generic, because it is registered by one name; use concrete types",
        );
    } else if let Data::Struct(data) = &input.data {
        for (field, member) in data.fields.iter().zip(data.fields.members()) {
            add_field(&mut remote, field, member, errors);
        }
    } else {
        errors.add(&input.ident, "a remote type must be a struct; make this a field of one");
    }
    migrations::sort_and_check(&mut remote.migrations, errors);
    remote
}

fn wire_name(key: &ParseNestedMeta<'_>) -> syn::Result<String> {
    let name: LitStr = value(key, "a string, as in `name = \"lobby.Chat\"`")?;
    let is_plain =
        |text: String| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
    if is_plain(name.value()) {
        return Ok(name.value());
    }
    Err(syn::Error::new_spanned(name, "a wire name has only letters, digits, `_` and `.`, as in \"lobby.Chat\""))
}

fn add_field<'a>(remote: &mut RemoteType<'a>, field: &'a Field, member: Member, errors: &mut Errors) {
    let mut holders = None::<String>;
    let mut latest = None;
    let mut precision = None;
    let mut rewind = None;
    let mut with = None;
    let mut position = None;
    let mut aliases = Vec::new();
    let mut migrations = Vec::new();
    each_key(&field.attrs, errors, |key| match key_name(&key).as_str() {
        "latest" => set_once(&mut latest, &key, flag(&key)?),
        "rewind" => set_once(&mut rewind, &key, flag(&key)?),
        "precision" => set_once(&mut precision, &key, (key.path.clone(), step_size(&key)?)),
        "alias" => alias(&mut aliases, &key),
        "migrate" => migrations::parse(&key, Some(remote.fields.len())).map(|migration| migrations.push(migration)),
        "position" => set_once(&mut position, &key, flag(&key)?),
        "with" => {
            set_once(&mut with, &key, value(&key, "a module with `serialize` and `deserialize`, as in `with = hex`")?)
        }
        word @ ("everyone" | "owner_only" | "group_only" | "server_only" | "skip") => {
            match holders.replace(word.into()) {
                Some(other) => Err(key.error(format!("`{word}` and `{other}` both say who holds the field; keep one"))),
                None => flag(&key).map(drop),
            }
        }
        word if TYPE_KEYS.contains(&word) => Err(key.error(format!("`{word}` belongs on the type, not on a field"))),
        _ => Err(unknown("key", &key.path, FIELD_KEYS)),
    });
    if let Some(key) = position
        && remote.position.replace(member.clone()).is_some()
    {
        errors.add(key, "a type has one `position`; remove it from one of the fields");
    }
    if let (Some(key), Some(word @ ("server_only" | "skip"))) = (&latest, holders.as_deref()) {
        errors.add(key, format!("a `{word}` field is never sent; remove `latest`"));
    }
    if let (Some((key, _)), None) = (&precision, &latest) {
        errors.add(key, "`precision` is for a value that moves; write `#[remote(latest, precision = ..)]`");
    }
    if let (Some(key), None) = (&rewind, &latest) {
        errors.add(key, "`rewind` is for a value that moves; write `#[remote(latest, rewind)]`");
    }
    if let (Some(migration), Some("skip")) = (migrations.first(), holders.as_deref()) {
        errors.add(&migration.key, "a `skip` field is never saved; remove `migrate`");
    }
    if let (Some(module), Some("skip")) = (&with, holders.as_deref()) {
        errors.add(module, "a `skip` field is never encoded; remove `with`");
    }
    let serde_skip = serde_skip(&field.attrs).filter(|_| holders.is_none());
    let holders = match holders.as_deref() {
        Some("skip") => return,
        Some("owner_only") => "Owner",
        Some("group_only") => "Group",
        Some("server_only") => "Server",
        _ => "Everyone",
    };
    if remote.fields.len() == MAX_FIELDS {
        errors.add(
            &member,
            "a type has at most 64 fields that are not `skip`; group some in a struct, or move them to a part",
        );
    }
    remote.migrations.append(&mut migrations);
    let precision = precision.map(|(_, precision)| precision);
    let [latest, rewind] = [latest, rewind].map(|key| key.is_some());
    remote.fields.push(RemoteField { field, member, holders, latest, precision, rewind, with, serde_skip, aliases });
}

/// Finds the key with which a field keeps serde from writing it.
fn serde_skip(attrs: &[Attribute]) -> Option<Ident> {
    let lists =
        attrs.iter().filter(|attr| attr.path().is_ident("serde")).filter_map(|attr| attr.meta.require_list().ok());
    lists.flat_map(|list| ungrouped(list.tokens.clone())).find_map(|token| match token {
        TokenTree::Ident(key) if key == "skip" || key == "skip_serializing" => Some(key),
        _ => None,
    })
}
