//! Zones, over real sockets. Those that need PostgreSQL and NATS start their own, and run with `--ignored`.

#[macro_use]
mod rig;

mod bans;
mod calls;
#[cfg(unix)]
mod chaos;
mod closing;
mod crashes;
mod game;
mod hand_off;
mod logins;
mod migrations;
#[cfg(unix)]
mod real_servers;
mod rollback;
mod saves;
mod saving;
mod servers;
