//! `#[derive(Remote)]`.

mod generate;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::problems::Problems;

pub(crate) fn expand(input: DeriveInput) -> TokenStream {
    let mut problems = Problems::default();
    let glue = generate::glue(&parse::remote_type(&input, &mut problems));
    quote!(#problems #glue)
}
