// A browser pins only a certificate that lasts at most two weeks. So the server makes one each week from its key, and
// the client works out the same bytes.

import { pack } from "../wire/bytes.js";

const DAY = 86_400_000;
const WEEK = 7 * DAY;

const hex = (text: string) => Uint8Array.from(text.match(/\w\w/g) ?? [], (pair) => parseInt(pair, 16));
const ascii = (text: string) => new TextEncoder().encode(text);

/** Returns the hashes for last week, this week and next week. */
export function certificateHashes(key: Uint8Array): Promise<WebTransportHash[]> {
  const week = Math.floor(Date.now() / WEEK);
  return Promise.all(
    [week - 1, week, week + 1].map(async (number) => ({
      algorithm: "sha-256",
      value: await crypto.subtle.digest("SHA-256", certificate(key, number)),
    })),
  );
}

function certificate(key: Uint8Array, week: number): Uint8Array<ArrayBuffer> {
  const algorithm = hex("30 0a 06 08 2a 86 48 ce 3d 04 03 02");
  const name = pack([hex("30 12 31 10 30 0e 06 03 55 04 03 0c 07"), ascii("farcall")]);
  const signed = der(
    0x30,
    hex("a0 03 02 01 02"),
    der(0x02, Uint8Array.of(1, week >> 24, week >> 16, week >> 8, week), key.subarray(0, 12)),
    algorithm,
    name,
    der(0x30, time(week * WEEK - 3 * DAY), time(week * WEEK + 10 * DAY)),
    name,
    hex("30 59 30 13 06 07 2a 86 48 ce 3d 02 01 06 08 2a 86 48 ce 3d 03 01 07 03 42 00 04"),
    key,
    hex("a3 16 30 14 30 12 06 03 55 1d 11 04 0b 30 09 82 07"),
    ascii("farcall"),
  );
  // No browser checks the signature of a pinned certificate, so it is a constant.
  return der(0x30, signed, algorithm, der(0x03, hex("00 30 06 02 01 01 02 01 01")));
}

/** RFC 5280 asks for `UTCTime` before 2050, and for `GeneralizedTime` from then on. */
function time(milliseconds: number): Uint8Array {
  const date = new Date(milliseconds);
  const digits = date.toISOString().replace(/[-:T]|\.\d+/g, "");
  return date.getUTCFullYear() < 2050 ? der(0x17, ascii(digits.slice(2))) : der(0x18, ascii(digits));
}

function der(tag: number, ...content: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const body = pack(content);
  const { length } = body;
  const header = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length];
  return pack([Uint8Array.of(tag, ...header), body]);
}
