//! Parses an `impl` block, and collects its `#[rpc]` methods.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident};
use syn::{
    Attribute, FnArg, GenericArgument, ImplItem, ItemImpl, Pat, PatType, Path, PathArguments, ReturnType, Signature,
    Token, Type, Visibility,
    ext::IdentExt,
    parse::{ParseStream, Parser},
    parse_quote,
};

use super::{conditions::is_removed, keys::Keys};
use crate::{
    errors::{Errors, set_once, unknown},
    syntax::{bare_type, key_name, last_segment, ungrouped, value, without_self},
};

pub(super) struct Block {
    /// The `impl` block, without the `#[rpc]` attributes and without the methods that have no body.
    pub(super) item: ItemImpl,
    pub(super) farcall: Option<Path>,
    /// The name of the enum that `events = Name` asks for.
    pub(super) event_enum: Option<Ident>,
    /// The module that `extends = path` names, which has the first block of the type.
    pub(super) extends: Option<Path>,
    pub(super) methods: Vec<Rpc>,
}

pub(super) struct Rpc {
    pub(super) keys: Keys,
    pub(super) attrs: Vec<Attribute>,
    pub(super) vis: Visibility,
    pub(super) sig: Signature,
    pub(super) has_body: bool,
    pub(super) context: Option<PatType>,
    pub(super) args: Vec<Arg>,
    pub(super) returns: Option<Returns>,
    pub(super) validity: Validity,
}

/// Whether a method has errors, and so how much code can be generated for it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Validity {
    /// The method's argument types cannot be the fields of a struct, so it gets only a placeholder in the proxy.
    Unusable,
    /// An error has been reported for the method. Its proxy and its event are still generated, so that the code that
    /// uses them reports no further errors.
    Invalid,
    /// The method has no errors.
    Valid,
}

pub(super) struct Arg {
    pub(super) written: PatType,
    /// The argument's name, without leading underscores.
    pub(super) name: Ident,
    pub(super) ty: TokenStream,
}

pub(super) struct Returns {
    /// The return type as it was declared.
    pub(super) declared: TokenStream,
    /// The type of the value that the caller gets. For a `Reply<T>` or a `ReplyStream<T>`, this is `T`.
    pub(super) value: TokenStream,
    pub(super) timing: Timing,
}

/// When a method gives its result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timing {
    Now,
    Later,
    Stream,
}

pub(super) fn block(keys: TokenStream, mut item: ItemImpl, errors: &mut Errors) -> Block {
    let mut farcall = None;
    let mut event_enum = None;
    let mut extends = None;
    let read_key = syn::meta::parser(|key| match key_name(&key).as_str() {
        "crate" => {
            set_once(&mut farcall, &key, value(&key, "the path of the `farcall` crate, as in `crate = net::farcall`")?)
        }
        "events" => set_once(&mut event_enum, &key, value(&key, "the name of a new enum, as in `events = ShipEvent`")?),
        "extends" => {
            set_once(&mut extends, &key, value(&key, "the module of the type's first block, as in `extends = super`")?)
        }
        _ => Err(unknown("key", &key.path, &["events", "extends", "crate"])),
    });
    errors.record(read_key.parse2(ungrouped(keys)));

    let mut methods = Vec::new();
    let owner = (*item.self_ty).clone();
    item.items.retain_mut(|item| match item {
        ImplItem::Fn(method) if is_removed(&method.attrs) => false,
        ImplItem::Fn(method) => {
            if let Some(keys) = extract_keys(&mut method.attrs, errors) {
                let rpc = Rpc::new(keys, method.attrs.clone(), method.vis.clone(), method.sig.clone(), &owner);
                if rpc.keys.event.is_some() {
                    // The body need not use the arguments, because the event's listeners may be their only readers.
                    method.attrs.push(parse_quote!(#[allow(unused_variables)]));
                }
                methods.push(rpc);
            }
            true
        }
        ImplItem::Verbatim(tokens) => {
            let Ok((mut attrs, vis, sig)) = declaration.parse2(tokens.clone()) else { return true };
            if is_removed(&attrs) {
                return false;
            }
            let Some(mut keys) = extract_keys(&mut attrs, errors) else { return true };
            keys.event.get_or_insert_with(|| camel_case(&sig.ident));
            methods.push(Rpc { has_body: false, ..Rpc::new(keys, attrs, vis, sig, &owner) });
            false
        }
        _ => true,
    });
    Block { item, farcall, event_enum, extends, methods }
}

fn declaration(input: ParseStream<'_>) -> syn::Result<(Vec<Attribute>, Visibility, Signature)> {
    let parts = (input.call(Attribute::parse_outer)?, input.parse()?, input.parse()?);
    input.parse::<Token![;]>().map(|_| parts)
}

fn extract_keys(attrs: &mut Vec<Attribute>, errors: &mut Errors) -> Option<Keys> {
    let rpcs: Vec<Attribute> = attrs.extract_if(.., |attr| attr.path().is_ident("rpc")).collect();
    if let Some(second) = rpcs.get(1) {
        errors.add(second, "a method has one `#[rpc(..)]`; put all its keys in the first");
    }
    rpcs.first().map(|attr| Keys::read(attr, errors))
}

fn camel_case(name: &Ident) -> Ident {
    let capitalised =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    let text: String = name.unraw().to_string().split('_').map(capitalised).collect();
    syn::parse_str::<Ident>(&text).map_or_else(|_| name.clone(), |_| Ident::new(&text, name.span()))
}

/// If the type is a context or a reference to one, returns the context's name.
pub(super) fn context_name(ty: &Type) -> Option<&Ident> {
    let ty = if let Type::Reference(reference) = bare_type(ty) { &reference.elem } else { ty };
    last_segment(ty)
        .map(|segment| &segment.ident)
        .filter(|name| ["ServerCx", "ClientCx", "Cx", "PredictCx"].iter().any(|cx| name == cx))
}

impl Rpc {
    fn new(keys: Keys, attrs: Vec<Attribute>, vis: Visibility, sig: Signature, owner: &Type) -> Self {
        let typed =
            sig.inputs.iter().filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None });
        let mut typed = typed.filter(|typed| !is_removed(&typed.attrs)).cloned().peekable();
        let context = typed.next_if(|first| context_name(&first.ty).is_some());
        let args = typed.enumerate().map(|(position, written)| Arg::new(written, position, owner)).collect();
        let returns = match &sig.output {
            ReturnType::Type(_, ty) if ty.to_token_stream().to_string() != "()" => Some(Returns::new(ty, owner)),
            _ => None,
        };
        Self { keys, attrs, vis, sig, has_body: true, context, args, returns, validity: Validity::Valid }
    }
}

impl Arg {
    fn new(written: PatType, position: usize, owner: &Type) -> Self {
        let name = match &*written.pat {
            Pat::Ident(pat) => {
                let bare = pat.ident.unraw().to_string().trim_start_matches('_').to_owned();
                let parsed = syn::parse_str::<Ident>(&bare).or_else(|_| syn::parse_str(&format!("r#{bare}")));
                let mut name = parsed.unwrap_or_else(|_| pat.ident.clone());
                name.set_span(pat.ident.span());
                name
            }
            _ => format_ident!("argument_{position}"),
        };
        Self { ty: without_self(&written.ty, owner), name, written }
    }
}

impl Returns {
    fn new(ty: &Type, owner: &Type) -> Self {
        let wrapped = last_segment(ty).and_then(|segment| {
            let timing = match segment.ident.to_string().as_str() {
                "Reply" => Timing::Later,
                "ReplyStream" => Timing::Stream,
                _ => return None,
            };
            let PathArguments::AngleBracketed(generics) = &segment.arguments else { return None };
            let value = generics.args.first().filter(|arg| matches!(arg, GenericArgument::Type(_)))?;
            Some((without_self(value, owner), timing))
        });
        let declared = without_self(ty, owner);
        let (value, timing) = wrapped.unwrap_or_else(|| (declared.clone(), Timing::Now));
        Self { declared, value, timing }
    }
}
