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
        if edit[0] < 0x80 { apply(&mut table["types"], edit) } else { swap_shapes(&mut table["shapes"], edit) }
    }
    let Ok(table) = serde_json::from_value::<Schema>(table) else { return };
    let net = Net::new(1);
    let (mut link, mut client) = wire::welcomed(&net, Some(&table));
    wire::play(&mut link, script, || wire::draw(&net, &mut client));
});

/// Gives one variant of `Tree` the shape of another, or makes `Tree` itself that shape.
fn swap_shapes(shapes: &mut serde_json::Value, edit: &[u8]) {
    let Some(variants) = shapes["Tree"].get_mut("enum").and_then(|variants| variants.as_array_mut()) else { return };
    let [one, other] = [edit[1], edit[2]].map(|byte| usize::from(byte) % variants.len());
    let shape = variants[other]["shape"].clone();
    if edit[3] < 0xf0 { variants[one]["shape"] = shape } else { shapes["Tree"] = shape }
}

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
