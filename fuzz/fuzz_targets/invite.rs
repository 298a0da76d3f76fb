//! An invite that parses must print as a text that parses to the same invite.
#![no_main]

use farcall_transport::Invite;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<Invite>() {
        Ok(invite) => assert_eq!(invite.to_string().parse::<Invite>().unwrap().to_string(), invite.to_string()),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
});
