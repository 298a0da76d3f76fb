//! `#[farcall::methods]`.

mod check;
mod events;
mod generate;
mod keys;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ItemImpl;

use crate::errors::Errors;

pub(crate) fn expand(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Ok(item) = syn::parse2::<ItemImpl>(item.clone()) else {
        let first = item.clone().into_iter().next();
        errors.add(first, "`#[farcall::methods]` goes on the `impl` block of a remote type");
        return quote!(#errors #item);
    };
    let mut block = parse::block(keys, item, &mut errors);
    let glue = check::block(&mut block, &mut errors).then(|| generate::glue(&block));
    // The block is emitted even if it has errors, so that the code that uses it reports no further ones.
    let item = &block.item;
    quote!(#errors #item #glue)
}
