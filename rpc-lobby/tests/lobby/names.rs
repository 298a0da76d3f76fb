use farcall_lobby::{
    chat::{Chat, ChatError},
    lobby::{Lobbies, LobbyError, LobbyOptions},
};

use crate::rig::*;

#[test]
fn a_name_or_a_message_with_nothing_to_see_is_refused() {
    let mut rig = Rig::new();
    rig.create_lobby();
    for blank in ["\u{200b}", "\u{3164} \u{2800}"] {
        assert_eq!(ask!(rig, CY, Lobbies.create(LobbyOptions::new(blank, 2))), Err(LobbyError::BadName));
        assert_eq!(ask!(rig, ADA, Lobbies.add_player(blank.into())), Err(LobbyError::BadName));
        assert_eq!(ask!(rig, ADA, Chat.say(blank.into())), Err(ChatError::Empty));
    }
    let astronaut = "👩\u{200d}🚀";
    let id = ask!(rig, CY, Lobbies.create(LobbyOptions::new(astronaut, 2))).unwrap();
    assert_eq!(rig.lobby(id).name(), astronaut);
}
