//! PostgreSQL and NATS of the tests' own, on private ports. They end when the tests do.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering},
    },
    thread,
    time::Duration,
};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

pub(crate) fn shared() -> &'static (Postgres, Nats) {
    static SHARED: OnceLock<(Postgres, Nats)> = OnceLock::new();
    SHARED.get_or_init(|| (Postgres::start(None), Nats::start(&[])))
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn wait_for(what: &str, is_up: impl Fn() -> bool) {
    let came_up = (0..1_200).any(|_| {
        thread::sleep(Duration::from_millis(25));
        is_up()
    });
    assert!(came_up, "{what} did not start");
}

/// Finds a server's program. Debian installs both servers outside an ordinary `PATH`.
fn find(name: &str) -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = versions.chain(std::env::split_paths(&path)).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(name)).find(|path| path.exists())
}

pub(crate) fn are_installed() -> bool {
    ["initdb", "pg_ctl", "nats-server"].into_iter().all(|name| find(name).is_some())
}

fn program(name: &str) -> PathBuf {
    assert!(are_installed(), "install PostgreSQL and NATS: Debian's postgresql and nats-server");
    find(name).unwrap()
}

/// A shell that cleans up when its input closes, which also happens when this process dies.
struct Leashed(Child);

impl Leashed {
    fn start(mut shell: Command, script: &str, args: &[&str]) -> Self {
        shell.args(["-c", script, "sh"]).args(args).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(shell.spawn().unwrap())
    }
}

impl Drop for Leashed {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

pub(crate) struct Postgres {
    _leash: Leashed,
    /// The folder of the server's Unix socket.
    pub(crate) folder: PathBuf,
    pub(crate) port: u16,
}

/// Makes a command that runs as an ordinary user, because PostgreSQL refuses to run as root.
fn unprivileged(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    #[cfg(unix)]
    if std::os::unix::fs::chown(folder, Some(65_534), Some(65_534)).is_ok() {
        use std::os::unix::process::CommandExt;
        command.uid(65_534).gid(65_534);
    }
    command.current_dir(folder);
    command
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
}

impl Postgres {
    /// Starts a server. With a certificate and its key, the server offers TLS.
    pub(crate) fn start(tls: Option<(&str, &str)>) -> Self {
        let this = Self::empty();
        let (certificate, key) = tls.unwrap_or_default();
        let settings = format!("{}\nssl = {}", this.addresses(), tls.is_some());
        let script = r#"umask 077; echo 'p@ss word' > password; "$1" -D data -U game -A scram-sha-256 --pwfile password -N &&
            echo "$2" >> data/postgresql.conf && echo "$3" > data/server.crt && echo "$4" > data/server.key"#;
        let mut shell = unprivileged("sh", &this.folder);
        succeed(shell.args(["-c", script, "sh"]).arg(program("initdb")).args([&settings, certificate, key]));
        this.control("start");
        this
    }

    /// Starts a read-only server that follows this one.
    pub(crate) fn start_replica(&self) -> Self {
        let replica = Self::empty();
        let source = format!("host=127.0.0.1 port={} user=game password='p@ss word'", self.port);
        let mut copy = unprivileged(program("pg_basebackup"), &replica.folder);
        succeed(copy.args(["-D", "data", "-R", "-N", "-c", "fast", "-d", &source]));
        let settings = fs::read_to_string(self.folder.join("data/postgresql.conf")).unwrap();
        replica.write_file("postgresql.conf", &(settings + &replica.addresses()));
        replica.control("start");
        replica
    }

    fn empty() -> Self {
        let folder = TempDir::new().unwrap().keep();
        let script = r#"read _; "$1" -D data -m immediate stop; rm -r "$PWD""#;
        let _leash = Leashed::start(unprivileged("sh", &folder), script, &[program("pg_ctl").to_str().unwrap()]);
        Self { _leash, folder, port: free_port() }
    }

    fn addresses(&self) -> String {
        let Self { port, folder, .. } = self;
        format!("port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{}'", folder.display())
    }

    /// Writes a file in the server's data folder.
    pub(crate) fn write_file(&self, name: &str, text: &str) {
        succeed(unprivileged("sh", &self.folder).args(["-c", r#"printf '%s\n' "$2" > "data/$1""#, "sh", name, text]));
    }

    /// Runs `pg_ctl` with `start`, `stop`, `restart` or `promote`. The stop is immediate, like a crash.
    pub(crate) fn control(&self, verb: &str) {
        succeed(unprivileged(program("pg_ctl"), &self.folder).args([
            "-D",
            "data",
            "-l",
            "log",
            "-m",
            "immediate",
            "-w",
            verb,
        ]));
    }

    /// Creates an empty database, and returns its URL.
    pub(crate) fn new_database(&self) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("world{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let url = |database: &str| format!("postgres://game:p%40ss%20word@127.0.0.1:{}/{database}", self.port);
        let mut admin = postgres::Client::connect(&url("postgres"), postgres::NoTls).unwrap();
        admin.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        url(&name)
    }
}

pub(crate) struct Nats {
    leash: Option<Leashed>,
    pub(crate) port: u16,
}

impl Nats {
    pub(crate) fn start(flags: &[&str]) -> Self {
        let mut this = Self { leash: None, port: free_port() };
        this.resume(flags);
        this
    }

    pub(crate) fn kill(&mut self) {
        self.leash = None;
    }

    pub(crate) fn resume(&mut self, flags: &[&str]) {
        let program = program("nats-server");
        let port = self.port.to_string();
        let args = [&[program.to_str().unwrap(), "-a", "127.0.0.1", "-p", &port], flags].concat();
        self.leash = Some(Leashed::start(Command::new("sh"), r#""$@" & read _; kill -9 $!; wait"#, &args));
        wait_for("nats-server", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub(crate) fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }
}

/// A certificate for 127.0.0.1 and a client certificate for the user `game`, as files, with the authority that signed
/// both.
pub(crate) struct Certificates(TempDir);

impl Certificates {
    pub(crate) fn new() -> Self {
        let this = Self(TempDir::new().unwrap());
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        this.write("ca.pem", &authority.pem());
        for (file, name) in [("server", "127.0.0.1"), ("client", "game")] {
            let mut params = CertificateParams::new([name.to_owned()]).unwrap();
            params.distinguished_name.push(DnType::CommonName, name);
            let key = KeyPair::generate().unwrap();
            this.write(&format!("{file}.pem"), &params.signed_by(&key, &authority).unwrap().pem());
            this.write(&format!("{file}.key"), &key.serialize_pem());
        }
        this
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a file beside the certificates, and returns its path.
    pub(crate) fn write(&self, name: &str, text: &str) -> String {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub(crate) fn start_postgres(&self) -> Postgres {
        Postgres::start(Some((&self.read("server.pem"), &self.read("server.key"))))
    }
}

/// Returns the first block of code in this language on the manual's page about the ledger and the bus.
pub(crate) fn from_manual(language: &str) -> &'static str {
    let page = include_str!("../../docs/ledger-and-bus.md");
    page.split("```").find_map(|block| block.strip_prefix(language)).unwrap()
}
