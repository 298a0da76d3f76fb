//! Joins a server as an ordinary client, and keeps the connection alive.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use farcall::{Client, ClientOptions, ConnectionState, Limits, Value};

use crate::{
    failure::{Code, Failure, Outcome},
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
    pub(crate) fn join(&self) -> Outcome<Session> {
        self.join_and_record(None)
    }

    pub(crate) fn join_and_record(&self, recording: Option<&Path>) -> Outcome<Session> {
        self.join_options.join(&self.address, recording)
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
    /// How long to wait for the server, and for a reply [default: 10s and 30s]
    #[arg(long, help_heading = "Joining", value_name = "TIME", value_parser = stop::parse_time)]
    timeout: Option<Duration>,
}

impl JoinOptions {
    pub(crate) fn join(&self, address: &str, recording: Option<&Path>) -> Outcome<Session> {
        let options = with(self.options()?, recording, ClientOptions::record);
        let mut client = options.connect(address).map_err(Failure::from_connect_error)?;
        if let Err(reason) = client.block_until_connected() {
            drop(client);
            // Remove the new recording. It holds no world, and a retry would refuse to overwrite it.
            if let Some(path) = recording {
                let _ = std::fs::remove_file(path);
            }
            return Err(Failure::new(Code::Connection, format_args!("cannot join: {reason}")));
        }
        Ok(Session { client })
    }

    fn options(&self) -> Outcome<ClientOptions> {
        let mut limits = Limits::default();
        if let Some(time) = self.timeout {
            limits.connect_timeout = time;
            limits.approval_timeout = time;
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
        self.client.flush();
        self.client.wait(TICK);
        self.client.poll();
        Ok(())
    }

    /// Waits until a resume, or a move to another zone, has finished.
    pub(crate) fn wait_until_connected(&mut self) -> Outcome {
        while self.client.connection() != ConnectionState::Connected {
            if stop::is_requested() {
                return Err(Failure::new(Code::Failed, "stopped while waiting for the server"));
            }
            self.step()?;
        }
        Ok(())
    }
}
