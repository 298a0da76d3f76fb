//! A blocking connection to PostgreSQL, on which every step has a deadline.
//!
//! This tries the hosts itself, because the driver would wait for ever for a host that accepts a connection and then
//! says nothing.

use std::{
    pin::{Pin, pin},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use farcall::Escaped;
use futures_util::FutureExt;
use tokio::{
    net::lookup_host,
    time::{sleep, timeout},
};
use tokio_postgres::{
    Client, Error, NoTls, SimpleQueryMessage,
    config::{Host, LoadBalanceHosts, SslMode, TargetSessionAttrs},
    error::SqlState,
    tls::{MakeTlsConnect, TlsConnect},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    socket::{Activity, Address, Socket},
    url::{Encryption, PostgresUrl, Server},
};
use crate::{ledger::Outcome, runtime::Runtime, service_url::describe_error};

/// How long connecting to one address may take, with TLS and logging in, unless the URL gives `connect_timeout`.
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// How long a statement may go on while no byte is sent or received.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(10);
/// How long a statement may wait for a lock. It is below `SILENCE_LIMIT`, so that the error names the lock, and the
/// database stops waiting too.
const LOCK_LIMIT: Duration = Duration::from_secs(8);
/// A transaction may be idle for the lease time, within these bounds. The upper bound is below `LOCK_LIMIT`, so that a
/// new process outwaits a paused one.
const MIN_IDLE_LIMIT: Duration = Duration::from_secs(1);
const MAX_IDLE_LIMIT: Duration = Duration::from_secs(5);

const RIGHTS_ADVICE: &str = "GRANT the role CONNECT on the database, USAGE on the schema, and SELECT, INSERT, UPDATE and \
    DELETE on each `farcall_` table. If a table is missing, run `farcall ledger init` as the database's owner";

pub(super) struct Connection {
    session: Session,
    runtime: Runtime,
}

struct Session {
    /// This is dropped before `driver`, which then says goodbye to the server.
    client: Client,
    driver: Driver,
    activity: Arc<Activity>,
    idle_limit: Duration,
}

/// The future that moves bytes between the client and the socket. It ends when the connection does.
struct Driver(Pin<Box<dyn Future<Output = Result<(), Error>> + Send>>);

impl Connection {
    /// Connects to the first host that lets the role in, and that suits `target_session_attrs`.
    pub(super) fn open(url: &PostgresUrl, lease_time: Duration) -> Outcome<Self> {
        let tls = (url.encryption != Encryption::Never).then(|| url.tls_files.load()).transpose()?;
        let connector = Connector {
            url,
            tls: tls.map(MakeRustlsConnect::new),
            time_limit: url.config.get_connect_timeout().copied().unwrap_or(CONNECT_LIMIT),
            idle_limit: lease_time.clamp(MIN_IDLE_LIMIT, MAX_IDLE_LIMIT),
        };
        let mut servers: Vec<_> = url.servers.iter().collect();
        if url.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            fastrand::shuffle(&mut servers);
        }
        let runtime = Runtime::new()?;
        let mut failures = Vec::new();
        for server in servers {
            match runtime.block_on(connector.connect(server)) {
                Ok(session) => return Ok(Self { session, runtime }),
                Err(why) if url.servers.len() == 1 => return Err(why),
                Err(why) => failures.push(format!("{}: {why}", server.label)),
            }
        }
        Err(failures.join("; "))
    }

    /// Runs `work` for as long as bytes pass. It fails when none have passed for `silence_limit`.
    pub(super) fn run<T>(
        &mut self,
        silence_limit: Duration,
        work: impl AsyncFnOnce(&Client) -> Result<T, Error>,
    ) -> Outcome<T> {
        self.runtime.block_on(self.session.run(silence_limit, work))
    }
}

impl Session {
    async fn run<T>(
        &mut self,
        silence_limit: Duration,
        work: impl AsyncFnOnce(&Client) -> Result<T, Error>,
    ) -> Outcome<T> {
        let Self { client, driver, activity, idle_limit } = self;
        let watch = async {
            let period = *idle_limit / 4;
            let mut silence = Duration::ZERO;
            activity.has_read.store(false, Relaxed);
            while silence < silence_limit {
                sleep(period).await;
                let has_read = activity.has_read.swap(false, Relaxed);
                let has_written = activity.has_written.swap(false, Relaxed);
                silence = if has_read || has_written { Duration::ZERO } else { silence + period };
                // The database counts as idle once a large result is in the network's buffers. While that result is
                // still arriving, a ping keeps the transaction open. Its answer is not needed.
                if has_read {
                    let _ = client.check_connection().now_or_never();
                }
            }
        };
        let mut work = pin!(work(client));
        tokio::select! {
            biased;
            outcome = &mut work => outcome.map_err(explain),
            ended = &mut driver.0 => match (work.now_or_never(), ended) {
                // The server's last message often says why it closed the connection.
                (Some(outcome), _) => outcome.map_err(explain),
                (None, Err(error)) => Err(explain(error)),
                (None, Ok(())) => Err("the connection has closed".into()),
            },
            () = watch => Err(no_answer(silence_limit)),
        }
    }

    /// Sets the deadlines that the database keeps, and returns whether the database is read-only.
    async fn configure(&mut self) -> Outcome<bool> {
        // The TCP settings end a session whose process has vanished, or is paused in the middle of a large result.
        let statements = format!(
            "SET idle_in_transaction_session_timeout = {}; SET lock_timeout = {};
            SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
                ('tcp_user_timeout', '{}'), ('tcp_keepalives_idle', '2'), ('tcp_keepalives_interval', '1')
            ) AS wanted (name, value) USING (name);
            SHOW transaction_read_only",
            self.idle_limit.as_millis(),
            LOCK_LIMIT.as_millis(),
            MAX_IDLE_LIMIT.as_millis(),
        );
        let answers = self.run(SILENCE_LIMIT, async |client| client.simple_query(&statements).await).await?;
        let last_row = answers.iter().rfind(|answer| matches!(answer, SimpleQueryMessage::Row(_)));
        Ok(matches!(last_row, Some(SimpleQueryMessage::Row(row)) if matches!(row.try_get(0), Ok(Some("on")))))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // One poll writes the goodbye if the socket has room. Without it, the server would log a broken connection.
        let _ = self.0.as_mut().now_or_never();
    }
}

struct Connector<'a> {
    url: &'a PostgresUrl,
    tls: Option<MakeRustlsConnect>,
    time_limit: Duration,
    idle_limit: Duration,
}

impl Connector<'_> {
    /// Tries each address of one host.
    async fn connect(&self, server: &Server) -> Outcome<Session> {
        let (name, addresses) = match (&server.host, server.address) {
            (Host::Tcp(name), Some(ip)) => (Some(name), vec![Address::Tcp((ip, server.port).into())]),
            (Host::Tcp(name), None) => {
                let found = timeout(self.time_limit, lookup_host((name.as_str(), server.port))).await;
                let found = found.map_err(|_| "the look-up of the host's name has timed out")?;
                (Some(name), found.map_err(describe_error)?.map(Address::Tcp).collect())
            }
            #[cfg(unix)]
            (Host::Unix(folder), _) => (None, vec![Address::Unix(folder.join(format!(".s.PGSQL.{}", server.port)))]),
        };
        let mut failure = "the host's name has no address".into();
        for address in addresses {
            match timeout(self.time_limit, self.connect_to(&address, name.map(String::as_str))).await {
                Ok(Ok(session)) => return Ok(session),
                Ok(Err(why)) => failure = why,
                Err(_) => failure = no_answer(self.time_limit),
            }
        }
        Err(failure)
    }

    /// Connects to one address. `name` is the name that the server's certificate must have. A Unix socket has none.
    async fn connect_to(&self, address: &Address, name: Option<&str>) -> Outcome<Session> {
        if let Some((mut tls, name)) = self.tls.clone().zip(name) {
            let tls = MakeTlsConnect::<Socket>::make_tls_connect(&mut tls, name).map_err(describe_error)?;
            let outcome = self.log_in(address, SslMode::Require, tls).await;
            if outcome.is_ok() || self.url.encryption == Encryption::Always {
                return outcome;
            }
        }
        self.log_in(address, SslMode::Disable, NoTls).await
    }

    async fn log_in(
        &self,
        address: &Address,
        mode: SslMode,
        tls: impl TlsConnect<Socket, Stream: Send + 'static>,
    ) -> Outcome<Session> {
        let mut config = self.url.config.clone();
        let socket = Socket::connect(address, config.get_keepalives()).await;
        let socket = socket.map_err(|error| format!("error connecting to server: {error}"))?;
        let activity = socket.activity.clone();
        let (client, driver) = config.ssl_mode(mode).connect_raw(socket, tls).await.map_err(explain)?;
        let mut session = Session { client, driver: Driver(Box::pin(driver)), activity, idle_limit: self.idle_limit };
        match (config.get_target_session_attrs(), session.configure().await?) {
            (TargetSessionAttrs::ReadWrite, true) => Err("the database is read-only".into()),
            (TargetSessionAttrs::ReadOnly, false) => Err("the database is not read-only".into()),
            _ => Ok(session),
        }
    }
}

fn no_answer(limit: Duration) -> String {
    format!("timed out: the database has not answered for {} s", limit.as_secs())
}

/// Describes an error, and says what to do about it where that is known.
fn explain(error: Error) -> String {
    let advice = match error.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE | &SqlState::INVALID_SCHEMA_NAME) => Some(RIGHTS_ADVICE),
        Some(&SqlState::LOCK_NOT_AVAILABLE) => Some("another session holds the lock; `pg_locks` shows which"),
        _ => None,
    };
    let why = Escaped(&describe_error(error).replace('\n', " ")).to_string();
    if let Some(advice) = advice { format!("{why}; {advice}") } else { why }
}
