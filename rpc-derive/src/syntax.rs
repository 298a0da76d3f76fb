//! Small readings and rewritings of Rust syntax that both macros need.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Expr, ExprLit, Lit, Meta, Path, Type, meta::ParseNestedMeta};

/// The module through which all generated code goes.
pub(crate) fn private_module(farcall: Option<&Path>) -> TokenStream {
    farcall.map_or_else(|| quote!(::farcall::__private), |path| quote!(#path::__private))
}

pub(crate) fn key_name(key: &ParseNestedMeta<'_>) -> String {
    key.path.to_token_stream().to_string()
}

/// Reads a key's `= value`; `wanted` describes it in the error.
pub(crate) fn value<T: syn::parse::Parse>(key: &ParseNestedMeta<'_>, wanted: &str) -> syn::Result<T> {
    let message = format!("`{}` takes {wanted}", key_name(key));
    let input = key.value().map_err(|_| syn::Error::new_spanned(&key.path, &message))?;
    input.parse().map_err(|error| syn::Error::new(error.span(), message))
}

/// Reads a key that takes no value.
/// An earlier name. The key may be given several times.
pub(crate) fn alias(aliases: &mut Vec<syn::LitStr>, key: &ParseNestedMeta<'_>) -> syn::Result<()> {
    value(key, "an earlier name, as in `alias = \"old\"`").map(|name| aliases.push(name))
}

pub(crate) fn flag(key: &ParseNestedMeta<'_>) -> syn::Result<Path> {
    if key.input.is_empty() || key.input.peek(syn::Token![,]) {
        return Ok(key.path.clone());
    }
    Err(key.input.error(format!("`{}` takes no value; write it alone, or leave it out", key_name(key))))
}

/// Passes a value through `Proof::lend`, `give` or `take`, so that a type without serde is reported at its token.
pub(crate) fn proven(fc: &TokenStream, ty: impl ToTokens, how: &str, value: impl ToTokens) -> TokenStream {
    let how = format_ident!("{how}");
    quote!(#fc::Proof::#how(#fc::proof::<#ty>(), #value))
}

/// Reads `= 5` or `= 0.5`.
pub(crate) fn positive_number(key: &ParseNestedMeta<'_>) -> syn::Result<f32> {
    let wanted = format!("a number from 0.00001 up, as in `{} = 5`", key_name(key));
    let value: Expr = value(key, &wanted)?;
    let number = match &value {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Lit(ExprLit { lit: Lit::Float(number), .. }) => number.base10_parse().ok(),
        _ => None,
    };
    number
        .filter(|number: &f32| number.is_finite() && *number >= 0.000_01)
        .ok_or_else(|| syn::Error::new_spanned(value, format!("`{}` takes {wanted}", key_name(key))))
}

pub(crate) fn doc_text(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Replaces `Self`, for code that stands outside the `impl`.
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

/// A type as the schema names it: without module paths, and spaced one way, so that builds agree.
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

/// The last segment of a type that is a path.
pub(crate) fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}

/// Whether any token, at any depth, passes the test.
pub(crate) fn has_token(tokens: impl ToTokens, test: &impl Fn(&TokenTree) -> bool) -> bool {
    tokens.into_token_stream().into_iter().any(|token| match &token {
        TokenTree::Group(group) => has_token(group.stream(), test),
        other => test(other),
    })
}
