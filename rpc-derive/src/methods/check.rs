//! Finds every misuse that can be seen in the `impl` block alone.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Pat, ReceiverKind, Safety, Type};

use super::{
    keys::Keys,
    parse::{Block, Rpc, Timing, Validity, context_name},
};
use crate::{
    errors::Errors,
    syntax::{bare_type, has_token},
};

const MAX_ARGS: usize = 15;

/// Checks the block and each of its methods. Returns whether any code can be generated for the block.
pub(super) fn block(block: &mut Block, errors: &mut Errors) -> bool {
    let has_block_errors = errors.count() > 0;
    if let Some((path, _)) = &block.item.trait_ {
        errors.add(path, "remote methods cannot belong to a trait; move them to the type's own `impl` block");
        return false;
    }
    if !block.item.generics.params.is_empty() {
        errors.add(
            &block.item.generics,
            "a remote type cannot be generic, because it is registered by one name; use concrete types",
        );
        return false;
    }
    let mut events = Vec::new();
    let mut step = None;
    for rpc in &mut block.methods {
        let before = errors.count();
        let is_usable = arguments(rpc, errors);
        signature(rpc, errors);
        // If `to` could not be read, these checks would use its default, and report misleading errors.
        if rpc.keys.to.is_some() {
            context(rpc, errors);
            callers(&rpc.keys, errors);
            delivery(rpc, errors);
            prediction(rpc, errors);
        }
        if let Some((key, _)) = &rpc.keys.pace
            && let Some(other) = step.replace(rpc.sig.ident.clone())
        {
            errors.add(key, format!("`{other}` is the step of this type already; only one method may have a `pace`"));
        }
        if let Some(event) = rpc.keys.event.take_if(|event| events.contains(event)) {
            errors.add(&event, format!("`{event}` is already the event of another method; give each its own"));
        }
        events.extend(rpc.keys.event.clone());
        rpc.validity = match (is_usable, errors.count() == before && !has_block_errors) {
            (false, _) => Validity::Unusable,
            (true, false) => Validity::Invalid,
            (true, true) => Validity::Valid,
        };
    }
    if let Some(event_enum) = block.event_enum.take_if(|_| events.is_empty()) {
        errors.add(event_enum, "no method here has an event; add `event = Name` to one, or remove `events`");
    }
    true
}

fn signature(rpc: &Rpc, errors: &mut Errors) {
    let sig = &rpc.sig;
    match sig.receiver() {
        Some(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {}
        Some(receiver) => errors.add(receiver, "a remote method borrows its object; take `&self` or `&mut self`"),
        None => errors.add(&sig.ident, "a remote method runs on an object; take `&self` or `&mut self` first"),
    }
    if let Some(token) = &sig.asyncness {
        errors.add(token, "a remote method cannot be `async`; to await something, return `cx.run_when(future, then)`");
    }
    if let Safety::Unsafe(token) = &sig.safety {
        errors.add(token, "a remote method cannot be `unsafe`, because a peer chooses its arguments; remove `unsafe`");
    }
}

/// Checks a method's arguments and result. Returns whether the argument types can be the fields of a struct.
fn arguments(rpc: &Rpc, errors: &mut Errors) -> bool {
    let before = errors.count();
    if !rpc.sig.generics.params.is_empty() {
        errors.add(
            &rpc.sig.generics,
            "a remote method cannot be generic, because it is registered by one name; use concrete types",
        );
        return false;
    }
    let is_borrowed = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == '&');
    let is_opaque = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "impl");
    let types = rpc.args.iter().map(|arg| arg.written.ty.to_token_stream());
    for (position, ty) in types.chain(rpc.returns.iter().map(|returns| returns.declared.clone())).enumerate() {
        if rpc.args.get(position).is_some_and(|arg| context_name(&arg.written.ty).is_some()) {
            errors.add(ty, "the context comes first; move it to right after `self`");
        } else if has_token(&ty, &is_opaque) {
            errors.add(
                ty,
                "a remote method cannot be generic, because it is registered by one name; use a concrete type",
            );
        } else if has_token(&ty, &is_borrowed) {
            errors
                .add(ty, "a value that crosses the network is owned; use `String` for `&str`, and `Vec<T>` for `&[T]`");
        } else if ty.to_string().contains("'_") {
            errors.add(ty, "a value that crosses the network is owned; use a type that has no lifetime, or `'static`");
        }
    }
    if let Some(arg) = rpc.args.get(MAX_ARGS) {
        errors.add(&arg.written, "a remote method has at most 15 arguments; group some in a struct");
    }
    for (position, arg) in rpc.args.iter().enumerate() {
        if !matches!(*arg.written.pat, Pat::Ident(_)) {
            errors.add(
                &arg.written.pat,
                "an argument's name is part of the protocol; give it a plain one, such as `_unused`",
            );
        } else if rpc.args[..position].iter().any(|other| other.name == arg.name) {
            errors.add(&arg.written.pat, "leading underscores are not part of an argument's name; rename this one");
        }
    }
    errors.count() == before
}

fn context(rpc: &Rpc, errors: &mut Errors) {
    let Some(context) = &rpc.context else { return };
    let to = rpc.keys.to();
    let (kind, wanted) = match to.as_str() {
        "server" if rpc.keys.predict.is_some() => ("predict".into(), "PredictCx"),
        "server" => (format!("to = {to}"), "ServerCx"),
        "peer" => (format!("to = {to}"), "ClientCx"),
        _ => (format!("to = {to}"), "Cx"),
    };
    if context_name(&context.ty).is_some_and(|name| name != wanted)
        || !matches!(bare_type(&context.ty), Type::Reference(_))
    {
        errors.add(&context.ty, format!("the context of a `{kind}` method is `&mut {wanted}<Self>`"));
    }
}

/// Checks that the keys agree on who may call the method.
fn callers(keys: &Keys, errors: &mut Errors) {
    if let Some(from) = keys.from.as_ref().filter(|from| keys.to() == "peer" && *from != "server") {
        return errors.add(
            from,
            "only the server calls a `to = peer` method; remove `from`, or go through a `to = server` method",
        );
    }
    if keys.from() == "server" {
        let for_clients = [
            ("allow_if", keys.allow_if.to_token_stream()),
            ("rate", keys.rate.as_ref().map(|(key, _)| key).to_token_stream()),
        ];
        for (name, tokens) in for_clients.into_iter().filter(|(_, tokens)| !tokens.is_empty()) {
            errors.add(tokens, format!("`{name}` limits clients, and none may call this method; add `from = owner` or `from = anyone`, or remove it"));
        }
    }
}

fn delivery(rpc: &Rpc, errors: &mut Errors) {
    let keys = &rpc.keys;
    let classes = [keys.unreliable.to_token_stream(), keys.latest.to_token_stream(), keys.channel.to_token_stream()];
    if let Some(second) = classes.iter().filter(|tokens| !tokens.is_empty()).nth(1) {
        errors.add(second, "`unreliable`, `latest` and `channel` exclude each other; keep one");
    }
    if let Some(priority) = keys.priority.as_ref().filter(|_| keys.channel.is_none()) {
        errors.add(priority, "a priority belongs to a channel; add `channel = \"name\"`");
    }
    let Some(returns) = &rpc.returns else { return };
    if keys.to() == "all" {
        errors.add(
            &returns.declared,
            "a `to = all` method runs on many machines, so it cannot return a value; use `to = server` or `to = peer`",
        );
    } else if let Some(class) = keys.unreliable.as_ref().or(keys.latest.as_ref()) {
        let name = class.to_token_stream();
        errors.add(
            &returns.declared,
            format!("a call that is `{name}` may never run, so it cannot return a value; remove one of the two"),
        );
    }
}

fn prediction(rpc: &Rpc, errors: &mut Errors) {
    let keys = &rpc.keys;
    let Some(predict) = &keys.predict else {
        if let Some((pace, _)) = &keys.pace {
            errors.add(pace, "only a predicted method has a `pace`; add `predict`, or limit the calls with `rate`");
        }
        return;
    };
    if keys.to() != "server" || keys.from() == "server" {
        errors
            .add(predict, "a client predicts its own calls to the server; use `to = server`, and let clients call it");
    } else if !rpc.has_body {
        errors.add(predict, "a predicted method runs on the client too, so it needs a body");
    }
    if let Some(returns) = rpc.returns.as_ref().filter(|returns| returns.timing == Timing::Stream) {
        errors.add(
            &returns.declared,
            "a predicted method runs many times, so it cannot start a stream; remove `predict`",
        );
    }
    let classes = [keys.unreliable.to_token_stream(), keys.latest.to_token_stream(), keys.channel.to_token_stream()];
    if let Some(class) = classes.iter().find(|tokens| !tokens.is_empty()) {
        errors.add(class, "predicted calls run once and in order; remove `unreliable`, `latest` or `channel`");
    }
    if let Some((rate, _)) = keys.rate.as_ref().filter(|_| keys.pace.is_some()) {
        errors.add(rate, "`pace` limits the calls already; remove `rate`");
    }
}
