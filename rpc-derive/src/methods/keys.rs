//! Reads the keys of `#[rpc(..)]`.

use proc_macro2::{Ident, TokenTree};
use syn::{Attribute, ExprPath, LitStr, Meta, Path, meta::ParseNestedMeta};

use crate::{
    errors::{Errors, set_once, unknown},
    syntax::{alias, flag, key_name, pace, positive_number, read_keys, value},
};

const KEYS: &[&str] = &[
    "to",
    "from",
    "event",
    "allow_if",
    "rate",
    "unreliable",
    "latest",
    "channel",
    "priority",
    "allow_non_finite",
    "alias",
    "predict",
    "pace",
];

/// The keys of one `#[rpc(..)]`. Each value keeps its token, so that an error can point at it.
#[derive(Default)]
pub(super) struct Keys {
    pub(super) to: Option<Ident>,
    pub(super) from: Option<Ident>,
    pub(super) event: Option<Ident>,
    pub(super) allow_if: Option<ExprPath>,
    pub(super) rate: Option<(Path, f32)>,
    pub(super) unreliable: Option<Path>,
    pub(super) latest: Option<Path>,
    pub(super) channel: Option<LitStr>,
    pub(super) priority: Option<Ident>,
    pub(super) allow_non_finite: Option<Path>,
    pub(super) predict: Option<Path>,
    pub(super) pace: Option<(Path, f32)>,
    pub(super) aliases: Vec<LitStr>,
}

impl Keys {
    pub(super) fn read(attr: &Attribute, errors: &mut Errors) -> Self {
        let mut keys = Self::default();
        let is_read =
            matches!(attr.meta, Meta::Path(_)) || errors.record(read_keys(attr, |key| keys.read_one(&key))).is_some();
        if is_read && keys.to.is_none() {
            errors.add(attr, "say where the method runs: `#[rpc(to = server)]`, `to = all` or `to = peer`");
        }
        keys
    }

    fn read_one(&mut self, key: &ParseNestedMeta<'_>) -> syn::Result<()> {
        match key_name(key).as_str() {
            "to" => set_once(&mut self.to, key, word(key, &["server", "all", "peer"])?),
            "from" => set_once(&mut self.from, key, word(key, &["server", "owner", "anyone"])?),
            "priority" => set_once(&mut self.priority, key, word(key, &["low", "normal", "high"])?),
            "event" => set_once(&mut self.event, key, value(key, "the name of a new type, as in `event = Moved`")?),
            "allow_if" => {
                set_once(&mut self.allow_if, key, value(key, "a function, as in `allow_if = Self::is_alive`")?)
            }
            "channel" => set_once(&mut self.channel, key, value(key, "a string, as in `channel = \"chat\"`")?),
            "rate" => set_once(&mut self.rate, key, (key.path.clone(), positive_number(key)?)),
            "unreliable" => set_once(&mut self.unreliable, key, flag(key)?),
            "alias" => alias(&mut self.aliases, key),
            "latest" => set_once(&mut self.latest, key, flag(key)?),
            "allow_non_finite" => set_once(&mut self.allow_non_finite, key, flag(key)?),
            "predict" => set_once(&mut self.predict, key, flag(key)?),
            "pace" => set_once(&mut self.pace, key, (key.path.clone(), pace(key)?)),
            _ => Err(unknown("key", &key.path, KEYS)),
        }
    }

    pub(super) fn to(&self) -> String {
        self.to.as_ref().map_or_else(|| "server".into(), Ident::to_string)
    }

    pub(super) fn from(&self) -> String {
        let default = if self.to() == "server" { "owner" } else { "server" };
        self.from.as_ref().map_or_else(|| default.into(), Ident::to_string)
    }
}

fn word(key: &ParseNestedMeta<'_>, known: &[&str]) -> syn::Result<Ident> {
    match value(key, &format!("one of `{}`", known.join("`, `")))? {
        TokenTree::Ident(word) if known.iter().any(|known| word == known) => Ok(word),
        TokenTree::Ident(word) if word == "owner" && known.contains(&"peer") => Err(syn::Error::new_spanned(
            word,
            "write `to = peer`: it runs on the owner, unless `to(peer)` names another",
        )),
        other => Err(unknown("value", other, known)),
    }
}
