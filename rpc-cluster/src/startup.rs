//! The steps that start a zone. Every step that can fail comes before the takeover, so that a process which cannot run
//! never fences one that does.

use farcall::{Error, ErrorKind, Result, Server};
use farcall_core::internal::zone::ZoneHooks;

use crate::{
    bus,
    bus_router::BusRouter,
    commit_scheduler::CommitScheduler,
    directory::ZoneInfo,
    ledger::{
        Database,
        leases::{self, Candidate, NotTaken, Taken},
        objects::Stored,
        tables,
    },
    ledger_worker::{LedgerHandle, WorkerSettings},
    logins::Logins,
    options::ZoneOptions,
    shared::ZoneShared,
    standby,
    transfer_tokens::TransferTokens,
    watchdog::Watchdog,
    zone::Zone,
    zone_runtime::ZoneRuntime,
};

pub(crate) fn unusable(what: &str, why: String) -> Error {
    Error::new(ErrorKind::Cluster, format!("cannot use the {what}: {why}"))
}

pub(crate) fn start(options: ZoneOptions, address: &str) -> Result<Zone> {
    let ZoneOptions { name, lease_time, fallback, is_service, .. } = options;
    let mut database = Database::new(&options.ledger, lease_time).map_err(|why| unusable("ledger", why))?;
    let ledger_name = format!("ledger {database}");
    let failed = |why| unusable(&ledger_name, why);
    let bus = bus::connect(options.bus.as_deref()).map_err(|why| unusable("bus", why))?;
    tables::create(&mut database).map_err(failed)?;
    let membership = tables::register(&mut database).map_err(failed)?;
    if let Some(fallback) = &fallback {
        let directory = leases::read_directory(&mut database).map_err(failed)?;
        directory.check_destination(&name, fallback).map_err(invalid)?;
    }

    let mut server = options.server.name(&name).start_number(membership.start).bind(address)?;
    let tokens = TransferTokens::new(&membership.secret, options.pass_lifetime);
    let reader = tokens.clone();
    ZoneHooks(&mut server).become_zone(Box::new(move |pass| reader.read(pass)));
    let max_players = server.status().max_players;
    let info = ZoneInfo { name: name.clone(), players: 0, max_players, is_service, is_instance: fallback.is_some() };
    let web_invite = server.web_invite().unwrap_or_default();
    let own = Candidate { info, lease_time, invite: server.invite(), web_invite, fallback };

    let Taken { lease, objects, directory } = if options.is_standby {
        // The operator learns of a bad build now, and not only when the standby is needed.
        check_singletons(&mut server, &leases::singletons(&mut database, &name).map_err(failed)?).map_err(invalid)?;
        standby::take_over_when_silent(&mut database, &mut server, &own).map_err(invalid)?
    } else {
        loop {
            match leases::take_over(&mut database, &own, |_| true, |it| check_singletons(&mut server, it)) {
                Ok(Ok(taken)) => break taken,
                Ok(Err(NotTaken::Alive)) => {}
                Ok(Err(NotTaken::Unreadable(why))) => return Err(invalid(why)),
                Err(why) => return Err(failed(why)),
            }
        }
    };
    tracing::info!(zone = name, epoch = lease.epoch, objects = objects.len(), "this process holds the zone");

    // The heartbeats start first, because the next steps can take longer than the lease.
    let wake_signal = ZoneHooks(&mut server).wake_signal();
    let watchdog = options.watchdog.map(|timeout| Watchdog::new(timeout, ZoneHooks(&mut server).link_closers()));
    let settings = WorkerSettings { lease: lease.clone(), own, watchdog };
    let ledger = LedgerHandle::start(database, settings, wake_signal.clone())?;
    let router =
        BusRouter::open(bus, membership.world, &lease, wake_signal.clone()).map_err(|why| unusable("bus", why))?;
    server.insert_state(ZoneShared::new(name, wake_signal, directory));
    let scheduler = CommitScheduler::new(options.commit_period, lease.commits);
    let logins = Logins::new(&mut server, tokens);
    let mut runtime = ZoneRuntime::new(&mut server, ledger, router, scheduler, logins);
    runtime.load(&mut server, objects);
    Ok(Zone::new(server, runtime, lease.commits == 0))
}

/// Without a singleton, the game would spawn a new one with the same id, and overwrite the stored one.
pub(crate) fn check_singletons(server: &mut Server, singletons: &Stored) -> Result<(), String> {
    singletons.iter().try_for_each(|(id, bytes)| ZoneHooks(server).check(*id, bytes))
}

fn invalid(why: String) -> Error {
    Error::new(ErrorKind::Invalid, why)
}
