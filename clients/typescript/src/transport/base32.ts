// Lower-case base32 without padding, as in invites.

const ALPHABET = "abcdefghijklmnopqrstuvwxyz234567";

export function toBase32(bytes: Uint8Array): string {
  const bits = Array.from(bytes, (byte) => byte.toString(2).padStart(8, "0")).join("");
  return bits.replace(/.{1,5}/g, (group) => ALPHABET.charAt(parseInt(group.padEnd(5, "0"), 2)));
}

/** Returns undefined unless the text is exactly what `toBase32` would write. */
export function fromBase32(text: string): Uint8Array | undefined {
  const bits = text.replace(/./gs, (letter) => (ALPHABET.indexOf(letter) & 31).toString(2).padStart(5, "0"));
  const bytes = Uint8Array.from(bits.match(/.{8}/g) ?? [], (group) => parseInt(group, 2));
  return toBase32(bytes) === text ? bytes : undefined;
}
