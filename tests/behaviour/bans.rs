//! Bans, and the file that an operator edits. The simulated calendar starts on 2030-01-01.

use std::{fs, path::Path};

use farcall::{
    Ban, Banned, ClientOptions, ConnectionState, LeaveReason, Reason, Refusal, ServerOptions, prelude::*, sim::Net,
};

use crate::{
    joining::{named, refusal},
    rig::*,
};

const SAMPLE: &str = include_str!("samples/bans-1.txt");

fn read(bytes: &[u8]) -> farcall::Result<Vec<Ban>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Ok(Net::new(1).server_with(ServerOptions::new().ban_file(file.path()))?.bans().cloned().collect())
}

fn with_file(path: &Path) -> Rig {
    Rig::with(ServerOptions::new().ban_file(path), 0)
}

fn is_banned(rig: &mut Rig, ip: &str, name: &str) -> bool {
    let index = rig.add(rig.net.client_from(ip.parse().unwrap(), named(name)).unwrap());
    rig.run(100);
    matches!(rig.clients.remove(index).connection(), ConnectionState::Closed(LeaveReason::Refused(Refusal::Banned(_))))
}

#[test]
fn a_ban_removes_the_player_and_keeps_it_out_until_its_end() {
    let mut rig = Rig::new(0);
    rig.join(named("Ada"));
    rig.server.ban(Banned::Name("ADA".into()), Some(ms(60_000)), "spam").unwrap();
    rig.run(100);
    let banned = Refusal::Banned("spam (for 1 more minutes)".into());
    assert_eq!(closed(&rig.clients[0]), LeaveReason::Refused(banned.clone()));
    assert_eq!(refusal(&mut rig, named(" ada ")), Some(banned));
    rig.run(60_000);
    assert_eq!((refusal(&mut rig, named("Ada")), rig.server.bans().count()), (None, 0));
}

#[test]
fn an_address_ban_covers_every_form_of_it_and_a_whole_ipv6_subnet() {
    let mut rig = Rig::new(1);
    let own = rig.server.stats(rig.peer(0)).unwrap().address.unwrap().ip();
    for ip in [own, "203.0.113.7".parse().unwrap(), "2001:db8::1".parse().unwrap()] {
        rig.server.ban(Banned::Address(ip), None, "").unwrap();
    }
    let addresses = ["203.0.113.7", "::ffff:203.0.113.7", "2001:db8::99", "203.0.113.8", "2001:db8:0:1::1"];
    assert_eq!(addresses.map(|ip| is_banned(&mut rig, ip, ip)), [true, true, true, false, false]);
    assert!(matches!(closed(&rig.clients[0]), LeaveReason::Refused(Refusal::Banned(_))));
    rig.server.unban(&Banned::Address("203.0.113.7".parse().unwrap())).unwrap();
    assert!(!is_banned(&mut rig, "203.0.113.7", "Ada"));
}

#[test]
fn version_1_of_the_file_opens_whole() {
    let bans: Vec<_> = read(SAMPLE.as_bytes())
        .unwrap()
        .into_iter()
        .map(|ban| (ban.who, ban.until.map(|until| until.as_secs()), ban.reason))
        .collect();
    assert_eq!(
        bans,
        [
            (Banned::Name("José Núñez".into()), None, "spam, #1 of \"many\"".into()),
            (Banned::Name("Zoë".into()), Some(1_893_542_400), String::new()),
            (Banned::Address("203.0.113.7".parse().unwrap()), Some(1_893_501_000), "flooding".into()),
            (Banned::Address("2001:db8::1".parse().unwrap()), None, String::new()),
        ]
    );
}

#[test]
fn the_file_reads_the_same_however_it_was_saved() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let forms = [
        format!("\u{feff}{SAMPLE}").into_bytes(),
        SAMPLE.replace('\n', "\r\n").into_bytes(),
        SAMPLE.replace('\n', "\r").into_bytes(),
        SAMPLE.replace('\n', " \t # a note\n\n\u{a0} ").into_bytes(),
        SAMPLE.trim_end().replace("version 1\n", "").into_bytes(),
        SAMPLE
            .replace("name ", "Name:\t")
            .replace("address", "ADDRESS")
            .replace("until", "Until")
            .replace("T12:30:00Z", " 12:30 utc")
            .into_bytes(),
        SAMPLE.replace("\"José Núñez\"", "“JOSE\u{301} NU\u{301}N\u{303}EZ”").replace("db8", "DB8").into_bytes(),
        utf16(&SAMPLE.replace('\n', "\r\n")),
    ];
    let expected = read(SAMPLE.as_bytes()).unwrap();
    for form in forms {
        let bans = read(&form).unwrap();
        let is_same = |(one, other): (&Ban, &Ban)| {
            one.who.is_same_as(&other.who) && (one.until, &one.reason) == (other.until, &other.reason)
        };
        assert!(bans.len() == 4, "{bans:?}");
        assert!(bans.iter().zip(&expected).all(is_same), "{bans:?}");
    }
}

#[test]
fn every_line_that_cannot_be_read_is_reported_by_its_number() {
    let text = "name Ada\nnaem Bo\n\nname Two Words\naddress 1.2.3.4:5\nname Cy until 01/02/2030\nname \"open\nversion 2\nname\n";
    let error = read(text.as_bytes()).unwrap_err().to_string();
    assert_eq!(
        (1..10).filter(|line| error.contains(&format!("line {line}:"))).collect::<Vec<_>>(),
        [2, 4, 5, 6, 7, 8, 9],
        "{error}"
    );
    let error = read(b"name Ada\nname Jos\xe9\n").unwrap_err().to_string();
    assert!(error.contains("line 2"), "{error}");
    assert!(error.contains("UTF-8"), "{error}");
}

#[test]
fn bans_outlast_a_restart_and_leave_the_operators_lines_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/bans.txt");
    let odd = "# \"until\" because";
    with_file(&path).server.ban(Banned::Name(odd.into()), Some(ms(90_000)), "two\nlines").unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap() + "name Bo # my note\nname Cy").unwrap();

    let mut rig = with_file(&path);
    rig.server.unban(&Banned::Name("CY".into())).unwrap();
    rig.server.ban(Banned::Name("Di".into()), Some(std::time::Duration::MAX), "").unwrap();
    let mut rig = with_file(&path);
    assert_eq!(
        [odd, "bo", "Cy", "Di"].map(|name| is_banned(&mut rig, "198.51.100.1", name)),
        [true, true, false, true]
    );
    assert!(fs::read_to_string(&path).unwrap().contains("name Bo # my note\n"));
}

#[test]
fn a_running_server_follows_edits_and_keeps_its_bans_through_a_mistake() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut rig = with_file(file.path());
    let heard = rig.server.inbox::<Fault>();
    rig.join(named("Ada"));
    fs::write(&file, "name ada\n").unwrap();
    rig.run(1_100);
    assert!(matches!(closed(&rig.clients[0]), LeaveReason::Refused(Refusal::Banned(_))));
    fs::write(&file, "\nnmae ada\n").unwrap();
    rig.run(5_000);
    assert!(matches!(&faults(&heard)[..], [(_, Reason::Storage(text))] if text.contains("line 2")));
    assert!(is_banned(&mut rig, "198.51.100.1", "Ada"));
    assert_eq!(refusal(&mut rig, ClientOptions::new()), None);
}
