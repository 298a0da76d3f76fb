//! Takes the bodies of methods out of a block while it is parsed, and puts them back untouched.
//!
//! The compiler forgets where a `macro_rules` fragment ends once a macro has taken its tokens apart. In a body,
//! `$sum * 2` would then multiply only the last term, and a `$statement` would run into the next one.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote_spanned;

const PLACEHOLDER: &str = "__farcall_body";

#[derive(Default)]
pub(super) struct Bodies {
    taken: Vec<Group>,
    is_in_function: bool,
}

impl Bodies {
    /// Returns the `impl` block with a placeholder for each body.
    pub(super) fn take_from(&mut self, item: TokenStream) -> TokenStream {
        let mut tokens: Vec<TokenTree> = item.into_iter().collect();
        if let Some(TokenTree::Group(last)) = tokens.last_mut() {
            let inside = match last.delimiter() {
                Delimiter::None => self.take_from(last.stream()),
                _ => self.take_from_items(last.stream()),
            };
            *last = refill(last, inside);
        }
        tokens.into_iter().collect()
    }

    fn take_from_items(&mut self, items: TokenStream) -> TokenStream {
        let mut tokens = items.into_iter().peekable();
        let mut kept = Vec::new();
        while let Some(mut token) = tokens.next() {
            // Braces that are followed by `>`, `,` or `;` belong to a type or to a constant.
            let ends_item = !matches!(tokens.peek(), Some(TokenTree::Punct(next)) if next.as_char() != '#');
            match &mut token {
                TokenTree::Ident(word) if word == "fn" => self.is_in_function = true,
                TokenTree::Punct(mark) if mark.as_char() == ';' => self.is_in_function = false,
                TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                    *group = refill(group, self.take_from_items(group.stream()));
                }
                TokenTree::Group(group)
                    if group.delimiter() == Delimiter::Brace && self.is_in_function && ends_item =>
                {
                    self.is_in_function = false;
                    let name = syn::Ident::new(&format!("{PLACEHOLDER}{}", self.taken.len()), group.span());
                    let placeholder = refill(group, quote_spanned!(group.span()=> #name));
                    self.taken.push(std::mem::replace(group, placeholder));
                }
                _ => {}
            }
            kept.push(token);
        }
        kept.into_iter().collect()
    }

    pub(super) fn put_back(&self, tokens: TokenStream) -> TokenStream {
        let put_back = |token| match token {
            TokenTree::Group(group) => TokenTree::Group(match self.body_of(&group) {
                Some(body) => body.clone(),
                None => refill(&group, self.put_back(group.stream())),
            }),
            other => other,
        };
        tokens.into_iter().map(put_back).collect()
    }

    fn body_of(&self, placeholder: &Group) -> Option<&Group> {
        let TokenTree::Ident(name) = placeholder.stream().into_iter().next()? else { return None };
        self.taken.get(name.to_string().strip_prefix(PLACEHOLDER)?.parse::<usize>().ok()?)
    }
}

fn refill(group: &Group, inside: TokenStream) -> Group {
    let mut filled = Group::new(group.delimiter(), inside);
    filled.set_span(group.span());
    filled
}
