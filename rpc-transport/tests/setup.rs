//! Checks invites and identity files, including those that people have pasted, edited or damaged.

use std::{fs, path::Path};

use farcall_core::{
    Result,
    internal::link::{Link, ServerLink},
};
use farcall_transport::{Identity, Invite, ListenConfig, listen};

const SAMPLE: &str = include_str!("samples/identity-1.txt");
/// The sample's fingerprint, as OpenSSL computes it.
const KEY: &str = "3s4mn7eqdfujxxfjyex24bsd6e5mqz5fcpnpann5dazdmaf4iepq";

fn fingerprint(path: &Path) -> Result<String> {
    let server = listen("127.0.0.1:0", ListenConfig { identity: Identity::File(path.into()), ..Default::default() })?;
    Ok(server.invite(None).rsplit('/').next().unwrap().to_owned())
}

#[test]
fn an_identity_file_is_made_once_and_is_private() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/key");
    assert_eq!(fingerprint(&path).unwrap(), fingerprint(&path).unwrap());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777, 0o600);
}

#[test]
fn a_version_1_identity_loads_however_an_editor_saved_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', " \r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    for bytes in [SAMPLE.into(), windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        fs::write(&file, bytes).unwrap();
        assert_eq!(fingerprint(file.path()).unwrap(), KEY);
    }
}

#[test]
fn an_unreadable_identity_is_named_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let newer = SAMPLE.replace("identity 1", "identity 2");
    for (text, why) in [("", "not an identity"), (&SAMPLE[..150], "damaged"), (&newer, "newer version")] {
        fs::write(&file, text).unwrap();
        let error = fingerprint(file.path()).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
        assert!(error.contains(file.path().to_str().unwrap()), "{error}");
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn a_pasted_invite_reads_as_the_original() {
    for address in ["example.com:4433", "192.0.2.1:1", "[2001:db8::1]:4433"] {
        let invite = format!("farcall://{address}/{KEY}").parse::<Invite>().unwrap().with_ticket(7);
        let text = invite.to_string();
        let wrapped = format!("{}\n  {}", &text[..40], &text[40..]);
        let upper = text.to_uppercase();
        for pasted in
            [format!("\u{feff} \"{text}\"\r\n"), format!("“{upper}”\u{a0}"), format!("`<{text}/\u{200b}>`."), wrapped]
        {
            assert_eq!(pasted.parse::<Invite>().unwrap(), invite);
        }
        assert_eq!((invite.address().as_str(), invite.ticket()), (address, Some(7)));
        let plain = address.parse::<Invite>().unwrap();
        for invite in [plain.clone(), plain.with_ticket(u128::MAX)] {
            assert_eq!(invite.to_string().parse::<Invite>().unwrap(), invite);
        }
    }
}

#[test]
fn a_damaged_invite_says_what_is_wrong_and_never_shows_its_ticket() {
    let invite = format!("farcall://example.com:1/{KEY}").parse::<Invite>().unwrap().with_ticket(u128::MAX / 7);
    let text = invite.to_string();
    let ticket = &text.rsplit('/').next().unwrap()[..20];
    assert!(!format!("{invite:?}").contains(ticket));
    for (damaged, what) in [
        (text.replace(":1/", "/"), "no port"),
        (text.replace(":1/", ":70000/"), "65535"),
        (text.replace(KEY, &KEY[..40]), "fingerprint"),
        (text[..text.len() - 2].to_owned(), "ticket"),
        (text.replace("farcall", "https"), "farcall://"),
        ("[::1]".into(), "no port"),
        (" ".into(), "empty"),
    ] {
        let error = damaged.parse::<Invite>().unwrap_err().to_string();
        assert!(error.contains(what), "{error}");
        assert!(!error.contains(ticket), "{error}");
    }
}

#[test]
fn the_invite_names_the_public_address() {
    let config = ListenConfig { public_address: Some("Play.Example.com".into()), ..Default::default() };
    let server = listen("127.0.0.1:0", config).unwrap();
    assert!(server.invite(None).starts_with(&format!("farcall://play.example.com:{}/", server.local_addr().port())));
}
