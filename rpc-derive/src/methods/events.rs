//! Generates the event struct of each method, and the enum of all events of a type.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Visibility, ext::IdentExt, spanned::Spanned};

use super::{
    generate::{Names, local},
    parse::{Block, Rpc, Validity},
};
use crate::syntax::{type_name, ungrouped};

/// Declares a type that is no more visible than the remote type. It does so through the hidden macro that
/// `#[derive(Remote)]` defines under the remote type's name.
fn declare(name: &Ident, attrs: &TokenStream, vis: &Visibility, item: &TokenStream, names: &Names<'_>) -> TokenStream {
    let attrs = quote!(#attrs #[allow(dead_code, unreachable_pub)]);
    if matches!(vis, Visibility::Inherited) {
        return quote!(#attrs #item);
    }
    // If the derive is missing, the compiler says only that it cannot find the macro. So the macro's name is the advice.
    let owner = ungrouped(names.owner.to_token_stream());
    let alias = format_ident!(
        "{}_needs_derive_Remote_on_its_type",
        name.unraw(),
        span = Span::call_site().located_at(owner.span())
    );
    quote! {
        #[allow(unused_imports)]
        use #owner as #alias;
        #alias! { [#attrs] [#vis] #item }
    }
}

/// Returns a `where` clause that requires `bound` of all `types`. Because of the `for<'__any>`, a bound that fails is
/// not a compile error: the impl just does not apply.
fn where_all(types: &[TokenStream], bound: &TokenStream) -> TokenStream {
    quote!(where #(for<'__any> #types: #bound,)*)
}

/// Implements each of `Debug`, `Clone` and `PartialEq` for an event, if all of its arguments implement that trait.
fn common_traits(event: &Ident, rpc: &Rpc) -> TokenStream {
    let (fields, types): (Vec<_>, Vec<_>) = rpc.args.iter().map(|arg| (&arg.name, arg.ty.clone())).unzip();
    let [debug, clone, eq] = [quote!(::core::fmt::Debug), quote!(::core::clone::Clone), quote!(::core::cmp::PartialEq)];
    let [if_debug, if_clone, if_eq] = [&debug, &clone, &eq].map(|bound| where_all(&types, bound));
    quote! {
        impl #debug for #event #if_debug {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(::core::stringify!(#event))#(.field(::core::stringify!(#fields), &self.#fields))*.finish()
            }
        }
        impl #clone for #event #if_clone {
            fn clone(&self) -> Self {
                Self { #(#fields: #clone::clone(&self.#fields)),* }
            }
        }
        impl #eq for #event #if_eq {
            fn eq(&self, _other: &Self) -> bool {
                true #(&& #eq::eq(&self.#fields, &_other.#fields))*
            }
        }
    }
}

/// Returns the declaration of a method's event struct, and the struct's impls. Returns `None` if the method has no
/// event.
pub(super) fn event(rpc: &Rpc, names: &Names<'_>) -> Option<(TokenStream, TokenStream)> {
    let Names { fc, owner } = names;
    let event = rpc.keys.event.as_ref()?;
    let fields: Vec<_> = rpc.args.iter().map(|arg| &arg.name).collect();
    let types = &rpc.args;
    let doc = format!("The event of `{}::{}`.", type_name(&quote!(#owner)), rpc.sig.ident);
    let body = if fields.is_empty() {
        quote!(;)
    } else {
        quote!({ #(#[doc = "The argument of this name."] pub #fields: #types,)* })
    };
    let declaration = declare(event, &quote!(#[doc = #doc]), &rpc.vis, &quote!(struct #event #body), names);
    // The compiler's error for two events of one name quotes this name too, which tells the fix.
    let advice = format_ident!(
        "two_methods_have_the_event_{}__give_one_of_them_event_equals_OtherName",
        event.unraw(),
        span = Span::call_site().located_at(event.span())
    );
    let declaration = quote!(#[allow(dead_code, non_upper_case_globals)] const #advice: () = (); #declaration);

    let static_name = rpc.static_name();
    let output = rpc.output(fc);
    let callers = rpc.callers(fc);
    let [out, options, bytes, record] = ["out", "options", "bytes", "record"].map(local);
    let encoder = rpc.encoder(fc, fields.iter().map(|field| quote!(&self.#field)));
    let (pattern, values) = rpc.decoded(fc);
    let common = common_traits(event, rpc);
    let bodiless = (!rpc.has_body).then(|| bodiless(event, rpc, fc));
    let broadcast = (rpc.keys.to() == "all").then(|| quote!(impl #fc::Broadcast for #event {}));
    let impls = quote! {
        impl #fc::Event for #event {
            type Target = #fc::Id<#owner>;
            fn topic() -> #fc::Topic {
                #fc::Topic::of_calls::<#owner>()
            }
            fn from_record(#record: &#fc::EventRecord) -> ::core::option::Option<Self> {
                let (#bytes, #options) = #record.args_of(&#static_name)?;
                <Self as #fc::CallEvent>::decode(#bytes, #options).ok()
            }
        }
        impl #fc::CallEvent for #event {
            type Object = #owner;
            type Output = #output;
            type Callers = #callers;
            fn method() -> &'static #fc::MethodDescriptor {
                &#static_name
            }
            fn encode(&self, #out: &mut ::std::vec::Vec<u8>, #options: #fc::CodecOptions) -> ::core::result::Result<(), #fc::Reason> {
                #encoder(#out, #options)
            }
            fn decode(#bytes: &[u8], #options: #fc::CodecOptions) -> ::core::result::Result<Self, #fc::Reason> {
                #fc::decode(#bytes, #options).map(|#pattern| Self { #(#fields: #values),* })
            }
        }
        #common
        #bodiless
        #broadcast
    };
    Some((declaration, impls))
}

fn bodiless(event: &Ident, rpc: &Rpc, fc: &TokenStream) -> TokenStream {
    let answer = local("answer");
    let returned = local("returned");
    let returns = rpc.returns.as_ref().map_or_else(|| quote!(()), |returns| returns.declared.clone());
    let runs_on = match (rpc.keys.to().as_str(), rpc.validity) {
        ("server", Validity::Valid) => quote!(OnlyServer),
        ("peer", Validity::Valid) => quote!(OnlyClients),
        _ => quote!(BothSides),
    };
    let answer_body = rpc.give_answer(fc, &answer, &quote!(#returned));
    quote! {
        impl #fc::Bodiless for #event {
            type Returns = #returns;
            type RunsOn = #fc::#runs_on;
            fn answer(#answer: #fc::AnswerWriter<'_>, #returned: #returns) {
                #answer_body
            }
        }
    }
}

/// Returns the declaration of the enum that `events = Name` asks for, and the enum's impls. The enum is as visible as
/// the least visible of its events.
pub(super) fn event_enum(block: &Block, names: &Names<'_>) -> Option<(TokenStream, TokenStream)> {
    let Names { fc, owner } = names;
    let event_enum = block.event_enum.as_ref()?;
    let members: Vec<&Rpc> =
        block.methods.iter().filter(|rpc| rpc.keys.event.is_some() && rpc.validity > Validity::Unusable).collect();
    let events: Vec<_> = members.iter().map(|rpc| rpc.keys.event.to_token_stream()).collect();
    let visibility_rank = |vis: &&Visibility| match vis {
        Visibility::Inherited => 0,
        Visibility::Restricted(_) => 1,
        Visibility::Public(_) => 2,
    };
    let vis = members.iter().map(|rpc| &rpc.vis).min_by_key(visibility_rank)?;
    let doc = format!(
        "The events of one block of `{}`, so that one listener or inbox hears them in order.",
        type_name(&quote!(#owner))
    );
    let item = quote!(enum #event_enum { #(#[doc = "The event of this name."] #events(#events),)* });
    let declaration =
        declare(event_enum, &quote!(#[doc = #doc] #[allow(clippy::large_enum_variant)]), vis, &item, names);

    let if_debug = where_all(&events, &quote!(::core::fmt::Debug));
    let impls = quote! {
        impl #fc::Event for #event_enum {
            type Target = #fc::Id<#owner>;
            fn topic() -> #fc::Topic {
                #fc::Topic::of_calls::<#owner>()
            }
            fn from_record(record: &#fc::EventRecord) -> ::core::option::Option<Self> {
                #(if let ::core::option::Option::Some(event) = <#events as #fc::Event>::from_record(record) {
                    return ::core::option::Option::Some(Self::#events(event));
                })*
                ::core::option::Option::None
            }
        }
        impl ::core::fmt::Debug for #event_enum #if_debug {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                match self { #(Self::#events(event) => ::core::fmt::Debug::fmt(event, f),)* }
            }
        }
    };
    Some((declaration, impls))
}
