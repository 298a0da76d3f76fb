//! `farcall matchmaker`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use farcall::{Limits, ServerOptions};
use farcall_lobby::matchmaker::MatchmakerOptions;
use farcall_transport::files::read_text;

use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
    stop,
    value::Datum,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The UDP address to listen on; [::]:4434 takes IPv6 and IPv4
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:4434")]
    listen: String,
    /// Keep the key in this file, made if missing, so that the invite outlasts a restart
    #[arg(long, value_name = "FILE", conflicts_with_all = ["certificate", "key"])]
    identity: Option<PathBuf>,
    /// A PEM certificate chain, so that clients can connect by host name
    #[arg(long, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// The certificate's PEM key
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// The host that the invite names in place of this machine's own address
    #[arg(long, value_name = "HOST[:PORT]")]
    public_address: Option<String>,
    /// List only servers that give the secret in this file; without it, anyone may list
    #[arg(long, value_name = "FILE")]
    listing_secret_file: Option<PathBuf>,
    /// The TURN server that relays for guests who cannot reach their host directly; its default port is 3478
    #[arg(long, value_name = "HOST[:PORT]", requires = "turn_secret_file")]
    turn_server: Option<String>,
    /// The file with the secret that the TURN server has too
    #[arg(long, value_name = "FILE", requires = "turn_server")]
    turn_secret_file: Option<PathBuf>,
    /// Let browsers join by code, and print the web invite on a second line
    #[arg(long)]
    browsers: bool,
}

pub(crate) fn run(args: Args, output: Output) -> Outcome {
    stop::catch_signals()?;
    let mut options = MatchmakerOptions::new();
    if let Some(path) = &args.listing_secret_file {
        options = options.listing_secret(read_secret(path)?);
    }
    let mut server = server_options(&args)?.bind(args.listen.as_str())?;
    let mut matchmaker = options.install(&mut server)?;
    tracing::info!("listening on {}", server.local_addr());
    if args.identity.is_none() && args.certificate.is_none() {
        tracing::warn!("this invite will not work after a restart; keep the key with --identity FILE");
    }
    let invites = [("invite", Some(server.invite())), ("web_invite", server.web_invite())];
    let mut invites = invites.into_iter().filter_map(|(name, invite)| Some((name, invite?)));
    if output.is_json {
        output.json(Datum::record(invites.map(|(name, invite)| (name, Datum::Text(invite)))))?;
    } else {
        invites.try_for_each(|(_, invite)| output.line(invite))?;
    }
    while !stop::is_requested() {
        server.poll();
        matchmaker.update(&mut server);
        server.flush();
        server.wait(Duration::from_millis(50));
    }
    tracing::info!("shutting down");
    Ok(())
}

fn server_options(args: &Args) -> Outcome<ServerOptions> {
    // The largest message is a full page of the largest listings. What clients send is far smaller.
    let mut limits = Limits::default();
    limits.message_bytes = 512 << 10;
    limits.field_bytes = 512 << 10;
    limits.decoded_bytes = 2 << 20;
    limits.backlog_bytes = 2 << 20;
    limits.bytes_per_second = 256 << 10;
    let mut options = ServerOptions::new().name("matchmaker").resume_grace(Duration::ZERO).limits(limits);
    if let Some(path) = &args.identity {
        options = options.identity_file(path);
    }
    if let (Some(chain), Some(key)) = (&args.certificate, &args.key) {
        options = options.certificate(chain, key);
    }
    if let Some(address) = &args.public_address {
        options = options.public_address(address.as_str());
    }
    if args.browsers {
        options = options.browsers();
    }
    Ok(match args.turn_server.as_ref().zip(args.turn_secret_file.as_ref()) {
        Some((address, path)) => options.issue_codes_with_relay(address, read_turn_secret(path)?),
        None => options.issue_codes(),
    })
}

fn read_secret(path: &Path) -> Outcome<String> {
    let failed = |message| Failure::new(Code::Failed, message);
    let text = read_text(path).map_err(|error| failed(format!("cannot read {}: {error}", path.display())))?;
    match text.trim() {
        "" => Err(failed(format!("{} holds no secret", path.display()))),
        secret => Ok(secret.to_owned()),
    }
}

/// Only the relay can tell that a secret is wrong, and only once a guest needs it. So this refuses what it can.
fn read_turn_secret(path: &Path) -> Outcome<String> {
    let secret = read_secret(path)?;
    if secret.contains('\n') || secret.starts_with("static-auth-secret") {
        let message = format!("{} must hold only the secret itself, on one line", path.display());
        return Err(Failure::new(Code::Failed, message));
    }
    Ok(secret)
}
