//! Joins a server as an ordinary client, and keeps the connection alive.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use farcall::{Client, ClientOptions, ConnectionState, Limits, Value};
use farcall_core::internal::inspect::JoinProgress;
use farcall_transport::Invite;

use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
    stop,
    value::read_json,
    world::World,
};

/// The longest time for which a signal or a deadline can go unnoticed.
pub(crate) const TICK: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub(crate) struct Server {
    /// The server's invite, or its HOST:PORT
    #[arg(value_name = "ADDR")]
    address: String,
    #[command(flatten)]
    join_options: JoinOptions,
}

impl Server {
    pub(crate) fn join(&self, output: Output) -> Outcome<Session> {
        self.join_and_record(None, output)
    }

    pub(crate) fn join_and_record(&self, recording: Option<&Path>, output: Output) -> Outcome<Session> {
        self.join_options.join(&self.address, recording, output)
    }
}

#[derive(clap::Args)]
pub(crate) struct JoinOptions {
    /// The player's name; without it the server makes one up
    #[arg(long, help_heading = "Joining")]
    name: Option<String>,
    /// The server's password
    #[arg(long, help_heading = "Joining", env = "FARCALL_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// The player's own secret; a client that is in with the same one is replaced
    #[arg(long, help_heading = "Joining", value_name = "KEY", env = "FARCALL_PLAYER_KEY", hide_env_values = true)]
    player_key: Option<String>,
    /// What the game's own approval reads
    #[arg(long, help_heading = "Joining", value_name = "JSON", env = "FARCALL_CREDENTIALS", hide_env_values = true)]
    credentials: Option<String>,
    /// Join only a server of this game
    #[arg(long, help_heading = "Joining", value_name = "NAME", requires = "game_version")]
    game: Option<String>,
    /// The version of that game
    #[arg(long, help_heading = "Joining", value_name = "VERSION", requires = "game")]
    game_version: Option<String>,
    /// For a bare address: trust the key that the server shows first, and keep it in this file
    #[arg(long, help_heading = "Joining", value_name = "FILE")]
    trust_on_first_use: Option<PathBuf>,
    /// For a host name: also trust the authorities in this PEM file
    #[arg(long, help_heading = "Joining", value_name = "FILE")]
    trust_authorities: Option<PathBuf>,
    /// How long to wait to get in, redirects included, and for a reply [default: 10s for a server, 30s for a reply]
    #[arg(long, help_heading = "Joining", value_name = "TIME", value_parser = stop::parse_time)]
    timeout: Option<Duration>,
}

impl JoinOptions {
    pub(crate) fn join(&self, address: &str, recording: Option<&Path>, output: Output) -> Outcome<Session> {
        let options = with(self.options()?, recording, ClientOptions::record);
        let mut session = Session {
            named_address: address.parse::<Invite>().map_err(Failure::from_connect_error)?.address(),
            timeout: self.timeout,
            waiting_since: None,
            loaded_objects: 0,
            noted_server: None,
            output,
            client: options.connect(address).map_err(Failure::from_connect_error)?,
        };
        if let Err(failure) = session.wait_until_connected() {
            drop(session);
            // Remove the new recording. It holds no world, and a retry would refuse to overwrite it.
            if let Some(path) = recording {
                let _ = std::fs::remove_file(path);
            }
            return Err(Failure { message: format!("cannot join: {}", failure.message), ..failure });
        }
        Ok(session)
    }

    fn options(&self) -> Outcome<ClientOptions> {
        let mut limits = Limits::default();
        if let Some(time) = self.timeout {
            limits.connect_timeout = time;
            limits.approval_timeout = time;
            limits.rejoin_timeout = time;
            limits.reply_timeout = time;
        }
        let credentials = self.credentials.as_deref().filter(|json| !json.is_empty()).map(read_json).transpose();
        let credentials = credentials.map_err(|why| Failure::usage(format_args!("--credentials: {}", why.message)))?;
        let mut options = ClientOptions::new().observe().limits(limits);
        options = with(options, credentials.as_ref().map(Value::new).transpose()?, ClientOptions::credentials);
        options = with(options, self.name.as_ref(), ClientOptions::name);
        options = with(options, self.password.as_ref(), ClientOptions::password);
        options = with(options, self.player_key.as_ref(), ClientOptions::player_key);
        options = with(options, self.trust_on_first_use.as_ref(), ClientOptions::trust_on_first_use);
        options = with(options, self.trust_authorities.as_ref(), ClientOptions::trust_authorities);
        let game = self.game.as_ref().zip(self.game_version.as_ref());
        Ok(with(options, game, |options, (name, version)| options.game(name, version)))
    }
}

/// Returns whether `source` is an address, and not a file. An address needs a scheme or a port, so that a mistyped file
/// name is never looked up as a host.
pub(crate) fn is_address(source: &str) -> bool {
    let port = source.split('/').next().and_then(|host| host.rsplit_once(':')).map(|(_, port)| port);
    !Path::new(source).exists() && (source.contains("://") || port.is_some_and(|port| port.parse::<u16>().is_ok()))
}

fn with<T>(
    options: ClientOptions,
    value: Option<T>,
    set: impl FnOnce(ClientOptions, T) -> ClientOptions,
) -> ClientOptions {
    match value {
        Some(value) => set(options, value),
        None => options,
    }
}

pub(crate) struct Session {
    pub(crate) client: Client,
    /// The `host:port` that the user named.
    named_address: String,
    timeout: Option<Duration>,
    /// When the present wait for a server began.
    waiting_since: Option<Instant>,
    /// How many objects had arrived at the last step, while the world loads.
    loaded_objects: usize,
    /// The server that the user was last told about. It is `None` for the one that the user named.
    noted_server: Option<String>,
    output: Output,
}

impl Session {
    pub(crate) fn world(&mut self) -> Outcome<World<'_>> {
        World::new(&mut self.client)
    }

    /// Runs one frame: flushes, waits briefly, and polls. When the connection ends, only the next step fails, so the
    /// caller can still handle the last events.
    pub(crate) fn step(&mut self) -> Outcome {
        if let ConnectionState::Closed(reason) = self.client.connection() {
            return Err(reason.into());
        }
        self.check_timeout()?;
        self.client.flush();
        self.client.wait(TICK);
        self.client.poll();
        self.note_new_server();
        Ok(())
    }

    pub(crate) fn named_address(&self) -> &str {
        &self.named_address
    }

    /// Describes the server that the client is in, unless that is the one that the user named.
    pub(crate) fn other_server(&self) -> Option<String> {
        let address = self.client.join_progress().invite?.parse::<Invite>().ok()?.address();
        let name = self.client.server_name()?;
        (address != self.named_address).then(|| format!("`{name}` at {address}"))
    }

    fn note_new_server(&mut self) {
        if self.client.connection() != ConnectionState::Connected {
            return;
        }
        let server = self.other_server();
        if server != self.noted_server {
            let described = server.as_ref().unwrap_or(&self.named_address);
            self.output.note(format_args!("this player was sent to {described}"));
            self.noted_server = server;
        }
    }

    /// Fails if the client has been waiting for `--timeout`. The client's own limits apply to each dial, and a redirect
    /// can lead to many dials.
    fn check_timeout(&mut self) -> Outcome {
        let is_making_progress = match self.client.connection() {
            ConnectionState::Connected => true,
            // A large world may take longer than the time-out to arrive.
            ConnectionState::Loading => {
                let count = self.world()?.objects().len();
                std::mem::replace(&mut self.loaded_objects, count) != count
            }
            _ => false,
        };
        if is_making_progress {
            self.waiting_since = None;
            return Ok(());
        }
        let waited = self.waiting_since.get_or_insert_with(Instant::now).elapsed();
        let Some(timeout) = self.timeout.filter(|&timeout| waited >= timeout) else { return Ok(()) };
        let why = match self.client.connection() {
            ConnectionState::Loading => "the server stopped sending its world".into(),
            _ => silence(&self.client.join_progress(), &self.named_address, timeout),
        };
        self.client.disconnect();
        Err(Failure::new(Code::Connection, why))
    }

    /// Waits until a resume, or a move to another zone, has finished.
    pub(crate) fn wait_until_connected(&mut self) -> Outcome {
        self.waiting_since = None;
        while self.client.connection() != ConnectionState::Connected {
            if stop::is_requested() {
                return Err(Failure::new(Code::Failed, "stopped while waiting for the server"));
            }
            self.step()?;
        }
        self.note_new_server();
        Ok(())
    }
}

/// Says who has not answered within `timeout`. `address` is the one that the user named.
pub(crate) fn silence(progress: &JoinProgress, address: &str, timeout: Duration) -> String {
    let timeout = humantime::format_duration(timeout);
    match progress {
        JoinProgress { zone: Some(zone), .. } => {
            format!("this player was sent to the zone `{zone}`, which did not let it in within {timeout}")
        }
        JoinProgress { invite: Some(_), .. } => format!("no zone let this player in within {timeout}"),
        JoinProgress { awaits_response: true, .. } => {
            format!("{address} accepts connections, but its game thread gave no answer within {timeout}")
        }
        _ => format!(
            "nothing answered at {address} within {timeout}. Check the address, that the server runs, and that its UDP \
             port is open"
        ),
    }
}
