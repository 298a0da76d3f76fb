// Parses a web invite. No error quotes the text, because a damaged invite may have its secret ticket in any position.

import { fromBigEndian } from "../wire/bytes.js";
import { fromBase32 } from "./base32.js";

const SCHEME = "farcall://";

export interface Invite {
  /** `HOST:PORT`. */
  address: string;
  /** The coordinates of the server's P-256 key. Without them, the certificate must come from an authority. */
  key: Uint8Array | undefined;
  ticket: bigint | undefined;
  /** With a code, the invite is that of a matchmaker, and the client joins the host that has the code there. */
  code?: string;
  /** The key that the first look-up of the code gave. It holds for every resume. */
  hostKey?: Uint8Array | undefined;
}

/** Reads a join code in any letter case, with any spaces and dashes. */
export function parseCode(typed: string): string {
  const code = normalize(typed)
    .replace(/[-_\u2010-\u2015\u2212]/g, "")
    .toUpperCase();
  const error = (why: string) => new Error(`${why}; a code looks like \`K7MX3-APFD4\``);
  if (code.length !== 10) throw error(`this code has ${code.length} characters, and not 10`);
  const [wrong] = /[^3479ACDEFHJKMNPRTWXY]/u.exec(code) ?? [];
  if (wrong !== undefined) throw error(`no code has the character ${JSON.stringify(wrong)}`);
  return code;
}

export function parseInvite(pasted: string): Invite {
  const text = normalize(pasted);
  const rest = text.startsWith(SCHEME) ? text.slice(SCHEME.length) : text;
  if (rest.includes("://")) throw new Error("give one invite, which starts with `farcall://`, or a plain `host:port`");
  const [address = "", key, ...ticket] = rest.replace(/\/+$/, "").split("/");
  const parsedAddress = parseAddress(address);
  if (key?.length === 52) {
    throw new Error(
      "a browser cannot use an ordinary invite; it needs the one that the server's `web_invite()` gives, " +
        "or the second line of `farcall matchmaker --browsers`",
    );
  }
  if (key?.length === 77 || key?.length === 128) throw new Error("a browser reaches this host only by its code");
  const needsKey = key === undefined ? rest !== text : key !== "";
  return {
    address: parsedAddress,
    key: needsKey ? readPart(key ?? "", 64, "key") : undefined,
    ticket: ticket.length > 0 ? fromBigEndian(readPart(ticket.join("/"), 16, "ticket")) : undefined,
  };
}

/** Removes what chat programs, shells and editors add to pasted text. */
function normalize(text: string): string {
  return text
    .replace(/[\s\u0085\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069]/g, "")
    .toLowerCase()
    .replace(/^["'`<>«»\u2018-\u201f]+|["'`<>«»\u2018-\u201f.,]+$/g, "");
}

function readPart(text: string, length: number, name: string): Uint8Array {
  const bytes = fromBase32(text);
  if (bytes?.length !== length)
    throw new Error(`the invite's ${name} is cut short or damaged; copy the whole invite again`);
  return bytes;
}

function parseAddress(text: string): string {
  const error = (what: string) => new Error(`${what}; write it like \`example.com:4433\``);
  if (text === "") throw error("the address is empty");
  const [, host, port] = /^(.*):([^:\]]+)$/.exec(text) ?? [];
  if (host === undefined || port === undefined) throw error("the address has no port");
  if (!/^\d+$/.test(port) || Number(port) > 65_535) throw error("the port is not a number up to 65535");
  if (!/^([\w.-]+|\[[\da-f:.]+\])$/.test(host))
    throw error("the host is not a name, an IPv4 address or an [IPv6] address");
  // A wildcard address means this machine.
  return `${host === "0.0.0.0" ? "127.0.0.1" : host === "[::]" ? "[::1]" : host}:${port}`;
}
