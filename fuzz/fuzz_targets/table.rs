//! Fuzzes the name table of another build, and frames that use that table.
#![no_main]

use farcall::{Schema, sim::Net};
use farcall_fuzz::wire;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The input edits our own table. That reaches the code that matches two builds far sooner than random bytes would.
    let Some((&count, rest)) = input.split_first() else { return };
    let (edits, script) = rest.split_at(rest.len().min(usize::from(count % 8) * 4));
    let mut table = serde_json::to_value(farcall::schema()).unwrap();
    for edit in edits.chunks_exact(4) {
        apply(&mut table["types"], edit);
    }
    let Ok(table) = serde_json::from_value::<Schema>(table) else { return };
    let net = Net::new(1);
    let (mut link, mut client) = wire::welcomed(&net, Some(&table));
    wire::play(&mut link, script, || wire::draw(&net, &mut client));
});

fn apply(types: &mut serde_json::Value, edit: &[u8]) {
    let pick = |list: &[serde_json::Value], byte: u8| usize::from(byte) % list.len().max(1);
    let Some(mut list) = types.as_array_mut().filter(|list| !list.is_empty()) else { return };
    if let Some(key) = ["fields", "methods"].get(usize::from(edit[0] % 3)) {
        let of = pick(list, edit[0] / 3);
        let Some(inner) = list[of][key].as_array_mut().filter(|list| !list.is_empty()) else { return };
        list = inner;
    }
    let one = pick(list, edit[1]);
    let other = pick(list, edit[2]);
    match edit[3] % 8 {
        0 => drop(list.remove(one)),
        1 => list.swap(one, other),
        2 => list.extend(vec![list[one].clone(); usize::from(edit[2] % 80)]),
        3 => list[one]["name"] = char::from(edit[2]).to_string().into(),
        key => {
            let key = ["name", "type", "args", "to"][usize::from(key - 4)];
            list[one][key] = list[other][key].clone();
        }
    }
}
