//! The examples and exit codes at the foot of each `--help`.

pub(crate) const ALL: &str = "\
Examples:
  farcall list 127.0.0.1:4433
  farcall call 127.0.0.1:4433 Ship build Turret '[30, 0]'
  farcall console 127.0.0.1:4433

Exit codes:
  0  success
  1  a call failed, a schema has a break, no server was found, or another failure
  2  wrong usage, or a wrong name or argument
  3  cannot join, or the connection ended
  4  a file cannot be read or written
  5  the method ran, and returned an Err
  6  the account is playing, or the zone is running";

pub(crate) const LEDGER: &str = "\
Examples:
  farcall ledger show ada
  farcall ledger edit ada Hero.gold=500 --wait 10m
  farcall ledger give ada Sword damage=7
  farcall ledger saves Hero | jq -s 'sort_by(-.fields.gold)[:10]'
  farcall ledger drain north south

Exit codes: 0 success, 1 the ledger fails or lacks the account, 2 wrong usage, 6 the account is playing.";

pub(crate) const STATUS: &str = "\
It does not join, so it needs no password and takes no seat. With an invite, it also checks the server's key.

Examples:
  farcall status 127.0.0.1:4433
  farcall status 127.0.0.1:4433 --timeout 2s --json

Exit codes: 0 the server answered, 2 wrong usage, 3 it is down, its game thread hangs, or its key is another.";

pub(crate) const LIST: &str = "\
Examples:
  farcall list 127.0.0.1:4433
  farcall list 127.0.0.1:4433 Ship --json

Exit codes: 0 success, 2 wrong usage or name, 3 cannot join, 4 a file cannot be used.";

pub(crate) const OBJECTS: &str = "\
Examples:
  farcall objects 127.0.0.1:4433
  farcall objects 127.0.0.1:4433 Ship --mine --json

Exit codes: 0 success, 2 wrong usage or name, 3 cannot join, 4 a file cannot be used.";

pub(crate) const WATCH: &str = "\
It sees what any client sees: not the calls that other clients make to the server alone.

Examples:
  farcall watch 127.0.0.1:4433 --type Ship --method Moved --count 10
  farcall watch 127.0.0.1:4433 --object Raider#68719476748 --field center --json
  farcall watch 127.0.0.1:4433 --for 1m --record match.farcall

Exit codes: 0 stopped as asked, 2 wrong usage or name, 3 cannot join or the connection ended, 4 cannot record.";

pub(crate) const CALL: &str = "\
Each run joins as a new player. Use `console` for several calls by the same one.

Examples:
  farcall call 127.0.0.1:4433 Ship build Turret '[30, 0]'
  farcall call 127.0.0.1:4433 Ship build center='[10, -5]' kind=Turret --json
  farcall call 127.0.0.1:4433 Turret#68719476757 aim Raider#68719476748

Exit codes: 0 success, 1 the call was refused or failed, 2 wrong usage, name or argument, 3 cannot join or the
connection ended, 4 a file cannot be used, 5 the method returned an Err.";

pub(crate) const CONSOLE: &str = "\
The verbs are list, objects, call, watch and profile, without ADDR; and help and quit.

Examples:
  farcall console 127.0.0.1:4433 --name Ada
  printf 'call Ship steer [90, 0]\\nwatch --method Moved --count 3\\n' | farcall console 127.0.0.1:4433

Exit codes: 0 success, 1 ended by a signal, 2 wrong usage, 3 cannot join or the connection ended, 4 cannot record.
Piped lines all run, and the first that fails gives the code.";

pub(crate) const DISCOVER: &str = "\
Examples:
  farcall discover outpost
  farcall discover outpost --for 10s --json

Exit codes: 0 found one or more, 1 found none, 2 wrong usage, 3 cannot listen on the network.";

pub(crate) const REPLAY: &str = "\
Examples:
  farcall replay match.farcall --method Died
  farcall replay match.farcall --objects --type Ship --json

Exit codes: 0 success, also for a file that is cut short, 2 wrong usage or name, 4 the file is unreadable or damaged.";

pub(crate) const PROFILE: &str = "\
It counts what one client receives.

Examples:
  farcall profile match.farcall --top 10
  farcall profile 127.0.0.1:4433 --for 30s --json

Exit codes: 0 success, 2 wrong usage, 3 cannot join or the connection ended, 4 the file is unreadable or damaged.";

pub(crate) const SCHEMA: &str = "\
Examples:
  farcall schema dump 127.0.0.1:4433 > new.json
  farcall schema diff released.json new.json

Exit codes: 0 success, 1 a change breaks a side, 2 wrong usage, 3 cannot join, 4 a dump cannot be read.";

pub(crate) const DUMP: &str = "\
A game can write the same with `serde_json::to_string(farcall::schema())`.

Examples:
  farcall schema dump 127.0.0.1:4433 > released.json

Exit codes: 0 success, 2 wrong usage, 3 cannot join, 4 a file cannot be used.";

pub(crate) const GENERATE: &str = "\
Examples:
  farcall generate typescript 127.0.0.1:4433 > src/game.ts
  farcall generate typescript released.json > src/game.ts

Exit codes: 0 success, 2 wrong usage, 3 cannot join, 4 a file cannot be used.";

pub(crate) const DIFF: &str = "\
Examples:
  farcall schema diff released.json new.json
  farcall schema diff released.json new.json --json

Exit codes: 0 compatible, 1 a change breaks a side, 2 wrong usage, 4 a dump cannot be read.";

pub(crate) const MATCHMAKER: &str = "\
Examples:
  farcall matchmaker --identity matchmaker.key

Exit codes: 0 stopped as asked, 1 failure, 2 wrong usage.";
