// Reads a matchmaker's answer to a join code. The matchmaker answers by closing the session.

import { type Invite, parseInvite } from "./invite.js";

const CODE_HOST_FOUND = 2;
const CODE_HOST_RELAYED = 3;
const CODE_NO_HOST = 4;

interface LookUp {
  host?: Invite;
  isRelayed: boolean;
  /** Why there is no host, or what to tell the player if the host does not answer. */
  problem: string | undefined;
}

export function readLookUp(matchmaker: Invite, { closeCode, reason }: WebTransportCloseInfo): LookUp {
  if (closeCode !== CODE_HOST_FOUND && closeCode !== CODE_HOST_RELAYED) {
    return { isRelayed: false, problem: closeCode === CODE_NO_HOST ? reason : undefined };
  }
  const isRelayed = closeCode === CODE_HOST_RELAYED;
  const problem = isRelayed
    ? "the host is there, but its relay did not answer; try again"
    : "the host is there, but cannot be reached. A browser needs a relay, and the matchmaker has none";
  const host = parseInvite(reason ?? "");
  return { host: { ...host, key: (matchmaker.hostKey ??= host.key) }, isRelayed, problem };
}
