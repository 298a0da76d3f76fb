//! The list of NATS servers, and how to connect to one of them. The driver parses each server's URL.

use std::{error::Error, fmt, fs, io, time::Duration};

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tracing::{Dispatch, instrument::WithSubscriber, subscriber::NoSubscriber};

use super::status::Trouble;
use crate::service_url::{ESCAPING_ADVICE, TlsFiles, describe_error, percent_decoded};

const FORM: &str = "give `nats://HOST:PORT` or `tls://HOST:PORT`, or several with commas between them";
/// How long connecting to one address may take, with TLS and logging in.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);
/// How long each server has before the next one is tried as well. So a server that is silent delays no other.
const HEAD_START: Duration = Duration::from_millis(250);

/// The URLs may hold passwords, so this prints without credentials and parameters.
pub(super) struct NatsUrl {
    servers: Vec<Server>,
    /// The other members of the cluster, as the last server listed them.
    discovered: Vec<Server>,
    /// The login for each server that has none of its own.
    default_login: Option<Login>,
    requires_tls: bool,
    tls_files: TlsFiles,
    credentials_file: Option<String>,
    /// The driver's log goes here while it connects. It would repeat an error at each retry, and show the password at
    /// the trace level.
    driver_log: Option<Dispatch>,
}

struct Server {
    /// This holds only the scheme, the host and the port.
    address: ServerAddr,
    login: Option<Login>,
}

#[derive(Clone)]
enum Login {
    Token(String),
    Password { user: String, password: String },
}

pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) events: mpsc::UnboundedReceiver<Event>,
    pub(super) event_sender: mpsc::UnboundedSender<Event>,
}

pub(super) struct Failure {
    pub(super) trouble: Trouble,
    pub(super) why: String,
}

impl NatsUrl {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        // Setting any subscriber would stop `tracing` from passing a program's events on to the `log` crate.
        let has_subscriber = tracing::dispatcher::get_default(|current| !current.is::<NoSubscriber>());
        let mut this = Self {
            servers: Vec::new(),
            discovered: Vec::new(),
            default_login: None,
            requires_tls: false,
            tls_files: TlsFiles::default(),
            credentials_file: None,
            driver_log: has_subscriber.then(|| Dispatch::new(NoSubscriber::new())),
        };
        for url in split_list(text)? {
            this.add(&url)?;
        }
        this.default_login = this.servers.iter().find_map(|server| server.login.clone());
        this.requires_tls = !this.tls_files.is_empty() || this.servers.iter().any(|it| it.address.tls_required());
        Ok(this)
    }

    fn add(&mut self, text: &str) -> Result<(), String> {
        let malformed = |error: io::Error| format!("{error}; {FORM}; {ESCAPING_ADVICE}");
        let address: ServerAddr = text.parse().map_err(malformed)?;
        let login = match (address.username(), address.password()) {
            (None, _) => None,
            (Some(token), None) => Some(Login::Token(percent_decoded(token))),
            (Some(user), Some(password)) => {
                Some(Login::Password { user: percent_decoded(user), password: percent_decoded(password) })
            }
        };
        let url = address.into_inner();
        // With an `@` after the host, the text that was read as the host is probably a part of the password.
        let misplaced_at = || format!("the URL has an `@` after its host; {ESCAPING_ADVICE}");
        if url.path().contains('@') || url.fragment().is_some_and(|fragment| fragment.contains('@')) {
            return Err(misplaced_at());
        }
        let query = url.query().unwrap_or_default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let file = match name {
                "ca" => &mut self.tls_files.authorities,
                "cert" => &mut self.tls_files.certificate,
                "key" => &mut self.tls_files.key,
                "creds" => &mut self.credentials_file,
                _ if query.contains('@') => return Err(misplaced_at()),
                _ => return Err(format!("there is no parameter `{name}`; there are `ca`, `cert`, `key` and `creds`")),
            };
            *file = Some(percent_decoded(value));
        }
        let host = url.host_str().filter(|host| !host.is_empty()).ok_or(FORM)?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        self.servers
            .push(Server { address: format!("{}://{host}{port}", url.scheme()).parse().map_err(malformed)?, login });
        Ok(())
    }

    /// Connects to the first server that lets this process in.
    pub(super) async fn connect(&mut self) -> Result<Connection, Failure> {
        let connection = match self.driver_log.clone() {
            Some(log) => self.try_all().with_subscriber(log).await?,
            None => self.try_all().await?,
        };
        let is_listed = |found: &ServerAddr| {
            self.servers.iter().any(|it| it.address.host() == found.host() && it.address.port() == found.port())
        };
        let members = connection.client.server_info().connect_urls;
        let members = members.iter().filter_map(|url| url.parse().ok()).filter(|address| !is_listed(address));
        let members: Vec<_> = members.map(|address| Server { address, login: None }).collect();
        // A server that has just restarted may not know its cluster yet.
        if !members.is_empty() {
            self.discovered = members;
        }
        Ok(connection)
    }

    async fn try_all(&self) -> Result<Connection, Failure> {
        let unusable = |why| Failure { trouble: Trouble::Login, why };
        let tls = self.tls_files.load().map_err(unusable)?;
        let mut attempts = FuturesUnordered::new();
        for (position, server) in (0..).zip(self.servers.iter().chain(&self.discovered)) {
            let options = self.options(server).map_err(unusable)?.tls_client_config(tls.clone());
            attempts.push(async move {
                sleep(HEAD_START * position).await;
                (server, try_one(options, &server.address).await)
            });
        }
        let is_only_server = attempts.len() == 1;
        let mut trouble = Trouble::Unreachable;
        let mut reasons = Vec::new();
        while let Some((server, outcome)) = attempts.next().await {
            let error = match outcome {
                Ok(connection) => return Ok(connection),
                Err(error) => error,
            };
            if is_refusal(&error) {
                trouble = Trouble::Login;
            }
            let why = describe_error(error);
            reasons.push(if is_only_server { why } else { format!("{}: {why}", server.address.as_url_str()) });
        }
        Err(Failure { trouble, why: reasons.join("; ") })
    }

    fn options(&self, server: &Server) -> Result<ConnectOptions, String> {
        // With the default ping interval, the client would notice a dead server only after minutes.
        let options =
            ConnectOptions::new().ping_interval(TIMEOUT / 2).connection_timeout(TIMEOUT).require_tls(self.requires_tls);
        let options = match server.login.as_ref().or(self.default_login.as_ref()).cloned() {
            None => options,
            Some(Login::Token(token)) => options.token(token),
            Some(Login::Password { user, password }) => options.user_and_password(user, password),
        };
        let Some(path) = &self.credentials_file else { return Ok(options) };
        // The driver needs each line to have no spaces around it, and to end with a line break.
        let tidy = |text: String| text.lines().flat_map(|line| [line.trim(), "\n"]).collect::<String>();
        fs::read_to_string(path)
            .and_then(|text| options.credentials(&tidy(text)))
            .map_err(|error| format!("cannot read the credentials in {path}: {error}"))
    }
}

impl fmt::Display for NatsUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let urls: Vec<_> = self.servers.iter().map(|server| server.address.as_url_str()).collect();
        f.write_str(&urls.join(","))
    }
}

/// Splits a list into one URL for each server. A comma may be followed by a whole URL, or by only a host and a port. A
/// comma in a password or in a file's path splits nothing.
fn split_list(text: &str) -> Result<Vec<String>, String> {
    let mut entries: Vec<String> = Vec::new();
    for piece in text.trim_end_matches(',').split(',') {
        let scheme = piece.trim().split_once("://").map(|(scheme, _)| scheme.to_lowercase());
        match (scheme.as_deref(), entries.last_mut()) {
            (Some("nats" | "tls"), _) => entries.push(piece.trim_start().into()),
            (None, Some(entry)) => entry.extend([",", piece]),
            _ => return Err(FORM.into()),
        }
    }
    let mut urls = Vec::new();
    for entry in &entries {
        let entry = entry.trim_end().trim_end_matches(',');
        let (scheme, rest) = entry.split_once("://").ok_or(FORM)?;
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (credentials, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        if tail.split('?').next().is_some_and(|path| path.contains(',')) {
            return Err(FORM.into());
        }
        urls.extend(hosts.split(',').map(|host| format!("{scheme}://{credentials}{}{tail}", host.trim())));
    }
    Ok(urls)
}

async fn try_one(options: ConnectOptions, address: &ServerAddr) -> Result<Connection, ConnectError> {
    let (event_sender, events) = mpsc::unbounded_channel();
    let sender = event_sender.clone();
    let options = options.event_callback(move |event| {
        _ = sender.send(event);
        std::future::ready(())
    });
    // The driver's own time-out is for one address, and does not cover the look-up of the name.
    let client = timeout(TIMEOUT * 3, options.connect(address)).await.map_err(|_| ConnectErrorKind::TimedOut)??;
    Ok(Connection { client, events, event_sender })
}

/// Returns whether a server is up, but it and this process do not accept each other.
fn is_refusal(error: &ConnectError) -> bool {
    use ConnectErrorKind::{Authentication, AuthorizationViolation, Tls};
    // A failed TLS handshake arrives as an I/O error.
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>()).and_then(io::Error::get_ref);
    matches!(error.kind(), Authentication | AuthorizationViolation | Tls)
        || cause.is_some_and(|cause| cause.is::<rustls::Error>())
}
