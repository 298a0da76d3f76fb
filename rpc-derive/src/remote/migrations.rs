//! `#[remote(migrate = path)]`, on a type or on a field.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{ExprPath, LitInt, Path, meta::ParseNestedMeta, spanned::Spanned};

use super::parse::RemoteType;
use crate::{
    errors::Errors,
    syntax::{value, without_self},
};

pub(super) struct Migration {
    pub(super) key: Path,
    /// Its place among all the migrations of the type and of its fields, from 1.
    number: usize,
    function: ExprPath,
    /// The index of the field, or `None` if the attribute is on the type.
    field: Option<usize>,
}

/// Reads `migrate = path` or `migrate(2) = path`.
pub(super) fn parse(key: &ParseNestedMeta<'_>, field: Option<usize>) -> syn::Result<Migration> {
    let mut number = 1;
    if key.input.peek(syn::token::Paren) {
        let content;
        syn::parenthesized!(content in key.input);
        let tokens: TokenStream = content.parse()?;
        let parsed = syn::parse2::<LitInt>(tokens.clone()).and_then(|literal| literal.base10_parse());
        number = parsed.ok().filter(|&number| number > 0).ok_or_else(|| {
            let span = if tokens.is_empty() { key.path.span() } else { tokens.span() };
            syn::Error::new(span, "a migration's number counts from 1, as in `migrate(2) = to_cents`")
        })?;
    }
    let function = value(key, "the path of a function, as in `migrate = to_cents`")?;
    Ok(Migration { key: key.path.clone(), number, function, field })
}

/// Puts the migrations in order, and checks that they count 1, 2, 3 and so on.
pub(super) fn sort_and_check(migrations: &mut [Migration], errors: &mut Errors) {
    migrations.sort_by_key(|migration| migration.number);
    let next = migrations.last().map_or(1, |last| last.number.saturating_add(1));
    let mut previous = 0;
    for Migration { key, number, .. } in migrations.iter() {
        if *number == previous {
            let fix =
                format!("a type and its fields share one count, so write `migrate({next}) = ..` for the newer one");
            errors.add(key, format!("there are two migrations with the number {number}; {fix}"));
        } else if *number > previous + 1 {
            let fix = "number the migrations without gaps, and keep each one for ever";
            errors.add(key, format!("migration {} is missing; {fix}", previous + 1));
        }
        previous = *number;
    }
}

/// Generates the list of the type's migrations.
pub(super) fn generate(remote: &RemoteType<'_>, fc: &TokenStream) -> TokenStream {
    let ty = &remote.input.ident;
    let [bytes, options] = ["bytes", "options"].map(|name| Ident::new(name, Span::mixed_site()));
    let migrations = remote.migrations.iter().enumerate().map(|(index, Migration { function, field, .. })| {
        // A field's last migration must return the field's type, unless one of the whole type may still change it.
        // A field that is encoded `with` a module is migrated in its encoded form.
        let is_last = remote.migrations[index + 1..].iter().all(|later| later.field.is_some() && later.field != *field);
        let result = match field {
            Some(field) if is_last && remote.fields[*field].with.is_none() => {
                without_self(&remote.fields[*field].field.ty, ty)
            }
            _ => quote!(_),
        };
        let span = function.span();
        let function = without_self(function, ty);
        let call = quote_spanned!(span=> migrate::<_, #result, _>(#function, #bytes, #options));
        let field = match field {
            Some(field) => quote!(::core::option::Option::Some(#field)),
            None => quote!(::core::option::Option::None),
        };
        quote!(#fc::Migration { field: #field, run: |#bytes, #options| #fc::#call })
    });
    quote!(&[#(#migrations),*])
}
