//! `farcall call`.

use std::time::{Duration, Instant};

use farcall::{AnyId, CallError, Callers, MethodInfo, Reason, ReplyStream, Value};

use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
    session::Session,
    stop,
    value::{Datum, TypeHint, ValueFormatter, read_argument},
    world::{TypedId, World},
};

/// How long to wait for the target to appear. A game may spawn a player's objects a few frames after the player joins.
const SPAWN_GRACE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[group(id = "call")]
pub(crate) struct Args {
    /// An id as `objects` prints it, or a type: this client's own object of it, or else the only one
    target: String,
    /// A method of any of the object's parts; TYPE.METHOD names the part
    method: String,
    /// JSON or bare words, by position or as NAME=VALUE; trailing Option arguments may be left out
    #[arg(allow_negative_numbers = true)]
    args: Vec<String>,
}

/// A method of one part of one object.
#[derive(Clone, Copy)]
pub(crate) struct Callee {
    id: AnyId,
    type_index: usize,
    method: usize,
}

impl Callee {
    /// Returns every method of every part of the object.
    pub(crate) fn all(world: &World<'_>, id: AnyId) -> Vec<Self> {
        let methods = |type_index: usize| {
            (0..world.types()[type_index].methods.len()).map(move |method| Self { id, type_index, method })
        };
        world.parts(id).flat_map(methods).collect()
    }

    pub(crate) fn find(world: &World<'_>, target: &str, name: &str) -> Outcome<Self> {
        let (id, part) = world.find(target)?;
        let all = Self::all(world, id);
        let is_named = |callee: &Self| callee.info(world).name == name || callee.full_name(world) == name;
        let named: Vec<_> = all.iter().copied().filter(is_named).collect();
        match (named.iter().find(|callee| Some(callee.type_index) == part), &named[..]) {
            (Some(&callee), _) | (None, &[callee]) => Ok(callee),
            (None, []) => {
                let spell = |callee: &Self| {
                    if name.contains('.') { callee.full_name(world) } else { callee.info(world).name.clone() }
                };
                let names: Vec<_> = all.iter().map(spell).collect();
                let failure = Failure::unknown("method", name, names.iter().map(String::as_str));
                let suggested = names.iter().position(|near| failure.message.ends_with(&format!("`{near}`?")));
                Err(failure.hint(match suggested {
                    Some(near) => all[near].signature(world),
                    None => format!("`list` shows the methods of {}", world.label(id)),
                }))
            }
            (None, several) => {
                let names: Vec<_> = several.iter().map(|callee| callee.full_name(world)).collect();
                Err(Failure::usage(format_args!("several parts have `{name}`; write {}", names.join(" or "))))
            }
        }
    }

    pub(crate) fn info<'w>(self, world: &'w World<'_>) -> &'w MethodInfo {
        &world.types()[self.type_index].methods[self.method]
    }

    fn full_name(self, world: &World<'_>) -> String {
        format!("{}.{}", world.types()[self.type_index].name, self.info(world).name)
    }

    fn signature(self, world: &World<'_>) -> String {
        format!("{}.{}", world.types()[self.type_index].name, self.info(world))
    }
}

pub(crate) fn run(session: &mut Session, args: &Args, output: Output) -> Outcome {
    await_target(session, args)?;
    // The server is noted before the call, because the call itself may move the player on.
    let other_server = session.other_server();
    let mut world = session.world()?;
    let callee = Callee::find(&world, &args.target, &args.method)?;
    let name = callee.full_name(&world);
    let signature = callee.signature(&world);
    let method = callee.info(&world).clone();
    let values = bind_arguments(&args.args, callee.info(&world), &world).map_err(|failure| match &failure.hint {
        Some(hint) => Failure::usage(format_args!("{}; {hint}", failure.message)).hint(&signature),
        None => failure.hint(&signature),
    })?;
    let values = Value::new(&values).map_err(Failure::usage)?;
    if let Some(item_type) = method.stream_item() {
        let stream = world.inspector.stream(callee.id, callee.type_index, callee.method, &values);
        return print_items(session, &stream, |session, item| {
            let item = Datum::decode(&item.map_err(|error| failure_of(&name, &signature, error.reason()))?);
            output.json(ValueFormatter { world: &session.world()?, output }.value(
                item,
                item_type,
                &method.returns_shape,
            ))
        });
    }
    let MethodInfo { returns, returns_shape, .. } = method;
    let reply = world.inspector.call(callee.id, callee.type_index, callee.method, &values);
    let result = loop {
        match reply.try_take() {
            Some(result) => break result,
            None if stop::is_requested() => return Err(Failure::new(Code::Failed, "stopped; the call may have run")),
            None => session.step()?,
        }
    };
    if let Some(server) = other_server {
        let verb = if result.is_ok() { "ran on" } else { "was sent to" };
        output.note(format_args!("`{name}` {verb} {server}, instead of {}", session.named_address()));
    }
    let value = Datum::decode(&result.map_err(|error| failure_of(&name, &signature, error.reason()))?);
    let hint = returns.as_deref().map(TypeHint::from_type_name);
    let is_err = matches!(hint, Some(TypeHint::Result(_) | TypeHint::Unknown)) && value.is_variant("Err");
    let formatter = ValueFormatter { world: &session.world()?, output };
    let value = formatter.value(value, returns.as_deref().unwrap_or_default(), &returns_shape);
    if returns.is_some() || output.is_json { output.json(value) } else { output.line("done") }?;
    if is_err { Err(Failure::new(Code::ReturnedErr, format_args!("`{name}` returned an Err"))) } else { Ok(()) }
}

/// Prints a stream's items as they come, until it ends or the user stops the command.
fn print_items(
    session: &mut Session,
    stream: &ReplyStream<Value>,
    print: impl Fn(&mut Session, Result<Value, CallError>) -> Outcome,
) -> Outcome {
    while !stream.has_ended() && !stop::is_requested() {
        match stream.try_next() {
            Some(item) => print(session, item)?,
            None if stream.has_ended() => {}
            None => session.step()?,
        }
    }
    if stream.has_ended() { Ok(()) } else { Err(Failure::new(Code::Failed, "stopped before the stream ended")) }
}

/// Waits a moment for a target that is named by its type, in case the server has not spawned it yet.
fn await_target(session: &mut Session, args: &Args) -> Outcome {
    let started = Instant::now();
    while TypedId::parse(&args.target).is_none() && !stop::is_due(started, Some(SPAWN_GRACE)) {
        let world = session.world()?;
        let is_ready = match Callee::find(&world, &args.target, &args.method) {
            Ok(callee) => callee.info(&world).from != Callers::Owner || world.is_mine(callee.id),
            Err(_) => world.find_type(&args.target).is_err() || world.find(&args.target).is_ok(),
        };
        if is_ready {
            break;
        }
        session.step()?;
    }
    Ok(())
}

fn failure_of(name: &str, signature: &str, reason: &Reason) -> Failure {
    let failure = |code| Failure::new(code, format_args!("`{name}` failed: {reason}"));
    match reason {
        Reason::BadValue(_) => failure(Code::Failed).hint(signature),
        Reason::Disconnected(_) | Reason::NotConnected(_) => failure(Code::Connection),
        _ => failure(Code::Failed),
    }
}

pub(crate) fn split_name(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    word.split_once('=').filter(|(name, _)| is_name(name))
}

/// Matches the typed words to the method's arguments. A `NAME=VALUE` word goes to the argument of that name. The other
/// words fill the remaining arguments, in order.
fn bind_arguments(words: &[String], method: &MethodInfo, world: &World<'_>) -> Outcome<Datum> {
    let names = || method.args.iter().map(|arg| arg.name.as_str());
    let mut given: Vec<Option<&str>> = vec![None; method.args.len()];
    for (name, word) in words.iter().filter_map(|word| split_name(word)) {
        let Some(index) = names().position(|known| known == name) else {
            let unknown = Failure::unknown("argument", name, names()).message;
            return Err(Failure::usage(format_args!("{unknown} (text with `=` in it goes after NAME=)")));
        };
        if given[index].replace(word).is_some() {
            return Err(Failure::usage(format_args!("the argument `{name}` is given twice")));
        }
    }
    for word in words.iter().filter(|word| split_name(word).is_none()) {
        let too_many = || Failure::usage(format_args!("`{word}` is one argument too many"));
        *given.iter_mut().find(|given_word| given_word.is_none()).ok_or_else(too_many)? = Some(word);
    }
    let values = method.args.iter().zip(given).map(|(arg, word)| match word {
        Some(word) => read_argument(word, arg, world),
        None if arg.is_optional() => Ok(Datum::Null),
        None => Err(Failure::usage(format_args!("the argument `{}` is missing", arg.name))),
    });
    values.collect::<Outcome<_>>().map(Datum::List)
}
