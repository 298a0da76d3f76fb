//! Zones, over real sockets. Those that need PostgreSQL and NATS start their own, and run with `--ignored`.

#[macro_use]
mod rig;

mod bans;
#[cfg(unix)]
mod bus_trouble;
mod calls;
#[cfg(unix)]
mod chaos;
mod children;
mod closing;
mod crashes;
mod game;
mod hand_off;
#[cfg(unix)]
mod health;
#[cfg(unix)]
mod ledger_deadlines;
#[cfg(unix)]
mod ledger_urls;
mod logins;
#[cfg(unix)]
mod logs;
mod migrations;
mod moving;
mod offline;
#[cfg(unix)]
mod other_builds;
#[cfg(unix)]
mod prediction;
mod real_servers;
#[cfg(unix)]
mod relay;
mod rollback;
mod saves;
mod saving;
mod servers;
mod standby;
