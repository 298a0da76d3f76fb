//! `#[farcall::methods]`.

mod check;
mod events;
mod generate;
mod keys;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ItemImpl;

use crate::problems::Problems;

pub(crate) fn expand(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut problems = Problems::default();
    let Ok(item) = syn::parse2::<ItemImpl>(item.clone()) else {
        let first = item.clone().into_iter().next();
        problems.add(first, "`#[farcall::methods]` goes on the `impl` block of a remote type");
        return quote!(#problems #item);
    };
    let mut block = parse::block(keys, item, &mut problems);
    let glue = check::block(&mut block, &mut problems).then(|| generate::glue(&block));
    // The block is emitted whatever was wrong, so that no follow-on errors appear.
    let item = &block.item;
    quote!(#problems #item #glue)
}
