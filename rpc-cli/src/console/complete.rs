//! Tab completion in the console.

use clap::CommandFactory;
use farcall::Escaped;
use parking_lot::Mutex;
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
        let Words { mut words, last_start, .. } = Words::split(&line[..cursor]);
        let prefix = last_start.and_then(|_| words.pop()).unwrap_or_default();
        let words: Vec<_> = words.iter().map(String::as_str).filter(|&word| word != "--json").collect();
        let mut candidates = self.0.lock().world().map(|world| candidates(&words, &prefix, &world)).unwrap_or_default();
        // The editor prints a candidate without escaping it, so any with a control character is left out.
        candidates.retain(|candidate| candidate.starts_with(&prefix) && Escaped(candidate).to_string() == *candidate);
        candidates.sort();
        candidates.dedup();
        let pair = |display: String| {
            let space = if display.ends_with('=') { "" } else { " " };
            Pair { replacement: format!("{display}{space}"), display }
        };
        Ok((last_start.unwrap_or(cursor), candidates.into_iter().map(pair).collect()))
    }
}

fn candidates(before: &[&str], prefix: &str, world: &World<'_>) -> Vec<String> {
    let mut verbs = Line::command();
    verbs.build();
    let types = || world.types().iter();
    match *before {
        [] | ["help"] => verbs.get_subcommands().map(|verb| verb.get_name().into()).collect(),
        [verb, ..] if prefix.starts_with('-') => {
            let options = verbs.find_subcommand(verb).into_iter().flat_map(|verb| verb.get_arguments());
            options.filter_map(|option| Some(format!("--{}", option.get_long()?))).collect()
        }
        ["call"] | [.., "--object"] => targets(world),
        ["list" | "objects", ..] | [.., "--type"] => types().map(|info| info.name.clone()).collect(),
        [.., "--method"] => {
            types().flat_map(|info| info.methods.iter().flat_map(|method| method_names(info, method))).collect()
        }
        [.., "--field"] => {
            types().flat_map(|info| info.fields.iter().flat_map(|field| field_names(info, &field.name))).collect()
        }
        ["call", target] => {
            let callees = world.find(target).map(|(id, _)| Callee::all(world, id)).unwrap_or_default();
            callees.into_iter().map(|callee| callee.info(world).name.clone()).collect()
        }
        ["call", target, method, ref given @ ..] => {
            let Ok(callee) = Callee::find(world, target, method) else { return Vec::new() };
            arguments(callee, given, prefix, world)
        }
        _ => Vec::new(),
    }
}

fn arguments(callee: Callee, given: &[&str], prefix: &str, world: &World<'_>) -> Vec<String> {
    if let Some((name, _)) = split_name(prefix) {
        let takes_id = callee.info(world).args.iter().any(|arg| arg.name == name && arg.type_name.contains("Id"));
        return targets(world).into_iter().filter(|_| takes_id).map(|target| format!("{name}={target}")).collect();
    }
    let named: Vec<_> = given.iter().filter_map(|word| Some(split_name(word)?.0)).collect();
    let unfilled = callee.info(world).args.iter().filter(|arg| !named.contains(&arg.name.as_str()));
    unfilled.skip(given.len() - named.len()).map(|arg| format!("{}=", arg.name)).collect()
}

/// Returns the words that can name a target: each object's id, and each type name that stands for exactly one object.
fn targets(world: &World<'_>) -> Vec<String> {
    let types = world.types().iter().map(|info| info.name.clone()).filter(|name| world.find(name).is_ok());
    world.objects().keys().map(|&id| world.label(id)).chain(types).collect()
}

impl Hinter for Completion<'_> {
    type Hint = String;
}

impl Highlighter for Completion<'_> {}
impl Validator for Completion<'_> {}
impl Helper for Completion<'_> {}
