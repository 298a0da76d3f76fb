//! The URL of a PostgreSQL ledger. The driver parses it, except for the TLS parameters, which the driver lacks.

use std::{fmt, net::IpAddr};

use farcall::Escaped;
use tokio_postgres::config::{Config, Host, TargetSessionAttrs};

use crate::{
    ledger::Outcome,
    service_url::{ESCAPING_ADVICE, TlsFiles, describe_error, percent_decoded},
};

const DEFAULT_PORT: u16 = 5432;

/// The URL may hold a password, so it prints without its credentials and parameters.
pub(in crate::ledger) struct PostgresUrl {
    name: String,
    pub(super) config: Config,
    pub(super) servers: Vec<Server>,
    pub(super) tls_files: TlsFiles,
    pub(super) encryption: Encryption,
}

/// One of the hosts that a URL lists.
pub(super) struct Server {
    /// The text that names this server in an error.
    pub(super) label: String,
    pub(super) host: Host,
    /// The `hostaddr` parameter, which replaces the look-up of the host's name.
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

/// Whether TCP connections use TLS. A connection through a Unix socket never does.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encryption {
    Never,
    /// This is only for servers on this machine.
    IfPossible,
    Always,
}

impl PostgresUrl {
    /// Parses a URL. `rest` is the text after the scheme's colon.
    pub(in crate::ledger) fn parse(scheme: &str, rest: &str) -> Outcome<Self> {
        let rest = rest.strip_prefix("//").ok_or("give `postgres://USER:PASSWORD@HOST/DATABASE`")?;
        let rest = rest.replace(['\t', '\r', '\n'], "");
        let (credentials, rest) = split_credentials(&rest);
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));

        let mut tls_files = TlsFiles::default();
        let mut mode = None;
        let mut for_driver = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').map(|(name, value)| (name, percent_decoded(value))) {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", path)) => tls_files.authorities = Some(path).filter(|path| path != "system"),
                Some(("sslcert", path)) => tls_files.certificate = Some(path),
                Some(("sslkey", path)) => tls_files.key = Some(path),
                _ => for_driver.push(pair),
            }
        }

        // The driver takes the first `@` for the end of the credentials, so every other one is escaped.
        let escape = |text: &str| text.replace('@', "%40");
        let credentials = if matches!(credentials, "" | ":") { String::new() } else { escape(credentials) + "@" };
        let text = format!("postgres://{credentials}{}?{}", escape(location), escape(&for_driver.join("&")));
        let mut config: Config = text.parse().map_err(|error| {
            let why = describe_error(error);
            // An unknown option may be the second half of a password that was not escaped.
            let may_quote_password =
                why.contains("unknown option") && (rest.contains('@') || query.contains("password="));
            let why = if may_quote_password { "the URL has an unknown option" } else { &why };
            format!("{}; {ESCAPING_ADVICE}", Escaped(why))
        })?;

        let mut servers = list_servers(&config)?;
        if servers.len() > 1 && config.get_target_session_attrs() == TargetSessionAttrs::Any {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        let encryption = match mode.as_deref() {
            Some("disable") => Encryption::Never,
            Some("require" | "verify-ca" | "verify-full") => Encryption::Always,
            Some(_) => return Err("`sslmode` must be `verify-full` or `disable`".into()),
            None if !tls_files.is_empty() || !servers.iter().all(Server::is_on_this_machine) => Encryption::Always,
            None if location.starts_with('/') || location.is_empty() || location.contains(',') => {
                Encryption::IfPossible
            }
            None => Encryption::Never,
        };

        let mut database = config.get_dbname().unwrap_or_default();
        // With an `@` here, the text that was read as the host and the database may be a part of the password.
        if location.contains('@') {
            database = "..";
            for server in &mut servers {
                server.label = "..".into();
            }
        }
        let labels: Vec<_> = servers.iter().map(|server| server.label.as_str()).collect();
        let name = format!("{scheme}://{}/{}", labels.join(","), Escaped(database));
        Ok(Self { name, config, servers, tls_files, encryption })
    }
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Splits the text after `://` into the credentials and what follows them. A password may hold an `@` or a `/`.
fn split_credentials(text: &str) -> (&str, &str) {
    let authority = text.split(['/', '?']).next().unwrap_or(text);
    let is_in_parameter = |at: &usize| text[..*at].split_once('?').is_some_and(|(_, query)| query.contains('='));
    match authority.rfind('@').or_else(|| text.find('@').filter(|at| !is_in_parameter(at))) {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => ("", text),
    }
}

/// Pairs each host with its address and its port.
fn list_servers(config: &Config) -> Outcome<Vec<Server>> {
    let addresses = config.get_hostaddrs();
    let mut hosts = Vec::new();
    for host in config.get_hosts() {
        match host {
            Host::Tcp(names) => {
                hosts.extend(names.split(',').filter(|name| !name.is_empty()).map(|name| Host::Tcp(name.into())));
            }
            #[cfg(unix)]
            Host::Unix(_) => hosts.push(host.clone()),
        }
    }
    if hosts.is_empty() {
        hosts.extend(addresses.iter().map(|address| Host::Tcp(address.to_string())));
    }
    let ports = config.get_ports();
    if hosts.is_empty() {
        return Err("the URL names no host; for a socket, add its folder, as in `?host=/var/run/postgresql`".into());
    }
    if !addresses.is_empty() && addresses.len() != hosts.len() {
        return Err("`hostaddr` must give one address for each host".into());
    }
    let has_port_for_each = ports.len() == hosts.len();
    if !has_port_for_each && ports.len() > 1 && hosts.len() > 1 {
        return Err("the URL must give one port, or one port for each host".into());
    }
    let server = |(index, host): (usize, Host)| {
        let port = if has_port_for_each { ports[index] } else { ports.last().copied().unwrap_or(DEFAULT_PORT) };
        let label = match &host {
            Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
            Host::Tcp(name) => format!("{name}:{port}"),
            #[cfg(unix)]
            Host::Unix(folder) => format!("[{}]:{port}", folder.display()),
        };
        Server { label: Escaped(&label).to_string(), host, address: addresses.get(index).copied(), port }
    };
    Ok(hosts.into_iter().enumerate().map(server).collect())
}

impl Server {
    fn is_on_this_machine(&self) -> bool {
        match (self.address, &self.host) {
            (Some(address), _) => address.is_loopback(),
            (None, Host::Tcp(name)) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()),
            #[cfg(unix)]
            (None, Host::Unix(_)) => true,
        }
    }
}
