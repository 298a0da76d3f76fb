//! `methods`: one-way calls spread over all the methods of a generated program.

use anyhow::{Context, Result, ensure};
use farcall::{Objects, prelude::*};

use crate::{
    calls,
    drive::{self, Audit},
    process::{Child, Parent, Role},
    world::Position,
};

const OBJECTS: usize = 1_000;

pub type Method = fn(&mut Client, AnyId, Position);

/// A generated type.
pub struct Kind {
    pub spawn: fn(&mut Server, u32),
    pub find: fn(&Objects, u32) -> Option<AnyId>,
    pub methods: &'static [Method],
}

/// Generates a program in which each of these types has each of these methods.
#[macro_export]
macro_rules! program {
    ([$($kind:ident)*] $methods:tt) => {
        use farcall::prelude::*;
        use $crate::{drive::Audit, methods::Kind, world::{Position, Tally}};

        $($crate::program!(@declare $kind $methods);)*

        fn main() -> anyhow::Result<()> {
            let audit = Audit(|world| {
                Tally::total([$(Tally::total(world.iter::<$kind>().map(|(_, body)| body.tally))),*])
            });
            $crate::methods::main(&[$($kind::KIND),*], audit)
        }
    };
    (@declare $kind:ident [$($method:ident)*]) => {
        #[derive(Remote, Default)]
        struct $kind {
            number: u32,
            #[remote(server_only)]
            at: Position,
            #[remote(skip)]
            tally: Tally,
            /// Makes each method's code differ, or the compiler would merge them.
            #[remote(skip)]
            last_method: &'static str,
        }

        #[farcall::methods]
        impl $kind {$(
            #[rpc(to = server, from = anyone)]
            fn $method(&mut self, x: f32, y: f32, z: f32) {
                (self.at, self.last_method) = ([x, y, z], stringify!($method));
                self.tally.record(self.number, self.at);
            }
        )*}

        impl $kind {
            const KIND: Kind = Kind {
                spawn: |server, number| _ = server.spawn(Self { number, ..Self::default() }),
                find: |world, number| world.iter::<Self>().find(|(_, it)| it.number == number).map(|(id, _)| id.into()),
                methods: &[$(|client, id, [x, y, z]| client.at(id.cast::<Self>()).$method(x, y, z)),*],
            };
        }
    };
}

pub fn main(kinds: &[Kind], audit: Audit) -> Result<()> {
    let (parent, role, job) = Parent::of_this_process()?.context("only farcall-bench starts this program")?;
    ensure!(kinds.iter().map(|kind| kind.methods.len()).sum::<usize>() == job.size, "the wrong count of methods");
    let objects = (0..OBJECTS as u32).zip(kinds.iter().cycle());
    if let Role::Serve = role {
        let mut server = drive::bind(drive::raised_limits(), audit)?;
        for (number, kind) in objects {
            (kind.spawn)(&mut server, number);
        }
        parent.tell(server.invite())?;
        drive::serve(server);
    }
    let (_server, invite) = Child::server::<String>(&job)?;
    let mut client = drive::join(&invite)?;
    let targets = objects.map(|(number, kind)| {
        Some(((kind.find)(&client, number)?, kind.methods[number as usize / kinds.len() % kind.methods.len()]))
    });
    let targets: Vec<_> = targets.collect::<Option<_>>().context("an object did not arrive")?;
    parent.tell(calls::measure(&job, OBJECTS, |moves, _| {
        drive::oneway(&mut client, moves, |client, next| {
            let (id, method) = targets[next.object as usize];
            method(client, id, next.to);
        })
    })?)
}
