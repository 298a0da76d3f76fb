//! Generates the code for one remote type.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Member, Visibility, ext::IdentExt, spanned::Spanned};

use super::{
    migrations,
    parse::{MAX_FIELDS, RemoteField, RemoteType},
};
use crate::syntax::{doc_text, option, private_module, serde_checked, submit, tracer, type_name, without_self};

pub(super) fn glue(remote: &RemoteType<'_>) -> TokenStream {
    let ty = &remote.input.ident;
    let fc = private_module(remote.farcall.as_ref());
    let visibility = visibility_macro(remote);
    if !remote.input.generics.params.is_empty() {
        let placeholder_impls = placeholder_impls(remote, &fc);
        return quote!(#visibility #placeholder_impls);
    }
    let RemoteType { name, aliases, singleton, durable, importance, .. } = remote;
    let first_name = aliases.first().map_or_else(|| name.clone(), syn::LitStr::value);
    let doc = doc_text(&remote.input.attrs);
    let has_position = remote.position.is_some();
    let fields = remote.fields.iter().enumerate().map(|(index, field)| field_descriptor(ty, index, field, &fc));
    let adapters = remote.fields.iter().enumerate().filter_map(|(index, field)| adapter(ty, index, field, &fc));
    let warnings = remote.fields.iter().filter_map(serde_skip_warning);
    let field_impls = field_impls(remote, &fc);
    let migrations = migrations::generate(remote, &fc);
    let defined_at = quote_spanned!(ty.span()=> ::core::concat!(
        "`", ::core::module_path!(), "::", ::core::stringify!(#ty), "` at ", ::core::file!(), ":", ::core::line!()
    ));
    let new = quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default());
    let submit = submit(&fc, quote!(SubmittedType(&__TYPE)), name);
    let id = singleton.then(|| {
        quote! {
            impl #fc::Singleton for #ty {}
            impl #ty {
                /// The constant id of this singleton.
                #[allow(dead_code)]
                pub const ID: #fc::Id<#ty> = #fc::singleton_id(#first_name);
            }
        }
    });
    quote! {
        #visibility
        const _: () = {
            fn __new() -> #ty {
                #new
            }
            static __TYPE: #fc::TypeDescriptor = #fc::TypeDescriptor {
                index: #fc::RegistryIndex::unset(),
                name: #name,
                aliases: &[#(#aliases),*],
                defined_at: #defined_at,
                doc: #doc,
                singleton: #singleton,
                durable: #durable,
                importance: #importance,
                has_position: #has_position,
                size: ::core::mem::size_of::<#ty>(),
                fields: &[#(#fields),*],
                migrations: #migrations,
                new: || ::std::boxed::Box::new(__new()),
            };
            #submit
            impl #fc::Remote for #ty {
                #[inline]
                fn descriptor() -> &'static #fc::TypeDescriptor {
                    &__TYPE
                }
            }
            #(#adapters)*
            #(#warnings)*
            #field_impls
            #id
        };
    }
}

/// Returns placeholder impls for a generic type. The type has already been reported as an error, and with these impls
/// its uses report no further errors.
fn placeholder_impls(remote: &RemoteType<'_>, fc: &TokenStream) -> TokenStream {
    let ty = &remote.input.ident;
    let mut generics = remote.input.generics.clone();
    generics.make_where_clause().predicates.push(syn::parse_quote!(Self: #fc::Fielded));
    let (params, args, bounds) = generics.split_for_impl();
    let unreachable_body = quote!({ ::core::unreachable!() });
    let result_type = quote!(::core::result::Result<(), #fc::Reason>);
    let own_bounds = remote.input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    quote! {
        impl #params #fc::Remote for #ty #args #bounds {
            fn descriptor() -> &'static #fc::TypeDescriptor #unreachable_body
        }
        impl #params #fc::Fielded for #ty #args
        where
            Self: ::core::marker::Send + ::core::marker::Sync + 'static,
            #(#own_bounds,)*
        {
            fn encode_field(&self, _: usize, _: &mut ::std::vec::Vec<u8>, _: #fc::CodecOptions) -> #result_type #unreachable_body
            fn decode_field(&mut self, _: usize, _: &[u8], _: #fc::CodecOptions) -> #result_type #unreachable_body
            fn reset_fields(&mut self, _: u64) {}
            fn position(&self) -> ::core::option::Option<[f32; 3]> #unreachable_body
        }
    }
}

/// Defines the macro through which `#[methods]` declares the type's events.
///
/// An event must be no more visible than its remote type, or its trait impls do not compile. `#[methods]` cannot see
/// the type's visibility, but this macro knows it. The macro has the type's name, so it is imported along with the
/// type.
fn visibility_macro(remote: &RemoteType<'_>) -> TokenStream {
    let ty = &remote.input.ident;
    let name = format_ident!("__farcall_{}_{}", ty.unraw(), ty.span().unwrap().line());
    let visibility = match &remote.input.vis {
        Visibility::Public(_) => quote!($($visibility)*),
        narrower => quote!(#narrower),
    };
    quote! {
        #[doc(hidden)]
        #[allow(unused_macros)]
        macro_rules! #name {
            ([$($attrs:tt)*] [$($visibility:tt)*] $($item:tt)*) => { $($attrs)* #visibility $($item)* };
        }
        #[doc(hidden)]
        #[allow(unused_imports)]
        pub(crate) use #name as #ty;
    }
}

/// A macro can give a warning only by using something that is deprecated.
fn serde_skip_warning(field: &RemoteField<'_>) -> Option<TokenStream> {
    let name = Ident::new("serde_skip_does_not_keep_a_field_from_clients", field.serde_skip.as_ref()?.span());
    Some(quote! {
        const _: () = {
            #[deprecated = "this field is sent to every client. Mark it `#[remote(server_only)]` or `#[remote(skip)]` to \
                            keep it back, or `#[remote(everyone)]` if it is meant to travel"]
            #[allow(non_upper_case_globals)]
            const #name: () = ();
            #name
        };
    })
}

fn adapter_name(index: usize) -> Ident {
    format_ident!("__With{index}")
}

/// For a field that is encoded `with` a module, declares a wrapper that has serde's traits. It encodes a reference to
/// the field, and decodes a value.
fn adapter(ty: &Ident, index: usize, field: &RemoteField<'_>, fc: &TokenStream) -> Option<TokenStream> {
    let (module, field_type, name) = (field.with.as_ref()?, without_self(&field.field.ty, ty), adapter_name(index));
    let [serialize, deserialize] = ["serialize", "deserialize"].map(|name| Ident::new(name, module.span()));
    let format = Ident::new("format", Span::mixed_site());
    Some(quote! {
        struct #name<__V>(__V);
        impl #fc::serde::Serialize for #name<&#field_type> {
            fn serialize<__S: #fc::serde::Serializer>(&self, #format: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                #module::#serialize(self.0, #format)
            }
        }
        impl<'de> #fc::serde::Deserialize<'de> for #name<#field_type> {
            fn deserialize<__D: #fc::serde::Deserializer<'de>>(#format: __D) -> ::core::result::Result<Self, __D::Error> {
                #module::#deserialize(#format).map(Self)
            }
        }
    })
}

fn field_descriptor(ty: &Ident, index: usize, field: &RemoteField<'_>, fc: &TokenStream) -> TokenStream {
    let RemoteField { field, member, holders, latest, precision, rewind, with, aliases, .. } = field;
    let name = match member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    };
    let field_type = without_self(&field.ty, ty);
    let doc = doc_text(&field.attrs);
    let holders = format_ident!("{holders}");
    let type_name = type_name(&field_type);
    let precision = option(*precision);
    let adapter = adapter_name(index);
    let trace =
        if with.is_some() { quote!(#fc::tracer(|_: #adapter<#field_type>| {})) } else { tracer(fc, &field_type) };
    quote! {
        #fc::FieldDescriptor {
            name: #name,
            aliases: &[#(#aliases),*],
            type_name: #type_name,
            doc: #doc,
            holders: #fc::Holders::#holders,
            latest: #latest,
            precision: #precision,
            rewind: #rewind,
            trace: #trace,
            offset: ::core::mem::offset_of!(#ty, #member),
            type_id: ::core::any::TypeId::of::<#field_type>,
        }
    }
}

fn field_impls(remote: &RemoteType<'_>, fc: &TokenStream) -> TokenStream {
    let ty = &remote.input.ident;
    let [index, out, bytes, options, mask, defaults, value] =
        ["index", "out", "bytes", "options", "mask", "defaults", "value"]
            .map(|name| Ident::new(name, Span::mixed_site()));
    let mut encodes = Vec::new();
    let mut decodes = Vec::new();
    let mut resets = Vec::new();
    for (field_index, RemoteField { field, member, with, .. }) in remote.fields.iter().enumerate().take(MAX_FIELDS) {
        let (adapter, field_type) = (adapter_name(field_index), &field.ty);
        let [borrowed, decoded, taken] = match with {
            Some(_) => [quote!(&#adapter(&self.#member)), quote!(#value: #adapter<#field_type>), quote!(#value.0)],
            None => [
                serde_checked(fc, field_type, "by_ref", quote!(&self.#member)),
                quote!(#value),
                serde_checked(fc, field_type, "restore", &value),
            ],
        };
        encodes.push(quote!(#field_index => #fc::encode(#borrowed, #out, #options),));
        decodes
            .push(quote!(#field_index => #fc::decode_field(#bytes, #options).map(|#decoded| self.#member = #taken),));
        resets.push(
            quote!(if #mask >> #field_index & 1 != 0 { ::core::mem::swap(&mut self.#member, &mut #defaults.#member); }),
        );
    }
    let position = match &remote.position {
        // The span must not change what `self` means, as the member's own does if `macro_rules` has written the type.
        Some(member) => quote_spanned! {Span::call_site().located_at(member.span())=>
            ::core::option::Option::Some(#fc::Position::xyz(&self.#member))
        },
        None => quote!(::core::option::Option::None),
    };
    let result_type = quote!(::core::result::Result<(), #fc::Reason>);
    quote! {
        #[allow(unused_variables, unused_mut, clippy::all, clippy::pedantic)]
        impl #fc::Fielded for #ty {
            fn encode_field(&self, #index: usize, #out: &mut ::std::vec::Vec<u8>, #options: #fc::CodecOptions) -> #result_type {
                match #index { #(#encodes)* _ => ::core::result::Result::Ok(()) }
            }
            fn decode_field(&mut self, #index: usize, #bytes: &[u8], #options: #fc::CodecOptions) -> #result_type {
                match #index { #(#decodes)* _ => ::core::result::Result::Ok(()) }
            }
            fn reset_fields(&mut self, #mask: u64) {
                let mut #defaults = __new();
                #(#resets)*
            }
            fn position(&self) -> ::core::option::Option<[f32; 3]> {
                #position
            }
        }
    }
}
