//! `farcall ledger edit`, `give` and `delete`.

use std::{
    collections::BTreeSet,
    thread,
    time::{Duration, Instant},
};

use farcall::AnyId;
use farcall_cluster::internal::{Holder, RawLedger, Stored};
use farcall_core::internal::zone::saved;
use rmpv::Value;

use super::{Target, save::Save, show};
use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
};

const RETRY_DELAY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
struct Patience {
    /// If the account is playing, wait this long for it to leave
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
    wait: Duration,
}

#[derive(clap::Args)]
pub(super) struct EditArgs {
    #[command(flatten)]
    target: Target,
    /// The changes, which are stored together, such as Hero.gold=500 or Hero.skills.sword=3
    #[arg(value_name = "TYPE.FIELD=VALUE", required = true, value_parser = parse_assignment)]
    changes: Vec<(String, String)>,
    /// The object to change, if the account has several of that type
    #[arg(long, value_name = "ID")]
    object: Option<String>,
    /// Allow a new name, or a value of another kind than the saved one
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub(super) struct GiveArgs {
    #[command(flatten)]
    target: Target,
    /// The type of the new object
    #[arg(value_name = "TYPE")]
    type_name: String,
    /// Its fields; the others get their defaults
    #[arg(value_name = "FIELD=VALUE", value_parser = parse_assignment)]
    fields: Vec<(String, String)>,
    /// Allow a type, a field or a kind of value that the newest save of the type does not have
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub(super) struct DeleteArgs {
    #[command(flatten)]
    target: Target,
    /// The object to delete
    #[arg(long, value_name = "ID", required_unless_present = "all")]
    object: Option<String>,
    /// Delete the account, with all of its objects
    #[arg(long, conflicts_with_all = ["object", "zone"])]
    all: bool,
    #[command(flatten)]
    patience: Patience,
}

fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    let (path, word) = text.split_once('=').ok_or("write a name, `=` and a value, with no spaces between them")?;
    Ok((path.trim().into(), word.into()))
}

pub(super) fn edit(ledger: &mut RawLedger, args: &EditArgs, output: Output) -> Outcome {
    let holder = args.target.holder();
    let changed = rewrite(ledger, &holder, &args.patience, |objects| {
        let mut changed = BTreeSet::new();
        for (path, word) in &args.changes {
            let Some((type_name, _)) = path.split_once('.') else {
                return Err(Failure::usage(format_args!("write `{path}` as TYPE.FIELD, such as `Hero.gold`")));
            };
            let index = match &args.object {
                Some(id) => find_by_id(objects, &holder, id)?,
                None => find_by_type(objects, &holder, type_name)?,
            };
            let mut save = Save::decode(&objects[index].1)?;
            save.set(path, word, args.force)?;
            objects[index].1 = save.encode()?;
            changed.insert(index);
        }
        Ok(changed.into_iter().map(|index| objects[index].clone()).collect::<Stored>())
    })?;
    changed.iter().try_for_each(|(id, bytes)| show::object(*id, bytes, output))
}

pub(super) fn give(ledger: &mut RawLedger, args: &GiveArgs, output: Output) -> Outcome {
    let bytes = new_object(ledger, args)?;
    let id = ledger.new_id()?;
    rewrite(ledger, &args.target.holder(), &args.patience, |objects| {
        objects.push((id, bytes.clone()));
        Ok(())
    })?;
    show::object(id, &bytes, output)
}

/// Builds the object from the newest save of its type, which shows the names and the kinds of the fields.
fn new_object(ledger: &mut RawLedger, args: &GiveArgs) -> Outcome<Vec<u8>> {
    let GiveArgs { type_name, fields, force, .. } = args;
    let example = newest_part(ledger, type_name).or_else(|failure| match failure.code {
        Code::Usage if *force => Ok(Value::Map(Vec::new())),
        _ => Err(failure),
    })?;
    let mut save = Save::of_part(type_name, example);
    for (name, word) in fields {
        if name.contains('.') {
            return Err(Failure::usage(format_args!("`{name}` is inside a field; give the whole field as JSON")));
        }
        save.set(&format!("{type_name}.{name}"), word, *force)?;
    }
    // The count of migrations stays, because the given values are in the form that this count stands for.
    let is_kept = |key: &str| key == saved::MIGRATIONS_FIELD || fields.iter().any(|(name, _)| name == key);
    let all = save.part(type_name).and_then(Value::as_map).into_iter().flatten();
    let kept = all.filter(|(key, _)| key.as_str().is_some_and(is_kept)).cloned().collect();
    Save::of_part(type_name, Value::Map(kept)).encode()
}

fn newest_part(ledger: &mut RawLedger, type_name: &str) -> Outcome<Value> {
    let mut known_types = BTreeSet::new();
    for row in ledger.objects() {
        let (_, id, bytes) = row?;
        let Some(save) = Save::decode(&bytes).ok().filter(|_| !id.is_singleton()) else { continue };
        if let Some(fields) = save.part(type_name) {
            return Ok(fields.clone());
        }
        known_types.extend(save.type_names().map(String::from));
    }
    let unknown = Failure::unknown("saved type", type_name, known_types.iter().map(String::as_str));
    Err(unknown.hint("if the game has this type and marks it `durable`, add --force"))
}

pub(super) fn delete(ledger: &mut RawLedger, args: &DeleteArgs, output: Output) -> Outcome {
    let holder = args.target.holder();
    let deleted = match &args.object {
        Some(id) => {
            vec![rewrite(ledger, &holder, &args.patience, |objects| {
                Ok(objects.remove(find_by_id(objects, &holder, id)?))
            })?]
        }
        None => args.patience.retry(|| {
            let objects = ledger.read(&holder)?;
            ledger.delete(&args.target.account)?;
            Ok(objects)
        })?,
    };
    deleted.iter().try_for_each(|(id, bytes)| show::object(*id, bytes, output))
}

/// Changes the holder's objects. Each try starts from what the ledger holds at that time.
fn rewrite<T>(
    ledger: &mut RawLedger,
    holder: &Holder,
    patience: &Patience,
    mut change: impl FnMut(&mut Stored) -> Outcome<T>,
) -> Outcome<T> {
    patience.retry(|| {
        let before = ledger.read(holder)?;
        let mut after = before.clone();
        let result = change(&mut after)?;
        ledger.replace(holder, &before, &after)?;
        Ok(result)
    })
}

impl Patience {
    fn retry<T>(&self, mut attempt: impl FnMut() -> Outcome<T>) -> Outcome<T> {
        let began = Instant::now();
        loop {
            match attempt() {
                Err(failure) if failure.code == Code::InUse && began.elapsed() < self.wait => {
                    thread::sleep(RETRY_DELAY)
                }
                outcome => return outcome,
            }
        }
    }
}

/// Finds an object by its id. The `#` may be left out, because a shell takes it for the start of a comment.
fn find_by_id(objects: &Stored, holder: &Holder, word: &str) -> Outcome<usize> {
    let bare = word.trim().rsplit('#').next().unwrap_or_default();
    let is_named = |id: AnyId| id.to_string().trim_start_matches('#') == bare;
    let missing = || Failure::usage(format_args!("{holder} has no object `{word}`; `farcall ledger show` lists them"));
    objects.iter().position(|(id, _)| is_named(*id)).ok_or_else(missing)
}

fn find_by_type(objects: &Stored, holder: &Holder, type_name: &str) -> Outcome<usize> {
    let saves: Vec<_> = objects.iter().map(|(_, bytes)| Save::decode(bytes).ok()).collect();
    let has_part = |index: &usize| saves[*index].as_ref().is_some_and(|save| save.part(type_name).is_some());
    match (0..saves.len()).filter(has_part).collect::<Vec<_>>()[..] {
        [index] => Ok(index),
        [] => Err(Failure::unknown("type in this save", type_name, saves.iter().flatten().flat_map(Save::type_names))),
        ref several => {
            let failure =
                Failure::usage(format_args!("{holder} has {} objects of the type `{type_name}`", several.len()));
            Err(failure.hint("choose one with --object ID"))
        }
    }
}
