-- The tables that a ledger of version 1 gets for sessions and instances. Run it after ledger-1.sql.
CREATE TABLE farcall_leases (zone TEXT PRIMARY KEY, epoch BIGINT NOT NULL, fallback TEXT NOT NULL, drain_to TEXT NOT NULL);
CREATE TABLE farcall_sessions (account TEXT PRIMARY KEY, zone TEXT NOT NULL);
CREATE INDEX farcall_sessions_by_zone ON farcall_sessions (zone);
CREATE INDEX farcall_accounts_by_zone ON farcall_accounts (zone);

-- An instance that crashed while Bob was playing in it.
INSERT INTO farcall_zones VALUES ('crypt', 2, 3, 1000, 3000, '', '', 1, -1, 0);
INSERT INTO farcall_leases VALUES ('crypt', 2, 'north', '');
INSERT INTO farcall_accounts VALUES ('bob', 'crypt');
INSERT INTO farcall_sessions VALUES ('bob', 'crypt');
