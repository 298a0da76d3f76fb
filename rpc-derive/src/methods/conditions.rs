//! Resolves the `#[cfg]` and `#[cfg_attr]` attributes of methods and arguments, before anything else reads the block.
//!
//! The compiler does not do that for an attribute macro, and a macro cannot evaluate a condition. So the block is emitted
//! twice with this same macro on it: once for the case that its first condition holds, and once for the other. The
//! compiler expands only the copy that applies, and that repeats until no condition is left.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::Attribute;

use crate::syntax::ungrouped;

/// A `#[cfg]` or a `#[cfg_attr]`.
struct Conditional {
    condition: TokenStream,
    /// The attributes of a `#[cfg_attr]`.
    attributes: Option<Vec<TokenStream>>,
}

impl Conditional {
    /// Reads what stands between the brackets of an attribute.
    fn read(content: TokenStream) -> Option<Self> {
        let tokens: Vec<TokenTree> = ungrouped(content).into_iter().collect();
        let [TokenTree::Ident(name), TokenTree::Group(arguments)] = &tokens[..] else { return None };
        let arguments: Vec<TokenTree> = arguments.stream().into_iter().collect();
        let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
        let mut parts = arguments.split(is_comma).filter(|part| !part.is_empty()).map(|part| quote!(#(#part)*));
        let condition = parts.next()?;
        if name == "cfg_attr" {
            Some(Self { condition, attributes: Some(parts.collect()) })
        } else {
            (name == "cfg" && !is_never(&condition)).then_some(Self { condition, attributes: None })
        }
    }

    /// The attributes that take its place. What is switched off keeps a `#[cfg(any())]`, which [`is_removed`] finds.
    fn resolve(&self, holds: bool) -> TokenStream {
        match (&self.attributes, holds) {
            (Some(attributes), true) => quote!(#(#[#attributes])*),
            (None, false) => quote!(#[cfg(any())]),
            _ => TokenStream::new(),
        }
    }
}

fn is_never(condition: &TokenStream) -> bool {
    condition.to_string().replace(' ', "") == "any()"
}

/// Whether a method or an argument has been switched off.
pub(super) fn is_removed(attrs: &[Attribute]) -> bool {
    let mut conditions = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    conditions.any(|attr| attr.meta.require_list().is_ok_and(|list| is_never(&ungrouped(list.tokens.clone()))))
}

/// Returns the two copies of a block that still has a condition. `attribute` is the call of the macro.
pub(super) fn split(attribute: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    let mut first = None;
    rewrite(item.clone(), true, &mut |conditional| {
        first.get_or_insert_with(|| conditional.condition.clone());
        None
    });
    let condition = first?;
    let [with, without] = [true, false].map(|holds| {
        let is_same = |other: &Conditional| other.condition.to_string() == condition.to_string();
        rewrite(item.clone(), true, &mut |conditional| is_same(conditional).then(|| conditional.resolve(holds)))
    });
    Some(quote!(#[cfg(#condition)] #attribute #with #[cfg(not(#condition))] #attribute #without))
}

/// Replaces the conditional attributes for which `replace` returns something. It does not look into methods' bodies.
fn rewrite(
    tokens: TokenStream,
    is_outside_block: bool,
    replace: &mut dyn FnMut(&Conditional) -> Option<TokenStream>,
) -> TokenStream {
    let mut out: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            out.push(token);
            continue;
        };
        let follows_hash = matches!(out.last(), Some(TokenTree::Punct(punct)) if punct.as_char() == '#');
        match group.delimiter() {
            Delimiter::Bracket if follows_hash && !is_outside_block => {
                match Conditional::read(group.stream()).and_then(|conditional| replace(&conditional)) {
                    Some(attributes) => _ = out.splice(out.len() - 1.., attributes),
                    None => out.push(token),
                }
            }
            Delimiter::Brace if !is_outside_block => out.push(token),
            delimiter => {
                let is_outside_block = is_outside_block && delimiter != Delimiter::Brace;
                let mut rewritten = Group::new(delimiter, rewrite(group.stream(), is_outside_block, replace));
                rewritten.set_span(group.span());
                out.push(rewritten.into());
            }
        }
    }
    out.into_iter().collect()
}
