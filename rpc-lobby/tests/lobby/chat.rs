use std::time::Duration;

use farcall::{prelude::*, sim::Net};
use farcall_lobby::{
    chat::{self, Chat, ChatError, ChatService, Posted, Received},
    lobby::{Lobbies, LobbyService},
};

use crate::table::*;

#[test]
fn each_message_reaches_only_its_audience() {
    let mut t = Table::new();
    let (id, cy, posts) = (t.gather(), t.peer(CY), t.server.inbox::<Posted>());
    ask!(t, ADA, Chat.say(" hi ".into())).unwrap();
    ask!(t, ADA, Chat.say_to_lobby("plan".into())).unwrap();
    ask!(t, ADA, Chat.whisper(cy, "psst".into())).unwrap();
    chat::notify_lobby(&mut t.server, id, "go\u{7}");
    assert_eq!(ask!(t, CY, Chat.say_to_lobby("me too".into())), Err(ChatError::NotInLobby));
    assert_eq!(t.read(ADA), ["[all] Ada: hi", "[lobby] Ada: plan", "[to Cy] Ada: psst", "* go\\u{7}"]);
    assert_eq!(t.read(BOB), ["[all] Ada: hi", "[lobby] Ada: plan", "* go\\u{7}"]);
    assert_eq!(t.read(CY), ["[all] Ada: hi", "[to Cy] Ada: psst", "* you are not in a lobby"]);
    assert_eq!(posts.drain().len(), 3);
    t.clients[CY].disconnect();
    t.run();
    assert_eq!(ask!(t, ADA, Chat.whisper(cy, "psst".into())), Err(ChatError::NoSuchPlayer));
}

#[test]
fn a_late_joiner_gets_each_kept_entry_once_and_no_secrets() {
    let mut t = Table::with(LobbyService::new(), ChatService::new().history(2));
    let (id, bob) = (t.gather(), t.peer(BOB));
    for text in ["one", "two", "three"] {
        ask!(t, ADA, Chat.say(text.into())).unwrap();
    }
    ask!(t, ADA, Chat.whisper(bob, "psst".into())).unwrap();
    ask!(t, ADA, Chat.say_to_lobby("plan".into())).unwrap();
    let dee = t.connect("Dee");
    assert_eq!(t.read(dee), ["[all] Ada: two", "[all] Ada: three"]);
    ask!(t, dee, Lobbies.join(id)).unwrap();
    assert_eq!(t.read(dee), ["[lobby] Ada: plan"]);
    ask!(t, dee, Lobbies.leave()).unwrap();
    ask!(t, ADA, Chat.say_to_lobby("gone".into())).unwrap();
    assert!(t.read(dee).is_empty());
    ask!(t, dee, Lobbies.join(id)).unwrap();
    assert_eq!(t.read(dee), ["[lobby] Ada: gone"]);
}

#[test]
fn a_notice_made_as_a_peer_joins_reaches_it_once_and_in_order() {
    let net = Net::new(1);
    let (mut server, mut client) = (net.server(), net.client());
    server.on_any::<PeerEvent>(|world, _| chat::notify_all(world, "before"));
    ChatService::new().open(&mut server);
    server.on_any::<PeerEvent>(|world, _| chat::notify_all(world, "after"));
    chat::notify_all(&mut server, "old");
    let inbox = client.inbox::<Received>();
    net.run(Duration::from_secs(1), &mut server, [&mut client]);
    assert!(inbox.drain().map(|heard| heard.event.message.text).eq(["old", "before", "after"]));
}

#[test]
fn empty_long_and_control_text_is_refused() {
    let mut t = Table::with(LobbyService::new(), ChatService::new().max_length(4).history(0));
    assert_eq!(ask!(t, ADA, Chat.say("  ".into())), Err(ChatError::Empty));
    assert!(matches!(ask!(t, ADA, Chat.say("12345".into())), Err(ChatError::TooLong { most: 4, .. })));
    for text in ["a\nb", "\u{1b}[2J", "a\u{202e}b"] {
        assert_eq!(ask!(t, ADA, Chat.say(text.into())), Err(ChatError::ControlCharacter));
    }
    ask!(t, ADA, Chat.say("éééé".into())).unwrap();
    assert_eq!(t.read(BOB), ["[all] Ada: éééé"]);
}

#[test]
fn a_flood_is_cut_to_the_burst() {
    let mut t = Table::new();
    let replies: Vec<_> = (0..20).map(|n| t.clients[ADA].at(Chat::ID).say(n.to_string())).collect();
    ask!(t, BOB, Chat.say("stop".into())).unwrap();
    assert_eq!(replies[5].try_take(), Some(Ok(Err(ChatError::TooFast))));
    assert_eq!(t.read(CY).len(), 6);
    t.run();
    assert_eq!(ask!(t, ADA, Chat.say("sorry".into())), Ok(()));
}
