//! Each line of the ban file is read as it was meant, or is refused. Writing the file changes only its content.

use std::{fs, path::Path};

use farcall::{Banned, Server, ServerOptions, sim::Net};

/// 2030-01-31 00:00 UTC.
const DAY: u64 = 1_896_048_000;
const HOUR: u64 = 3_600;

fn open(path: &Path) -> farcall::Result<Server> {
    Net::new(1).server_with(ServerOptions::new().ban_file(path))
}

/// Reads a file whose second line is `line`.
fn read(line: &str) -> Result<(Banned, Option<u64>, String), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("version 1\n{line}\n")).unwrap();
    let server = open(file.path()).map_err(|error| error.to_string())?;
    let ban = server.bans().next().unwrap().clone();
    Ok((ban.who, ban.until.map(|until| until.as_secs()), ban.reason))
}

fn name(name: &str) -> Banned {
    Banned::Name(name.into())
}

#[test]
fn the_date_and_the_reason_come_in_either_order_with_or_without_commas() {
    for line in [
        r#"name "Bob" because "much spam" until 2030-01-31"#,
        r#"name "Bob", because "much spam", until "2030-01-31","#,
        "name Bob because much spam until 2030-01-31",
        "name Bob, because much spam, until 2030-01-31 #note",
        "name Bob; until 2030-01-31; because much spam # note",
        "Name: Bob , Until: 2030-01-31 ,Because: much spam",
    ] {
        assert_eq!(read(line), Ok((name("Bob"), Some(DAY), "much spam".into())), "{line}");
    }
    assert_eq!(read("address 203.0.113.7,").unwrap().0, Banned::Address([203, 0, 113, 7].into()));
    assert_eq!(read("account ada, because spam").unwrap().0, Banned::Account("ada".into()));
}

#[test]
fn punctuation_and_keywords_that_are_plainly_text_stay_text() {
    for (line, who, reason) in [
        (r#"name "Bob," because "spam until 2030-01-31,""#, "Bob,", "spam until 2030-01-31,"),
        (r#"name "until" because "because""#, "until", "because"),
        (r#"name O'Brien because said "hi" for fun, from 10.0.0.1"#, "O'Brien", r#"said "hi" for fun, from 10.0.0.1"#),
        ("name [TAG]Bob#12", "[TAG]Bob#12", ""),
        ("name \"\u{3164}\"", "\u{3164}", ""),
    ] {
        assert_eq!(read(line), Ok((name(who), None, reason.into())), "{line}");
    }
}

#[test]
fn an_offset_moves_the_end_to_utc() {
    for (date, expected) in [
        ("2030-1-31 utc", DAY),
        ("2030-01-31t09:00:00z", DAY + 9 * HOUR),
        ("2030-01-31T09:00:00.5+02:00", DAY + 7 * HOUR),
        ("2030-01-31 9:00 +0200", DAY + 7 * HOUR),
        ("2030-01-31, 09:00 UTC+2", DAY + 7 * HOUR),
        ("2030-01-31 09:00-00:30", DAY + 9 * HOUR + HOUR / 2),
        ("2030-01-31 01:00 GMT+05:30", DAY - 4 * HOUR - HOUR / 2),
        ("2030-01-31 23:00 -08", DAY + 31 * HOUR),
    ] {
        assert_eq!(read(&format!("name Bob until {date}")), Ok((name("Bob"), Some(expected), String::new())), "{date}");
    }
}

#[test]
fn a_line_that_could_mean_two_things_is_refused_with_its_number_and_cause() {
    for (line, cause) in [
        ("name Bob until 2030-01-31 18:30:00.5 CET", "not a date"),
        ("name Bob until 2030-01-31 6:30 PM", "not a date"),
        ("name Bob until 2030-01-31-02", "not a date"),
        ("name Bob until 2030-02-30", "not a date"),
        ("name Bob until", "not a date"),
        ("name Bob until 2030-01-31 because spam until 2031-01-31", "two dates"),
        ("name Bob because spam until 2030-01-31 because flooding", "two reasons"),
        ("name Bob because spam until Friday", "put the reason in quotes"),
        ("name Bob because spam, expires 31.1.2030", "may be the end"),
        ("name Bob because spam for 7 days", "may be the end"),
        ("name Bob because \"spam\" 2030-01-31", "after the reason"),
        ("name \"Bob\" because \"spam\"name \"Eve\"", "after the reason"),
        ("name Bob because rule #3 until 2030-01-31", "the `#`"),
        ("name Bob, Eve", "one ban on a line"),
        ("name Bob,Eve", "punctuation"),
        ("name Bob.", "punctuation"),
        ("name «Bob»", "punctuation"),
        ("name Bob*", "punctuation"),
        ("naem Bob", "not `naem`"),
        ("name #1", "not only `name`"),
        ("name because", "missing"),
        ("account \"\"", "empty"),
        ("name Bob\u{1b}[2J", "`Bob\\u{1b}[2J` has a control character"),
    ] {
        let error = read(line).expect_err(line);
        assert!(error.contains("line 2: "), "{line}: {error}");
        assert!(error.contains(cause), "{line}: {error}");
    }
}

#[test]
fn a_ban_that_could_not_be_read_again_is_not_written() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = open(file.path()).unwrap().ban(name(" "), None, "").unwrap_err();
    assert!(error.to_string().contains("the name is empty"), "{error}");
    assert_eq!(open(file.path()).unwrap().bans().count(), 0);
}

#[cfg(unix)]
#[test]
fn writing_keeps_the_mode_and_the_symbolic_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [link, middle, real] = ["bans.txt", "shared/link", "shared/real.txt"].map(|name| folder.path().join(name));
    fs::create_dir(folder.path().join("shared")).unwrap();
    symlink("shared/link", &link).unwrap();
    symlink("real.txt", &middle).unwrap();
    let mut server = open(&link).unwrap();
    server.ban(name("Ada"), None, "").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o664)).unwrap();
    server.ban(name("Bob"), None, "").unwrap();

    assert!(link.is_symlink());
    assert!(middle.is_symlink());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o664);
    assert_eq!(open(&real).unwrap().bans().count(), 2);
}
