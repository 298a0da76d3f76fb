//! Helpers that read and rewrite Rust syntax, for both macros.

use std::{fmt::Display, str::FromStr};

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Expr, ExprLit, Lit, Meta, Path, Type, meta::ParseNestedMeta};

/// Returns the path of the `farcall` crate, which `crate = path` may have given.
pub(crate) fn farcall_crate(given: Option<&Path>) -> TokenStream {
    given.map_or_else(|| quote!(::farcall), ToTokens::to_token_stream)
}

/// Returns the path of `farcall::__private`, through which generated code names everything that it uses.
pub(crate) fn private_module(given: Option<&Path>) -> TokenStream {
    let farcall = farcall_crate(given);
    quote!(#farcall::__private)
}

/// Removes the invisible brackets that `macro_rules` puts around its fragments.
pub(crate) fn ungrouped(tokens: TokenStream) -> TokenStream {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => ungrouped(group.stream()),
        other => other.into(),
    };
    tokens.into_iter().flat_map(open).collect()
}

/// Returns a type without the invisible brackets of `macro_rules`.
pub(crate) fn bare_type(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { bare_type(&group.elem) } else { ty }
}

/// Calls `read` for each key of an attribute such as `#[rpc(..)]`.
pub(crate) fn read_keys(attr: &Attribute, read: impl FnMut(ParseNestedMeta<'_>) -> syn::Result<()>) -> syn::Result<()> {
    let mut attr = attr.clone();
    if let Meta::List(list) = &mut attr.meta {
        list.tokens = ungrouped(list.tokens.clone());
    }
    attr.parse_nested_meta(read)
}

pub(crate) fn key_name(key: &ParseNestedMeta<'_>) -> String {
    key.path.to_token_stream().to_string()
}

/// Reads a key's `= value`. If that fails, the error says that the key takes `wanted`.
pub(crate) fn value<T: syn::parse::Parse>(key: &ParseNestedMeta<'_>, wanted: &str) -> syn::Result<T> {
    let message = format!("`{}` takes {wanted}", key_name(key));
    let input = key.value().map_err(|_| syn::Error::new_spanned(&key.path, &message))?;
    input.parse().map_err(|error| syn::Error::new(error.span(), message))
}

/// Reads `alias = "old"`, which gives an earlier name. The key may be given several times.
pub(crate) fn alias(aliases: &mut Vec<syn::LitStr>, key: &ParseNestedMeta<'_>) -> syn::Result<()> {
    value(key, "an earlier name, as in `alias = \"old\"`").map(|name| aliases.push(name))
}

/// Reads a key that takes no value.
pub(crate) fn flag(key: &ParseNestedMeta<'_>) -> syn::Result<Path> {
    if key.input.is_empty() || key.input.peek(syn::Token![,]) {
        return Ok(key.path.clone());
    }
    Err(key.input.error(format!("`{}` takes no value; write it alone, or leave it out", key_name(key))))
}

/// Wraps a value in a call of `by_ref`, `by_value` or `restore`, as `how` says. The call changes nothing at run time. It makes
/// the error for a type without serde point at that type's token.
pub(crate) fn serde_checked(fc: &TokenStream, ty: impl ToTokens, how: &str, value: impl ToTokens) -> TokenStream {
    let how = format_ident!("{how}");
    let witness = if may_have_long_array(ty.to_token_stream()) { quote!(array_witness) } else { quote!(witness) };
    quote!(#fc::SerdeWitness::#how(#fc::#witness::<#ty>(), #value))
}

/// Whether a type is written with an array whose length is a name, or a number above the 32 that serde takes.
fn may_have_long_array(ty: TokenStream) -> bool {
    ty.into_iter().any(|token| {
        let TokenTree::Group(group) = token else { return false };
        let text = group.stream().to_string();
        let length =
            text.rsplit_once(';').filter(|_| group.delimiter() == Delimiter::Bracket).map(|(_, length)| length);
        length.is_some_and(|length| !length.trim().parse::<usize>().is_ok_and(|length| length <= 32))
            || may_have_long_array(group.stream())
    })
}

/// Returns an expression for the function that traces the shape of a type.
pub(crate) fn tracer(fc: &TokenStream, ty: impl ToTokens) -> TokenStream {
    let value = Ident::new("value", Span::mixed_site());
    let restored = serde_checked(fc, ty, "restore", &value);
    quote!(#fc::tracer(|#value| { let _ = #restored; }))
}

pub(crate) fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}

/// Reads `= 5` or `= 0.5`.
pub(crate) fn positive_number(key: &ParseNestedMeta<'_>) -> syn::Result<f32> {
    let wanted = format!("a number from 0.00001 up, as in `{} = 5`", key_name(key));
    number(key, &wanted, |number: &f32| number.is_finite() && *number >= 0.000_01)
}

/// Reads the value of `pace`.
pub(crate) fn pace(key: &ParseNestedMeta<'_>) -> syn::Result<f32> {
    number(key, "the steps in a second, from 1 to 1000, as in `pace = 60`", |number| (1.0..=1_000.0).contains(number))
}

/// Reads the value of `precision`.
pub(crate) fn step_size(key: &ParseNestedMeta<'_>) -> syn::Result<f64> {
    number(key, "a number above 0, as in `precision = 0.01`", |number: &f64| number.is_normal() && *number > 0.0)
}

fn number<N: FromStr<Err: Display>>(
    key: &ParseNestedMeta<'_>,
    wanted: &str,
    is_valid: impl FnOnce(&N) -> bool,
) -> syn::Result<N> {
    let value: Expr = value(key, wanted)?;
    let number = match &value {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Lit(ExprLit { lit: Lit::Float(number), .. }) => number.base10_parse().ok(),
        _ => None,
    };
    number.filter(is_valid).ok_or_else(|| syn::Error::new_spanned(value, format!("`{}` takes {wanted}", key_name(key))))
}

pub(crate) fn doc_text(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => {
            Some(syn::parse2::<syn::LitStr>(doc.value.to_token_stream()).ok()?.value().trim().to_owned())
        }
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Replaces `Self` with the type's name, for code that is generated outside the `impl` block.
pub(crate) fn without_self(tokens: impl ToTokens, owner: &impl ToTokens) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => {
            let relocate = |mut token: TokenTree| {
                token.set_span(token.span().located_at(ident.span()));
                token
            };
            owner.to_token_stream().into_iter().map(relocate).collect()
        }
        TokenTree::Group(group) => {
            let mut replaced = Group::new(group.delimiter(), without_self(group.stream(), owner));
            replaced.set_span(group.span());
            replaced.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_token_stream().into_iter().flat_map(replace).collect()
}

/// Returns a type's name as the schema spells it. Module paths are removed and the spacing is fixed, so that different
/// builds agree.
pub(crate) fn type_name(tokens: &TokenStream) -> String {
    let mut name = String::new();
    write_type_name(tokens.clone(), &mut name);
    name.replace(", >", ">").replace(", )", ",)")
}

fn write_type_name(tokens: TokenStream, name: &mut String) {
    for token in tokens {
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                name.truncate(
                    name.trim_end_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '#' | '$')).len(),
                );
            }
            TokenTree::Punct(punct) if matches!(punct.as_char(), ',' | ';') => name.extend([punct.as_char(), ' ']),
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("(", ")"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::None => ("", ""),
                };
                name.push_str(open);
                write_type_name(group.stream(), name);
                name.push_str(close);
            }
            other => name.push_str(&other.to_string()),
        }
    }
}

/// Returns the last segment of a type, if the type is a path.
pub(crate) fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    if let Type::Path(path) = bare_type(ty) { path.path.segments.last() } else { None }
}

/// Returns whether any token, at any depth, passes the test.
pub(crate) fn has_token(tokens: impl ToTokens, test: &impl Fn(&TokenTree) -> bool) -> bool {
    tokens.into_token_stream().into_iter().any(|token| match &token {
        TokenTree::Group(group) => has_token(group.stream(), test),
        other => test(other),
    })
}

/// Registers a type or a method. `name` tells it from the others of its module.
///
/// The WebAssembly linker leaves out an object file to which nothing refers, and the registration with it. An exported
/// symbol beside the registration keeps the file in.
pub(crate) fn submit(fc: &TokenStream, item: TokenStream, name: &str) -> TokenStream {
    quote! {
        #fc::inventory::submit!(#fc::#item);
        #[cfg(target_family = "wasm")]
        const _: () = {
            #[unsafe(export_name = ::core::concat!("farcall:", ::core::module_path!(), "::", #name, ":", ::core::line!()))]
            extern "C" fn keep() {}
        };
    }
}
