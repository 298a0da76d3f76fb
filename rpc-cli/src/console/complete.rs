//! What Tab offers.

use std::sync::Mutex;

use clap::CommandFactory;
use farcall::Escaped;
use farcall_core::link::lock;
use rustyline::{
    Context, Helper,
    completion::{Completer, Pair},
    highlight::Highlighter,
    hint::Hinter,
    validate::Validator,
};

use super::{Line, words::Words};
use crate::{
    call::{Callee, split_name},
    filter::{field_names, method_names},
    session::Session,
    world::World,
};

pub(super) struct Completion<'a>(pub(super) &'a Mutex<Session>);

impl Completer for Completion<'_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let Words { mut words, last_start, .. } = Words::of(&line[..cursor]);
        let begun = last_start.and_then(|_| words.pop()).unwrap_or_default();
        let words: Vec<_> = words.iter().map(String::as_str).filter(|&word| word != "--json").collect();
        let mut offers = lock(self.0).world().map(|world| offers(&words, &begun, &world)).unwrap_or_default();
        // The editor prints these as they are.
        offers.retain(|offer| offer.starts_with(&begun) && Escaped(offer).to_string() == *offer);
        offers.sort();
        offers.dedup();
        let pair = |display: String| {
            let space = if display.ends_with('=') { "" } else { " " };
            Pair { replacement: format!("{display}{space}"), display }
        };
        Ok((last_start.unwrap_or(cursor), offers.into_iter().map(pair).collect()))
    }
}

fn offers(before: &[&str], begun: &str, world: &World<'_>) -> Vec<String> {
    let mut verbs = Line::command();
    verbs.build();
    let types = || world.types().iter();
    match *before {
        [] | ["help"] => verbs.get_subcommands().map(|verb| verb.get_name().into()).collect(),
        [verb, ..] if begun.starts_with('-') => {
            let options = verbs.find_subcommand(verb).into_iter().flat_map(|verb| verb.get_arguments());
            options.filter_map(|option| Some(format!("--{}", option.get_long()?))).collect()
        }
        ["call"] | [.., "--object"] => targets(world),
        ["list" | "objects", ..] | [.., "--type"] => types().map(|of| of.name.clone()).collect(),
        [.., "--method"] => types().flat_map(|of| of.methods.iter().flat_map(|it| method_names(of, it))).collect(),
        [.., "--field"] => types().flat_map(|of| of.fields.iter().flat_map(|it| field_names(of, &it.name))).collect(),
        ["call", target] => {
            let callees = world.find(target).map(|(id, _)| Callee::all(world, id)).unwrap_or_default();
            callees.into_iter().map(|callee| callee.info(world).name.clone()).collect()
        }
        ["call", target, method, ref given @ ..] => {
            let Ok(callee) = Callee::find(world, target, method) else { return Vec::new() };
            arguments(callee, given, begun, world)
        }
        _ => Vec::new(),
    }
}

fn arguments(callee: Callee, given: &[&str], begun: &str, world: &World<'_>) -> Vec<String> {
    if let Some((name, _)) = split_name(begun) {
        let takes_id = callee.info(world).args.iter().any(|arg| arg.name == name && arg.type_name.contains("Id"));
        return targets(world).into_iter().filter(|_| takes_id).map(|target| format!("{name}={target}")).collect();
    }
    let named: Vec<_> = given.iter().filter_map(|word| Some(split_name(word)?.0)).collect();
    let open = callee.info(world).args.iter().filter(|arg| !named.contains(&arg.name.as_str()));
    open.skip(given.len() - named.len()).map(|arg| format!("{}=", arg.name)).collect()
}

/// Each object's id, and each type that names one object.
fn targets(world: &World<'_>) -> Vec<String> {
    let types = world.types().iter().map(|of| of.name.clone()).filter(|name| world.find(name).is_ok());
    world.objects().keys().map(|&id| world.label(id)).chain(types).collect()
}

impl Hinter for Completion<'_> {
    type Hint = String;
}

impl Highlighter for Completion<'_> {}
impl Validator for Completion<'_> {}
impl Helper for Completion<'_> {}
