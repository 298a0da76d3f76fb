//! `farcall ledger list`, `show` and `saves`.

use std::collections::BTreeSet;

use farcall::AnyId;
use farcall_cluster::internal::{Holder, RawLedger};
use farcall_core::internal::zone::saved;

use crate::{
    failure::{Failure, Outcome},
    output::{self, Output},
    value::Datum,
};

/// Prints each account as soon as it is read, because there may be millions.
pub(super) fn accounts(ledger: &mut RawLedger, output: Output) -> Outcome {
    for account in ledger.accounts().take_while(|_| !output::is_closed()) {
        let account = account?;
        if output.is_json {
            let playing = ("playing", Datum::Bool(account.is_playing));
            output.json(Datum::record([
                ("account", Datum::Text(account.name)),
                ("zone", Datum::Text(account.zone)),
                playing,
            ]))?;
        } else {
            let state = if account.is_playing { "playing" } else { "offline" };
            output.line(format_args!("{:36}  {:16}  {state}", account.name, account.zone))?;
        }
    }
    Ok(())
}

pub(super) fn objects(ledger: &mut RawLedger, holder: &Holder, output: Output) -> Outcome {
    ledger.read(holder)?.iter().try_for_each(|(id, bytes)| object(*id, bytes, output))
}

pub(super) fn object(id: AnyId, bytes: &[u8], output: Output) -> Outcome {
    output.json(Datum::record([("id", Datum::text(id)), ("parts", parts(bytes))]))
}

pub(super) fn saves(ledger: &mut RawLedger, type_name: &str, output: Output) -> Outcome {
    let mut is_found = false;
    let mut other_types = BTreeSet::new();
    for row in ledger.objects().take_while(|_| !output::is_closed()) {
        let (holder, id, bytes) = row?;
        let Ok(Datum::Map(parts)) = saved::value(&bytes).and_then(|it| it.decode().map_err(|why| why.to_string()))
        else {
            output.note(format_args!("the object {id} of {holder} cannot be read, and was skipped"));
            continue;
        };
        let mut wanted = None;
        for (name, fields) in parts {
            match name {
                Datum::Text(name) if name == type_name => wanted = Some(fields),
                Datum::Text(name) => _ = other_types.insert(name),
                _ => {}
            }
        }
        let Some(fields) = wanted else { continue };
        is_found = true;
        let holder = match holder {
            Holder::Account(account) => ("account", Datum::Text(account)),
            Holder::Zone(zone) => ("zone", Datum::Text(zone)),
        };
        output.json(Datum::record([holder, ("id", Datum::text(id)), ("fields", fields)]))?;
    }
    if is_found || other_types.is_empty() {
        return Ok(());
    }
    Err(Failure::unknown("saved type", type_name, other_types.iter().map(String::as_str)))
}

fn parts(bytes: &[u8]) -> Datum {
    saved::value(bytes).map_or_else(|why| Datum::record([("unreadable", Datum::Text(why))]), |it| Datum::decode(&it))
}
