//! `#[farcall::methods]`.

mod bodies;
mod check;
mod conditions;
mod events;
mod generate;
mod keys;
mod parse;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ItemImpl;

use crate::{errors::Errors, syntax::farcall_crate};

pub(crate) fn expand(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut bodies = bodies::Bodies::default();
    let outline = bodies.take_from(item.clone());
    let Ok(parsed) = syn::parse2::<ItemImpl>(outline.clone()) else {
        let first = item.clone().into_iter().next();
        errors.add(first, "`#[farcall::methods]` goes on the `impl` block of a remote type");
        return quote!(#errors #item);
    };
    let mut block = parse::block(keys.clone(), parsed, &mut errors);
    let farcall = farcall_crate(block.farcall.as_ref());
    if let Some(copies) = conditions::split(&quote!(#[#farcall::methods(#keys)]), &outline) {
        return bodies.put_back(copies);
    }
    let glue = check::block(&mut block, &mut errors).then(|| generate::glue(&block));
    // The block is emitted even if it has errors, so that the code that uses it reports no further ones.
    let item = bodies.put_back(block.item.to_token_stream());
    quote!(#errors #item #glue)
}
