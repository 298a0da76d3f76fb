use std::time::Duration;

use farcall::{prelude::*, sim::Net};
use farcall_lobby::{
    chat::{self, Chat, ChatError, ChatService, Posted, Received},
    lobby::{Lobbies, LobbyService},
};

use crate::rig::*;

#[test]
fn each_message_reaches_only_its_audience() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    let cy = rig.peer(CY);
    let posts = rig.server.inbox::<Posted>();
    ask!(rig, ADA, Chat.say(" hi ".into())).unwrap();
    ask!(rig, ADA, Chat.say_to_lobby("plan".into())).unwrap();
    ask!(rig, ADA, Chat.whisper(cy, "psst".into())).unwrap();
    chat::notify_lobby(&mut rig.server, id, "go\u{7}");
    assert_eq!(ask!(rig, CY, Chat.say_to_lobby("me too".into())), Err(ChatError::NotInLobby));
    assert_eq!(rig.read_chat(ADA), ["[all] Ada: hi", "[lobby] Ada: plan", "[to Cy] Ada: psst", "* go\\u{7}"]);
    assert_eq!(rig.read_chat(BOB), ["[all] Ada: hi", "[lobby] Ada: plan", "* go\\u{7}"]);
    assert_eq!(rig.read_chat(CY), ["[all] Ada: hi", "[to Cy] Ada: psst", "* you are not in a lobby"]);
    assert_eq!(posts.drain().len(), 3);
    rig.clients[CY].disconnect();
    rig.run();
    assert_eq!(ask!(rig, ADA, Chat.whisper(cy, "psst".into())), Err(ChatError::NoSuchPlayer));
}

#[test]
fn a_late_joiner_gets_each_kept_entry_once_and_no_secrets() {
    let mut rig = Rig::with(LobbyService::new(), ChatService::new().history(2));
    let id = rig.create_lobby();
    let bob = rig.peer(BOB);
    for text in ["one", "two", "three"] {
        ask!(rig, ADA, Chat.say(text.into())).unwrap();
    }
    ask!(rig, ADA, Chat.whisper(bob, "psst".into())).unwrap();
    ask!(rig, ADA, Chat.say_to_lobby("plan".into())).unwrap();
    let dee = rig.connect("Dee");
    assert_eq!(rig.read_chat(dee), ["[all] Ada: two", "[all] Ada: three"]);
    ask!(rig, dee, Lobbies.join(id)).unwrap();
    assert_eq!(rig.read_chat(dee), ["[lobby] Ada: plan"]);
    ask!(rig, dee, Lobbies.leave()).unwrap();
    ask!(rig, ADA, Chat.say_to_lobby("gone".into())).unwrap();
    assert!(rig.read_chat(dee).is_empty());
    ask!(rig, dee, Lobbies.join(id)).unwrap();
    assert_eq!(rig.read_chat(dee), ["[lobby] Ada: gone"]);
}

#[test]
fn a_notice_made_as_a_peer_joins_reaches_it_once_and_in_order() {
    let net = Net::new(1);
    let mut server = net.server();
    let mut client = net.client();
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
    let mut rig = Rig::with(LobbyService::new(), ChatService::new().max_length(4).history(0));
    assert_eq!(ask!(rig, ADA, Chat.say("  ".into())), Err(ChatError::Empty));
    assert!(matches!(ask!(rig, ADA, Chat.say("12345".into())), Err(ChatError::TooLong { most: 4, .. })));
    for text in ["a\nb", "\u{1b}[2J", "a\u{202e}b"] {
        assert_eq!(ask!(rig, ADA, Chat.say(text.into())), Err(ChatError::ControlCharacter));
    }
    ask!(rig, ADA, Chat.say("éééé".into())).unwrap();
    assert_eq!(rig.read_chat(BOB), ["[all] Ada: éééé"]);
}

#[test]
fn a_flood_is_cut_to_the_burst() {
    let mut rig = Rig::new();
    let replies: Vec<_> = (0..20).map(|n| rig.clients[ADA].at(Chat::ID).say(n.to_string())).collect();
    ask!(rig, BOB, Chat.say("stop".into())).unwrap();
    assert_eq!(replies[5].try_take(), Some(Ok(Err(ChatError::TooFast))));
    assert_eq!(rig.read_chat(CY).len(), 6);
    rig.run();
    assert_eq!(ask!(rig, ADA, Chat.say("sorry".into())), Ok(()));
}
