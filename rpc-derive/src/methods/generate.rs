//! Generates the code for one `impl` block: a descriptor for each method, and the proxy through which a game calls the
//! methods.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{ReceiverKind, Type, ext::IdentExt, spanned::Spanned};

use super::{
    events,
    parse::{Arg, Block, Rpc, Timing, Validity, context_name},
};
use crate::syntax::{
    bare_type, doc_text, last_segment, option, private_module, serde_checked, submit, tracer, type_name, without_self,
};

/// The paths that all generated code of one block uses.
pub(super) struct Names<'a> {
    /// The path of `farcall::__private`.
    pub(super) fc: TokenStream,
    /// The remote type that the block belongs to.
    pub(super) owner: &'a Type,
}

/// Returns a name for a local variable that cannot collide with the name of any argument.
pub(super) fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Returns the same variable as `local`, but an error about it points at the user's token.
fn located_at(local: &Ident, token: Span) -> Ident {
    Ident::new(&local.to_string(), local.span().located_at(token))
}

pub(super) fn glue(block: &Block) -> TokenStream {
    let names = Names { fc: private_module(block.farcall.as_ref()), owner: &block.item.self_ty };
    let Names { fc, owner } = &names;
    let usable = || block.methods.iter().filter(|rpc| rpc.validity > Validity::Unusable);
    let descriptors = usable().map(|rpc| descriptor(rpc, &names));
    let proxies = block.methods.iter().map(|rpc| proxy_method(rpc, &names));
    let (event_types, event_impls): (TokenStream, TokenStream) =
        usable().filter_map(|rpc| events::event(rpc, &names)).chain(events::event_enum(block, &names)).unzip();
    let (proxy, declaration) = proxy_type(block, &names);
    let is_first_block = block.extends.is_none();
    let methods_impl = is_first_block.then(|| methods_impl(&proxy, &names));
    // A type that is named by a path may share its name with another type that has a block in this module.
    let [outside, inside] = if is_plain_name(owner) { [declaration, None] } else { [None, declaration] };
    quote! {
        #event_types
        #outside
        #[allow(non_upper_case_globals, unreachable_pub, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            #(#descriptors)*
            #event_impls
            #inside
            #methods_impl

            impl<__S: #fc::Side> #proxy<'_, __S> {
                #(#proxies)*
            }
        };
    }
}

fn is_plain_name(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Path(path) if path.path.get_ident().is_some())
}

/// Returns the path of the type's proxy, and in the type's first block also its declaration.
///
/// All blocks of a type add their methods to this one struct. Rust lets a block do that only if it can name the struct,
/// and a macro cannot find out in which module that is. So each further block must say it, with `extends`.
fn proxy_type(block: &Block, Names { fc, owner }: &Names<'_>) -> (TokenStream, Option<TokenStream>) {
    let type_name = last_segment(owner).map(|segment| segment.ident.unraw().to_string()).unwrap_or_default();
    let name = format_ident!("__{type_name}Methods");
    if let Some(module) = &block.extends {
        let name = Ident::new(&name.to_string(), Span::call_site().located_at(module.span()));
        return (quote!(#module::#name), None);
    }
    let declaration = quote! {
        #[doc(hidden)]
        #[must_use = "this calls nothing until one of its methods is called"]
        #[allow(dead_code, non_camel_case_types, unreachable_pub, missing_debug_implementations)]
        pub struct #name<'a, __S: #fc::Side>(pub(crate) #fc::CallTarget<'a, __S>);
    };
    (quote!(#name), Some(declaration))
}

fn methods_impl(proxy: &TokenStream, Names { fc, owner }: &Names<'_>) -> TokenStream {
    quote! {
        // The compiler's error for a second block without `extends` quotes this name, which tells the fix.
        #[doc(hidden)]
        impl #fc::EachFurtherMethodsBlockNeedsTheKeyExtends for #owner {}
        impl #fc::Methods for #owner {
            type Proxy<'a, __S: #fc::Side> = #proxy<'a, __S>;

            #[inline]
            fn proxy<__S: #fc::Side>(target: #fc::CallTarget<'_, __S>) -> #proxy<'_, __S> {
                #proxy(target)
            }
        }
    }
}

impl Rpc {
    pub(super) fn static_name(&self) -> Ident {
        format_ident!("__METHOD_{}", self.sig.ident.unraw())
    }

    /// Returns the type that a call gives to its caller: `()`, a `Reply` or a `ReplyStream`.
    pub(super) fn output(&self, fc: &TokenStream) -> TokenStream {
        match self.returns.as_ref().map(|returns| (&returns.value, returns.timing)) {
            None => quote!(()),
            Some((value, Timing::Stream)) => quote!(#fc::ReplyStream<#value>),
            Some((value, Timing::Now | Timing::Later)) => quote!(#fc::Reply<#value>),
        }
    }

    /// Returns the marker type that says which sides may call the method.
    pub(super) fn callers(&self, fc: &TokenStream) -> TokenStream {
        if self.keys.from() == "server" && self.validity == Validity::Valid {
            quote!(#fc::OnlyServer)
        } else {
            quote!(#fc::BothSides)
        }
    }

    /// Returns a closure that encodes `values`, which are references, as the method's arguments.
    pub(super) fn encoder(&self, fc: &TokenStream, values: impl Iterator<Item = TokenStream>) -> TokenStream {
        let values = self.args.iter().zip(values).map(|(arg, value)| serde_checked(fc, arg, "by_ref", value));
        if self.args.is_empty() { quote!(#fc::encoder(#fc::NO_ARGS)) } else { quote!(#fc::encoder((#(#values,)*))) }
    }

    /// Returns a closure parameter that binds the decoded arguments, and one expression for each argument. The
    /// expression gives the argument its type.
    pub(super) fn decoded(&self, fc: &TokenStream) -> (TokenStream, Vec<TokenStream>) {
        let names: Vec<_> = (0..self.args.len()).map(|position| local(&format!("arg{position}"))).collect();
        let values = self.args.iter().zip(&names).map(|(arg, name)| serde_checked(fc, arg, "restore", name)).collect();
        (if names.is_empty() { quote!([]: #fc::NoArgs) } else { quote!((#(#names,)*)) }, values)
    }

    /// Returns code that passes `value`, the result of the method's body, to `answer`.
    pub(super) fn give_answer(&self, fc: &TokenStream, answer: &Ident, value: &TokenStream) -> TokenStream {
        match &self.returns {
            Some(returns) if returns.timing == Timing::Later => quote!(#answer.later(#value)),
            Some(returns) if returns.timing == Timing::Stream => quote!(#answer.stream(#value)),
            Some(returns) => {
                let value = serde_checked(fc, &returns.value, "by_value", value);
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

fn variant(word: &str) -> Ident {
    format_ident!("{}{}", word[..1].to_uppercase(), word[1..])
}

fn descriptor(rpc: &Rpc, names: &Names<'_>) -> TokenStream {
    let Names { fc, owner } = names;
    let keys = &rpc.keys;
    let static_name = rpc.static_name();
    let name = rpc.sig.ident.unraw().to_string();
    let doc = doc_text(&rpc.attrs);
    let args = rpc.args.iter().map(|arg| {
        let name = arg.name.unraw().to_string();
        let ty = type_name(&arg.ty);
        let trace = tracer(fc, arg);
        quote!((#name, #ty, #trace))
    });
    let streams = rpc.returns.as_ref().is_some_and(|returns| returns.timing == Timing::Stream);
    let returns = rpc.returns.as_ref().map(|returns| type_name(&returns.value));
    // A build that knows no streams must not take one for a single value, so the schema spells it as another type.
    let returns = option(returns.map(|value| if streams { format!("ReplyStream<{value}>") } else { value }));
    let trace_returns = option(rpc.returns.as_ref().map(|returns| tracer(fc, &returns.value)));
    let event = option(keys.event.as_ref().map(Ident::to_string));
    let to = variant(&keys.to());
    let from = variant(&keys.from());
    let delivery = variant(if keys.unreliable.is_some() {
        "unreliable"
    } else if keys.latest.is_some() {
        "latest"
    } else {
        "reliable"
    });
    let channel = option(keys.channel.as_ref());
    let aliases = &keys.aliases;
    let priority = option(keys.priority.as_ref().map(|word| i8::from(word == "high") - i8::from(word == "low")));
    let rate = option(keys.rate.as_ref().map(|(_, rate)| rate));
    let predict = keys.predict.is_some();
    let pace = option(keys.pace.as_ref().map(|(_, pace)| pace));
    let allow_non_finite = keys.allow_non_finite.is_some();
    // A method without a body counts as mutating, because `handle` lends the object mutably whatever the declaration
    // says.
    let mutates = !rpc.has_body
        || rpc.sig.receiver().is_some_and(|own| matches!(own.kind, ReceiverKind::Reference(_, _, Some(_))));
    let [call, object, cx] = ["call", "object", "cx"].map(local);
    let allow_if = option(keys.allow_if.as_ref().filter(|_| rpc.validity == Validity::Valid).map(|path| {
        let guard = without_self(path, owner);
        let [object, cx] = [&object, &cx].map(|local| located_at(local, path.span()));
        let guard_call = quote_spanned!(path.span()=> #guard(#object, #cx));
        quote!(|#call| #fc::run_guard::<#owner>(#call, |#object, #cx| #guard_call))
    }));
    let invoke = invoke(rpc, names);
    let invoke_run = option(invoke_run(rpc, names));
    let (pattern, values) = rpc.decoded(fc);
    let submit = submit(fc, quote!(SubmittedMethod(&#static_name)), &format!("{}::{name}", quote!(#owner)));
    quote! {
        static #static_name: #fc::MethodDescriptor = #fc::MethodDescriptor {
            index: #fc::RegistryIndex::unset(),
            type_descriptor: <#owner as #fc::Remote>::descriptor,
            name: #name,
            aliases: &[#(#aliases),*],
            doc: #doc,
            args: &[#(#args),*],
            returns: #returns,
            trace_returns: #trace_returns,
            event: #event,
            to: #fc::RunsOn::#to,
            from: #fc::Callers::#from,
            delivery: #fc::Delivery::#delivery,
            channel: #channel,
            priority: #priority,
            rate: #rate,
            allow_non_finite: #allow_non_finite,
            mutates: #mutates,
            predict: #predict,
            pace: #pace,
            streams: #streams,
            allow_if: #allow_if,
            invoke: #invoke,
            invoke_run: #invoke_run,
            recode: #fc::recoder(|#pattern| { #(let _ = #values;)* }),
        };
        #submit
    }
}

fn invoke(rpc: &Rpc, Names { fc, owner }: &Names<'_>) -> TokenStream {
    if rpc.validity != Validity::Valid {
        return quote!(|_| ::core::result::Result::Ok(()));
    }
    if let Some(event) = rpc.keys.event.as_ref().filter(|_| !rpc.has_body) {
        return quote!(#fc::run_dynamic_handler::<#event>);
    }
    let [call, object, cx, answer] = ["call", "object", "_cx", "answer"].map(local);
    let method = &rpc.sig.ident;
    let (pattern, args) = rpc.decoded(fc);
    let run = match rpc.keys.to().as_str() {
        "server" if rpc.keys.predict.is_some() => quote!(run_predicted::<#owner, _>),
        "server" => quote!(run_on::<#fc::ServerSide, #owner, _>),
        "peer" => quote!(run_on::<#fc::ClientSide, #owner, _>),
        _ => quote!(run_on_either::<#owner, _>),
    };
    let context = rpc.context.as_ref().map(|context| located_at(&cx, context.ty.span())).map(|cx| quote!(#cx,));
    let body = rpc.give_answer(fc, &answer, &quote!(<#owner>::#method(#object, #context #(#args),*)));
    quote!(|#call| #fc::#run(#call, |#object, #cx, #pattern, #answer| #body))
}

/// Returns the function for a run of calls, if clients may call the method and it can change only its own object.
fn invoke_run(rpc: &Rpc, Names { fc, owner }: &Names<'_>) -> Option<TokenStream> {
    let Rpc { keys, sig, .. } = rpc;
    let is_isolated = rpc.context.is_none() && rpc.returns.is_none() && keys.event.is_none() && keys.allow_if.is_none();
    let has_runs = keys.rate.is_none() && keys.latest.is_none() && keys.predict.is_none();
    let is_for_clients = keys.to() == "server" && keys.from() != "server";
    (rpc.validity == Validity::Valid && rpc.has_body && is_for_clients && has_runs && is_isolated).then(|| {
        let ([run, object], (pattern, args), method) = (["run", "object"].map(local), rpc.decoded(fc), &sig.ident);
        quote!(|#run| #fc::run_isolated::<#owner, _>(#run, |#object, #pattern| <#owner>::#method(#object, #(#args),*)))
    })
}

fn proxy_method(rpc: &Rpc, Names { fc, .. }: &Names<'_>) -> TokenStream {
    let vis = &rpc.vis;
    let name = &rpc.sig.ident;
    let generics = &rpc.sig.generics;
    let docs = rpc.attrs.iter().filter(|attr| attr.path().is_ident("doc") || attr.path().is_ident("deprecated"));
    let output = rpc.output(fc);
    let callers = rpc.callers(fc);
    if rpc.validity == Validity::Unusable {
        let args = rpc.args.iter().filter(|arg| context_name(&arg.written.ty).is_none());
        return quote!(#[allow(dead_code)] #vis fn #name #generics(&self, #(_: #args),*) -> #output { ::core::unreachable!() });
    }
    let arg_names: Vec<_> = rpc.args.iter().map(|arg| &arg.name).collect();
    let types = &rpc.args;
    let static_name = rpc.static_name();
    let encoder = rpc.encoder(fc, arg_names.iter().map(|name| quote!(&#name)));
    // This span makes the error for a result type without serde point at that type.
    let call = Ident::new("call", rpc.returns.as_ref().map_or_else(Span::call_site, |returns| returns.value.span()));
    quote! {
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
