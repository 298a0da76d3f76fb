//! Names with invisible characters, and real names that need them.

use farcall::{Banned, LeaveReason, Refusal};

use crate::{
    joining::{named, refusal},
    rig::*,
};

/// One or two of each kind: format characters, fillers, selectors, tags, spaces and empty symbols.
const INVISIBLE: &str = "\u{ad}\u{34f}\u{61c}\u{1160}\u{17b4}\u{180b}\u{200a}\u{200d}\u{206a}\u{2800}\u{3000}\u{3164}\
                         \u{fe0f}\u{ffa0}\u{fff9}\u{1bca0}\u{1d159}\u{1d173}\u{e0041}\u{e0100}";

#[test]
fn a_name_with_nothing_to_see_is_refused() {
    let mut rig = Rig::new(0);
    for name in INVISIBLE.chars().map(String::from).chain([INVISIBLE.into(), "\u{200b} \u{301}".into()]) {
        assert!(matches!(refusal(&mut rig, named(&name)), Some(Refusal::BadName(_))), "{name:?}");
    }
    rig.server.approve_with(|_, request| request.rename("\u{3164}").accept());
    let expected = Refusal::BadName("a name needs at least one visible character".into());
    assert_eq!(refusal(&mut rig, named("Ada")), Some(expected));
}

#[test]
fn an_invisible_character_frees_neither_a_taken_name_nor_a_banned_one() {
    let mut rig = Rig::new(0);
    rig.join(named("Ada"));
    rig.server.ban(Banned::Name("Eve".into()), None, "").unwrap();
    for c in INVISIBLE.chars() {
        for name in [format!("{c}Ada"), format!("A{c}da"), format!("Ada {c}")] {
            assert_eq!(rig.server.peer_named(&name), Some(rig.peer(0)), "{name:?}");
        }
        assert_eq!(refusal(&mut rig, named(&format!("A{c}da"))), Some(Refusal::NameTaken), "{c:?}");
        assert!(matches!(refusal(&mut rig, named(&format!("E{c}ve"))), Some(Refusal::Banned(_))), "{c:?}");
        rig.clients.truncate(1);
    }
}

#[test]
fn an_unusual_gap_matches_both_a_space_and_no_space() {
    let mut rig = Rig::new(0);
    let before = rig.server.usage();
    rig.join(named("Jo\u{3164}Ann"));
    for same in ["Jo Ann", "JoAnn", "Jo  Ann", "Jo\u{2800}Ann"] {
        assert_eq!(refusal(&mut rig, named(same)), Some(Refusal::NameTaken), "{same:?}");
    }
    rig.server.ban(Banned::Name("joann".into()), None, "").unwrap();
    rig.run(45_000);
    assert!(matches!(closed(&rig.clients[0]), LeaveReason::Refused(Refusal::Banned(_))));
    assert_eq!(rig.server.usage(), before);
    assert_eq!(refusal(&mut rig, named("Jo Ann")), None);
}

#[test]
fn real_names_join_and_are_shown_unchanged() {
    let mut rig = Rig::new(0);
    let names = [
        "علی\u{200c}رضا",
        "ශ්\u{200d}රී",
        "कमल",
        "कमला",
        "น้ำ",
        "김민준",
        "山田\u{3000}太郎",
        "葛\u{e0100}城",
        "⠁⠙⠁",
        "👩\u{200d}🚀",
        "👩\u{200d}🔬",
        "❤\u{fe0f}",
        "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
        "Ann A",
        "Anna",
    ];
    for (index, name) in names.into_iter().enumerate() {
        assert_eq!(refusal(&mut rig, named(name)), None, "{name:?}");
        assert_eq!(rig.server.peer_name(rig.peer(index)), Some(name));
    }
}
