//! The glue for one block: a descriptor for each method, and the proxy.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{ReceiverKind, Type, ext::IdentExt, spanned::Spanned};

use super::{
    events,
    parse::{Arg, Block, Health, Rpc, context_name},
};
use crate::syntax::{doc_text, private_module, proven, type_name, without_self};

/// What every piece of one block's glue names.
pub(super) struct Names<'a> {
    pub(super) fc: TokenStream,
    pub(super) owner: &'a Type,
}

/// A local variable that no argument's name can collide with.
pub(super) fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The same variable, but an error about it points at the user's token.
fn shown_at(local: &Ident, token: Span) -> Ident {
    Ident::new(&local.to_string(), local.span().located_at(token))
}

pub(super) fn glue(block: &Block) -> TokenStream {
    let names = Names { fc: private_module(block.farcall.as_ref()), owner: &block.item.self_ty };
    let Names { fc, owner } = &names;
    let usable = || block.methods.iter().filter(|rpc| rpc.health > Health::Unusable);
    let descriptors = usable().map(|rpc| descriptor(rpc, &names));
    let proxies = block.methods.iter().map(|rpc| proxy_method(rpc, &names));
    let (event_types, event_impls): (TokenStream, TokenStream) =
        usable().filter_map(|rpc| events::event(rpc, &names)).chain(events::category(block, &names)).unzip();
    quote! {
        #event_types
        #[allow(non_upper_case_globals, unreachable_pub, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            #(#descriptors)*
            #event_impls

            #[doc(hidden)]
            #[must_use = "this calls nothing until one of its methods is called"]
            #[allow(dead_code)]
            pub struct __Proxy<'a, __S: #fc::Side>(#fc::Aimed<'a, __S>);

            impl<__S: #fc::Side> __Proxy<'_, __S> {
                #(#proxies)*
            }

            impl #fc::Methods for #owner {
                type Proxy<'a, __S: #fc::Side> = __Proxy<'a, __S>;

                #[inline]
                fn proxy<__S: #fc::Side>(target: #fc::Aimed<'_, __S>) -> __Proxy<'_, __S> {
                    __Proxy(target)
                }
            }
        };
    }
}

impl Rpc {
    pub(super) fn static_name(&self) -> Ident {
        format_ident!("__METHOD_{}", self.sig.ident.unraw())
    }

    /// What a call gives its maker.
    pub(super) fn output(&self, fc: &TokenStream) -> TokenStream {
        self.returns
            .as_ref()
            .map(|returns| &returns.value)
            .map_or_else(|| quote!(()), |value| quote!(#fc::Reply<#value>))
    }

    /// The marker of the sides that may call it.
    pub(super) fn callers(&self, fc: &TokenStream) -> TokenStream {
        if self.keys.from() == "server" && self.health == Health::Sound {
            quote!(#fc::OnlyServer)
        } else {
            quote!(#fc::BothSides)
        }
    }

    /// The closure that encodes these references as the arguments.
    pub(super) fn encoder(&self, fc: &TokenStream, values: impl Iterator<Item = TokenStream>) -> TokenStream {
        let values = self.args.iter().zip(values).map(|(arg, value)| proven(fc, arg, "lend", value));
        if self.args.is_empty() { quote!(#fc::encoder(#fc::NO_ARGS)) } else { quote!(#fc::encoder((#(#values,)*))) }
    }

    /// A closure parameter for the decoded arguments, and an expression for each, which gives it its type.
    pub(super) fn decoded(&self, fc: &TokenStream) -> (TokenStream, Vec<TokenStream>) {
        let names: Vec<_> = (0..self.args.len()).map(|position| local(&format!("arg{position}"))).collect();
        let values = self.args.iter().zip(&names).map(|(arg, name)| proven(fc, arg, "take", name)).collect();
        (if names.is_empty() { quote!([]: #fc::NoArgs) } else { quote!((#(#names,)*)) }, values)
    }

    /// Hands `value`, which the body returned, to `answer`.
    pub(super) fn give_answer(&self, fc: &TokenStream, answer: &Ident, value: &TokenStream) -> TokenStream {
        match &self.returns {
            Some(returns) if returns.is_later => quote!(#answer.later(#value)),
            Some(returns) => {
                let value = proven(fc, &returns.value, "give", value);
                quote!(#answer.now(#value))
            }
            None => quote!({ let _ = #answer; #value }),
        }
    }
}

impl ToTokens for Arg {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.ty.to_tokens(tokens);
    }
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}

fn variant(word: &str) -> Ident {
    format_ident!("{}{}", word[..1].to_uppercase(), word[1..])
}

fn descriptor(rpc: &Rpc, names: &Names<'_>) -> TokenStream {
    let (Names { fc, owner }, keys) = (names, &rpc.keys);
    let (cfgs, static_name, name, doc) =
        (rpc.cfgs(), rpc.static_name(), rpc.sig.ident.unraw().to_string(), doc_text(&rpc.attrs));
    let args = rpc.args.iter().map(|arg| {
        let (name, ty) = (arg.name.unraw().to_string(), type_name(&arg.ty));
        quote!((#name, #ty))
    });
    let returns = option(rpc.returns.as_ref().map(|returns| type_name(&returns.value)));
    let event = option(keys.event.as_ref().map(Ident::to_string));
    let (to, from) = (variant(&keys.to()), variant(&keys.from()));
    let delivery = variant(if keys.unreliable.is_some() {
        "unreliable"
    } else if keys.latest.is_some() {
        "latest"
    } else {
        "reliable"
    });
    let (channel, aliases) = (option(keys.channel.as_ref()), &keys.aliases);
    let priority = option(keys.priority.as_ref().map(|word| i8::from(word == "high") - i8::from(word == "low")));
    let (rate, allow_non_finite) = (option(keys.rate.as_ref().map(|(_, rate)| rate)), keys.allow_non_finite.is_some());
    // `handle` lends the object mutably, however the method was declared.
    let mutates = !rpc.has_body
        || rpc.sig.receiver().is_some_and(|own| matches!(own.kind, ReceiverKind::Reference(_, _, Some(_))));
    let [call, object, cx] = ["call", "object", "cx"].map(local);
    let allow_if = option(keys.allow_if.as_ref().filter(|_| rpc.health == Health::Sound).map(|path| {
        let guard = without_self(path, owner);
        let [object, cx] = [&object, &cx].map(|local| shown_at(local, path.span()));
        let asked = quote_spanned!(path.span()=> #guard(#object, #cx));
        quote!(|#call| #fc::run_guard::<#owner>(#call, |#object, #cx| #asked))
    }));
    let (invoke, (pattern, values)) = (invoke(rpc, names), rpc.decoded(fc));
    quote! {
        #cfgs
        static #static_name: #fc::MethodDescriptor = #fc::MethodDescriptor {
            index: #fc::Index::unset(),
            of: <#owner as #fc::Remote>::descriptor,
            name: #name,
            aliases: &[#(#aliases),*],
            doc: #doc,
            args: &[#(#args),*],
            returns: #returns,
            event: #event,
            to: #fc::RunsOn::#to,
            from: #fc::Callers::#from,
            delivery: #fc::Delivery::#delivery,
            channel: #channel,
            priority: #priority,
            rate: #rate,
            allow_non_finite: #allow_non_finite,
            mutates: #mutates,
            allow_if: #allow_if,
            invoke: #invoke,
            recode: #fc::recoder(|#pattern| { #(let _ = #values;)* }),
        };
        #cfgs
        #fc::inventory::submit!(#fc::SubmittedMethod(&#static_name));
    }
}

fn invoke(rpc: &Rpc, Names { fc, owner }: &Names<'_>) -> TokenStream {
    if rpc.health != Health::Sound {
        return quote!(|_| ::core::result::Result::Ok(()));
    }
    if let Some(event) = rpc.keys.event.as_ref().filter(|_| !rpc.has_body) {
        return quote!(#fc::run_supplied::<#event>);
    }
    let [call, object, cx, answer] = ["call", "object", "_cx", "answer"].map(local);
    let (method, (pattern, args)) = (&rpc.sig.ident, rpc.decoded(fc));
    let run = match rpc.keys.to().as_str() {
        "server" => quote!(run_on::<#fc::ServerSide, #owner, _>),
        "peer" => quote!(run_on::<#fc::ClientSide, #owner, _>),
        _ => quote!(run_on_either::<#owner, _>),
    };
    let context = rpc.context.as_ref().map(|context| shown_at(&cx, context.ty.span())).map(|cx| quote!(#cx,));
    let body = rpc.give_answer(fc, &answer, &quote!(<#owner>::#method(#object, #context #(#args),*)));
    quote!(|#call| #fc::#run(#call, |#object, #cx, #pattern, #answer| #body))
}

fn proxy_method(rpc: &Rpc, Names { fc, .. }: &Names<'_>) -> TokenStream {
    let (cfgs, vis, name, generics) = (rpc.cfgs(), &rpc.vis, &rpc.sig.ident, &rpc.sig.generics);
    let docs = rpc.attrs.iter().filter(|attr| attr.path().is_ident("doc") || attr.path().is_ident("deprecated"));
    let (output, callers) = (rpc.output(fc), rpc.callers(fc));
    if rpc.health == Health::Unusable {
        let args = rpc.args.iter().filter(|arg| context_name(&arg.written.ty).is_none());
        return quote!(#cfgs #[allow(dead_code)] #vis fn #name #generics(&self, #(_: #args),*) -> #output { ::core::unreachable!() });
    }
    let (arg_names, types): (Vec<_>, _) = (rpc.args.iter().map(|arg| &arg.name).collect(), &rpc.args);
    let (static_name, encoder) = (rpc.static_name(), rpc.encoder(fc, arg_names.iter().map(|name| quote!(&#name))));
    // A result without serde is reported here.
    let call = Ident::new("call", rpc.returns.as_ref().map_or_else(Span::call_site, |returns| returns.value.span()));
    quote! {
        #cfgs
        #(#docs)*
        #[inline]
        #[allow(dead_code, missing_docs)]
        #vis fn #name(self, #(#arg_names: #types),*) -> #output
        where
            __S: #fc::MayCall<#callers>,
        {
            self.0.#call(&#static_name, &#encoder)
        }
    }
}
