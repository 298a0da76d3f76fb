//! Several objects at once, and the game's state through a shared reference.

use std::cell::Cell;

use farcall::{Reason, prelude::*};

use crate::rig::*;

#[derive(Remote, Default, Debug, PartialEq)]
struct Purse(u32);

#[derive(Remote, Default, Debug, PartialEq)]
struct Stall(u32);

struct IsOpen(bool);

#[farcall::methods]
impl Stall {
    fn is_open(&self, cx: &ServerCx<Self>) -> bool {
        cx.get_state::<IsOpen>().is_some_and(|open| open.0)
    }

    #[rpc(to = server, from = anyone, allow_if = Self::is_open)]
    fn reaches_itself(&self, cx: &mut ServerCx<Self>, purse: Id<Purse>) -> bool {
        cx.get_many_mut((purse, cx.id())).is_some()
    }
}

#[test]
fn several_parts_are_changed_together_in_any_order() {
    let mut rig = Rig::new(1);
    let [one, two, three] = [1, 2, 3].map(|coins| rig.server.spawn(Purse(coins)));
    let stall = rig.server.attach(two, Stall(10)).unwrap();
    rig.run(100);
    let (c, s, a) = rig.server.get_many_mut((three, stall, one)).unwrap();
    (a.0, c.0, s.0) = (c.0, a.0, s.0 + 1);
    let [b, a] = rig.server.get_many_mut([two, one]).unwrap();
    b.0 += a.0;
    rig.run(100);
    assert_eq!([one, two, three].map(|id| rig.clients[0].get(id).unwrap().0), [3, 5, 1]);
    assert_eq!(rig.clients[0].get(stall), Some(&Stall(11)));

    assert!(rig.server.get_many_mut([one, two, one]).is_none());
    assert!(rig.server.get_many_mut((one, one.cast::<Stall>())).is_none());
    assert!(rig.server.get_many_mut([three, two].map(Id::cast::<Stall>)).is_none());
}

#[test]
fn a_part_that_a_handler_has_replaced_is_the_new_one() {
    let mut rig = Rig::new(0);
    let [one, two] = [1, 2].map(|coins| rig.server.spawn(Purse(coins)));
    let stall = rig.server.spawn(Stall(0));
    rig.server.with(stall, |_, world| {
        world.attach(two, Purse(20));
        assert!(world.get_many_mut([two, two]).is_none());
        let [b, a] = world.get_many_mut([two, one]).unwrap();
        b.0 += a.0;
    });
    assert_eq!(rig.server.get(two), Some(&Purse(21)));
}

#[test]
fn a_guard_reads_stored_and_lent_state() {
    let mut rig = Rig::new(1);
    let (purse, stall) = (rig.server.spawn(Purse(0)), rig.show(Stall(0)));
    rig.server.insert_state(IsOpen(false));
    let reply = rig.clients[0].at(stall).reaches_itself(purse);
    assert_eq!(rig.failure(reply), Reason::NotAllowed);

    let reply = rig.clients[0].at(stall).reaches_itself(purse);
    rig.clients[0].flush();
    rig.net.advance(ms(10));
    rig.server.poll_with(&mut IsOpen(true));
    assert_eq!(rig.finish(reply), Ok(false));

    rig.server.state::<IsOpen>().0 = true;
    let reply = rig.clients[0].at(stall).reaches_itself(purse);
    assert_eq!(rig.finish(reply), Ok(false));
    assert!(rig.server.insert_state(IsOpen(false)).unwrap().0);
    rig.server.insert_state(Cell::new(1));
    assert_eq!(rig.server.state::<Cell<i32>>().get(), 1, "state still need not be `Sync`");
}
