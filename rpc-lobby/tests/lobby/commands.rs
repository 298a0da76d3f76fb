use farcall_lobby::{
    chat::{self, Chat, ChatError, ChatService, Command},
    lobby::LobbyService,
};

use crate::rig::*;

fn rig_with_kick() -> Rig {
    let kick = Command::new("kick", "removes a player", |world, used| {
        let peer = world.peer_named(used.args).ok_or("nobody has that name")?;
        world.kick(peer, "by vote");
        chat::notify_all(world, format_args!("{} was kicked", used.args));
        Ok("done".into())
    });
    let kick = kick.allow_if(|world, peer| world.peer_name(peer) == Some("Ada"));
    Rig::with(LobbyService::new(), ChatService::new().command(kick))
}

#[test]
fn a_command_runs_only_with_permission_and_answers_only_its_caller() {
    let mut rig = rig_with_kick();
    assert_eq!(ask!(rig, BOB, Chat.say("/kick Ada".into())), Err(ChatError::NotAllowed("kick".into())));
    assert!(matches!(ask!(rig, ADA, Chat.say("/kick Zed".into())), Err(ChatError::CommandFailed(_))));
    ask!(rig, ADA, Chat.say_to_lobby("/KICK  Cy".into())).unwrap();
    assert_eq!(rig.server.peers().len(), 2);
    assert_eq!(rig.read_chat(ADA), ["* nobody has that name", "* Cy was kicked", "* done"]);
    assert_eq!(rig.read_chat(BOB), ["* you may not use /kick", "* Cy was kicked"]);
}

#[test]
fn help_lists_only_what_the_caller_may_use() {
    let mut rig = rig_with_kick();
    for who in [ADA, BOB] {
        ask!(rig, who, Chat.say("/help".into())).unwrap();
    }
    let help = "* /help: lists the commands that you may use";
    assert_eq!(rig.read_chat(ADA), ["* /kick: removes a player", help]);
    assert_eq!(rig.read_chat(BOB), [help]);
}

#[test]
fn an_unknown_command_is_answered_and_a_double_slash_is_text() {
    let mut rig = rig_with_kick();
    assert_eq!(ask!(rig, ADA, Chat.say("/login secret".into())), Err(ChatError::UnknownCommand("login".into())));
    ask!(rig, ADA, Chat.say("//help".into())).unwrap();
    assert_eq!(rig.read_chat(ADA), ["* there is no command /login; try /help", "[all] Ada: /help"]);
    assert_eq!(rig.read_chat(BOB), ["[all] Ada: /help"]);
}
