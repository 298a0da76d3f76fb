#![deny(deprecated)]

use farcall::prelude::*;

#[derive(Remote, Default, serde::Serialize)]
struct Account {
    #[serde(skip)]
    token: String,
    #[serde(default, skip_serializing)]
    #[remote(latest)]
    pin: u32,
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
}

fn main() {}
