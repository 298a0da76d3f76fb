-- A ledger of version 1. Later releases must keep opening it.
CREATE TABLE farcall_world (version BIGINT NOT NULL, name TEXT NOT NULL, secret TEXT NOT NULL, starts BIGINT NOT NULL);
CREATE TABLE farcall_zones (
    name TEXT PRIMARY KEY, epoch BIGINT NOT NULL, commits BIGINT NOT NULL,
    beat_ms BIGINT NOT NULL, lease_ms BIGINT NOT NULL, invite TEXT NOT NULL, standby TEXT NOT NULL,
    players BIGINT NOT NULL, max_players BIGINT NOT NULL, is_service BIGINT NOT NULL);
CREATE TABLE farcall_accounts (name TEXT PRIMARY KEY, zone TEXT NOT NULL);
CREATE TABLE farcall_objects (
    id BIGINT NOT NULL, scope TEXT NOT NULL, holder TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (id, scope));
CREATE INDEX farcall_objects_by_holder ON farcall_objects (holder);

INSERT INTO farcall_world VALUES (1, 'sample', 'not a secret', 1);
INSERT INTO farcall_zones VALUES ('north', 1, 12, 0, 3000, '', '', 0, -1, 0);
INSERT INTO farcall_accounts VALUES ('ada', 'north');
INSERT INTO farcall_objects VALUES
    -- [1, {Board: {notes: [3]}}]
    (-8088144864113825045, 'north', 'zone:north', X'920181a5426f61726481a56e6f7465739103'),
    -- [1, {Loot: {wear: 7, item: 5}}]: one field is unknown, and one is missing.
    (68719476737, '', 'zone:north', X'920181a44c6f6f7482a47765617207a46974656d05'),
    -- An unknown type, a field of another type, and a later version.
    (68719476738, '', 'zone:north', X'920181a6447261676f6e80'),
    (68719476739, '', 'zone:north', X'920181a44c6f6f7481a46974656da178'),
    (68719476740, '', 'zone:north', X'920280'),
    -- [1, {Knight: {coins: [9]}, Glow: {0: 4}}], under earlier names.
    (68719476741, '', 'account:ada', X'920182a64b6e6967687481a5636f696e739109a4476c6f7781a13004'),
    -- Cut short.
    (68719476742, '', 'account:ada', X'9201');
