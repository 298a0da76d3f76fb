//! The macros of farcall. Use them through the `farcall` crate.
//!
//! Each macro works in three stages: parse, check and generate. The generated code is glue that calls ordinary
//! functions.

mod errors;
mod methods;
mod remote;
mod syntax;

use proc_macro::TokenStream;

/// Makes a struct a remote type, so that its values can be spawned as networked objects.
///
#[doc = include_str!("../attributes.md")]
#[proc_macro_derive(Remote, attributes(remote))]
pub fn derive_remote(input: TokenStream) -> TokenStream {
    remote::expand(syn::parse_macro_input!(input)).into()
}

/// Makes the `#[rpc]` methods of an `impl` block callable from other machines.
///
#[doc = include_str!("../attributes.md")]
#[proc_macro_attribute]
pub fn methods(keys: TokenStream, item: TokenStream) -> TokenStream {
    methods::expand(keys.into(), item.into()).into()
}
