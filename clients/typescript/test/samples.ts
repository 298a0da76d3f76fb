// Reads the bytes of real servers that the Rust tests keep.

import { readFileSync } from "node:fs";

import { bytes, hex, message, type Rig, settle, value } from "./rig.js";

/** A greeting or a batch on a lane, or a datagram, which has no lane. */
export interface Sample {
  lane: number | undefined;
  body: Uint8Array;
}

const read = (name: string) => readFileSync(new URL(`../../../tests/behaviour/samples/${name}`, import.meta.url));

/** The file has a paragraph for each message: a greeting, one batch, and then datagrams. */
export function wireSample(): Sample[] {
  const paragraphs = read("wire-2-server.txt")
    .toString()
    .replace(/#.*/g, "")
    .trim()
    .split(/\r?\n\r?\n/);
  return paragraphs.map((text, index) => {
    const words = text.trim().split(/\s+/);
    const body = bytes(words.map((word) => (word.startsWith('"') ? value(word.slice(1, -1)) : hex(word))));
    return { lane: index < 2 ? 0 : undefined, body };
  });
}

export function recording(name: string): Sample[] {
  const file = new Uint8Array(read(name));
  let at = "farcall recording".length + 2;
  const number = () => {
    let sum = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) sum += ((byte = file[at++] ?? 0) & 127) * scale;
    return sum;
  };
  const samples = [];
  while (at < file.length) {
    const [kind, , , length] = [number(), number(), number(), number()];
    samples.push({ lane: kind === 16 ? undefined : kind % 17, body: file.subarray(at, (at += length)) });
  }
  return samples;
}

export async function play(rig: Rig, samples: Sample[]): Promise<void> {
  await settle();
  rig.server.accept();
  for (const { lane, body } of samples) {
    if (lane === undefined) rig.server.datagram(body);
    else rig.server.write(lane, message(body));
    await settle();
  }
}
