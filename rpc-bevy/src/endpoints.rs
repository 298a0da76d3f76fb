//! The server and the client as resources, and the state of the client's connection.

use std::{
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, PoisonError, Weak},
    thread::{self, JoinHandle},
};

use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use farcall::ConnectionState;

/// A server, as a resource. It derefs to [`farcall::Server`]. Remove the resource to stop the server.
#[derive(Resource)]
pub struct Server(pub(crate) Endpoint<farcall::Server>);

/// A client, as a resource. It derefs to [`farcall::Client`]. Remove the resource to leave the game.
///
/// In an app that also has a [`Server`], it must be a client of that server.
#[derive(Resource)]
pub struct Client(pub(crate) Endpoint<farcall::Client>);

macro_rules! endpoint {
    ($name:ident) => {
        impl $name {
            /// Wraps it, to be inserted as a resource.
            pub fn new(inner: farcall::$name) -> Self {
                Self(Endpoint { inner: Some(inner), closing: None, alive: Arc::default() })
            }
        }

        impl Deref for $name {
            type Target = farcall::$name;

            fn deref(&self) -> &farcall::$name {
                self.0.inner.as_ref().expect("only `drop` takes it")
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut farcall::$name {
                self.0.inner.as_mut().expect("only `drop` takes it")
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.deref().fmt(f)
            }
        }
    };
}

endpoint!(Server);
endpoint!(Client);

/// Dropping a server or a client blocks while its last calls are delivered. So this drops it on a thread of its own.
pub(crate) struct Endpoint<T: Send + 'static> {
    inner: Option<T>,
    closing: Option<Closing>,
    alive: Arc<()>,
}

impl<T: Send + 'static> Endpoint<T> {
    /// The first time, it returns a reference that lasts as long as this endpoint does.
    pub(crate) fn adopt(&mut self, closing: &Closing) -> Option<Weak<()>> {
        self.closing.is_none().then(|| {
            self.closing = Some(closing.clone());
            Arc::downgrade(&self.alive)
        })
    }
}

impl<T: Send + 'static> Drop for Endpoint<T> {
    fn drop(&mut self) {
        let inner = self.inner.take();
        // A web page has no threads. The closure is then dropped here, and that does not block in a page.
        let thread = thread::Builder::new().name("farcall-closing".into()).spawn(move || drop(inner));
        if let Some(Closing(threads)) = &self.closing {
            let mut threads = threads.0.lock().unwrap_or_else(PoisonError::into_inner);
            threads.retain(|thread| !thread.is_finished());
            threads.extend(thread);
        }
    }
}

/// The threads that are closing a server or a client. The last clone goes with the app, and waits for them, so that
/// the other side hears of an exit.
#[derive(Resource, Clone, Default)]
pub(crate) struct Closing(Arc<Threads>);

#[derive(Default)]
struct Threads(Mutex<Vec<JoinHandle<()>>>);

impl Drop for Threads {
    fn drop(&mut self) {
        for thread in self.0.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..) {
            let _ = thread.join();
        }
    }
}

/// The state of this app's [`Client`].
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Connection {
    /// There is no client.
    #[default]
    Offline,
    /// The client has not been let in yet, is loading the world, or is between two zones.
    Connecting,
    /// The client is in, and each object that it sees is an entity.
    Connected,
    /// The connection was lost, and the client is trying to come back. The entities stay.
    Resuming,
    /// The session is over, and `client.connection()` says why. The entities stay until you remove the client.
    Closed,
}

pub(crate) fn update_state(
    client: Option<Res<Client>>,
    state: Res<State<Connection>>,
    mut next: ResMut<NextState<Connection>>,
) {
    let now = match client.map(|client| client.connection()) {
        None => Connection::Offline,
        Some(ConnectionState::Connected) => Connection::Connected,
        Some(ConnectionState::Resuming) => Connection::Resuming,
        Some(ConnectionState::Closed(_)) => Connection::Closed,
        Some(_) => Connection::Connecting,
    };
    if *state.get() != now {
        next.set(now);
    }
}
