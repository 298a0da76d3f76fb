//! `#[derive(Remote)]`.

mod generate;
mod migrations;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::errors::Errors;

pub(crate) fn expand(input: DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let glue = generate::glue(&parse::remote_type(&input, &mut errors));
    quote!(#errors #glue)
}
