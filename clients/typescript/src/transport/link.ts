// One WebTransport session: its lanes, its datagrams and its end. No other file touches the browser's network API.

import { badValue } from "../errors.js";
import { Timer } from "../timer.js";
import { LANES } from "../wire/codes.js";
import { fromBase32, toBase32 } from "./base32.js";
import { certificateHashes } from "./certificate.js";
import type { Invite } from "./invite.js";
import { readLookUp } from "./look-up.js";

const MAX_DATAGRAM_BYTES = 1150;
const MAX_QUEUED_DATAGRAMS = 256;
/** How long a side that has finished its lanes waits for the other. */
const CLOSE_WAIT = 2000;
const CODE_CLOSED = 0;
const CODE_LOST = 1;

export interface LinkEvents {
  opened(): void;
  data(lane: number, bytes: Uint8Array): void;
  datagram(bytes: Uint8Array): void;
  /** The server has finished its lanes. */
  drained(): void;
  /** `reason` is the server's encoded reason. It is undefined if the connection was lost, or never opened. */
  closed(reason: Uint8Array | undefined): void;
  /** The server has broken a rule, or one of these callbacks has thrown. */
  failed(error: unknown): void;
}

type Writer = WritableStreamDefaultWriter<Uint8Array>;

function ignore(): void {
  // When a stream fails, the session's `closed` tells why.
}

/** Returns why this page cannot connect, if it cannot. */
export function whyUnsupported(): string | undefined {
  if ((globalThis as { isSecureContext?: boolean }).isSecureContext === false) {
    return "this page is not secure, so it has no WebTransport; open it over https, or from localhost";
  }
  if (typeof WebTransport === "undefined") return "this browser has no WebTransport, which the game needs";
  return undefined;
}

export class Link {
  /** The bytes that were written to a lane, and that the browser has not taken yet. */
  queuedBytes = 0;
  isRelayed = false;
  /** Why the link has not opened, if more is known than that a handshake has failed. */
  problem: string | undefined;
  /** It is undefined once the link has ended, so that nothing more is reported. */
  #events: LinkEvents | undefined;
  #transport: WebTransport | undefined;
  readonly #writers = new Map<number, Promise<Writer>>();
  #datagrams: Writer | undefined;
  #queuedDatagrams = 0;
  #streams = 0;
  #openStreams = 0;
  readonly #lanes = new Set<number>();
  #hasMainEnded = false;
  #onMainEnded = ignore;

  constructor(invite: Invite, events: LinkEvents) {
    this.#events = events;
    this.#run(invite).catch(() => this.#end(undefined));
  }

  get datagramBytes(): number {
    // Firefox drops a datagram above this size without a word, and raises the size soon after the handshake.
    return Math.min(this.#transport?.datagrams.maxDatagramSize ?? Infinity, MAX_DATAGRAM_BYTES);
  }

  send(lane: number, bytes: Uint8Array): void {
    const writer = this.#writers.get(lane) ?? this.#openLane(lane);
    this.#writers.set(lane, writer);
    this.queuedBytes += bytes.length;
    writer.then((open) => open.write(bytes)).then(() => (this.queuedBytes -= bytes.length), ignore);
  }

  sendDatagram(bytes: Uint8Array): void {
    if (!this.#datagrams || this.#queuedDatagrams >= MAX_QUEUED_DATAGRAMS) return;
    this.#queuedDatagrams++;
    const done = () => this.#queuedDatagrams--;
    this.#datagrams.write(bytes).then(done, done);
  }

  /** Closes at once. With no reason, the server takes the connection for lost, and keeps the session for a resume. */
  close(reason?: Uint8Array): void {
    this.#events = undefined;
    try {
      this.#transport?.close(reason ? { closeCode: CODE_CLOSED, reason: toBase32(reason) } : { closeCode: CODE_LOST });
    } catch {
      // Some browsers throw if the session has failed already.
    }
  }

  /** Finishes the lanes, and closes when the server has read them. A close would drop what is still on its way. */
  async finish(reason: Uint8Array): Promise<void> {
    this.#events = undefined;
    const timer = new Timer();
    await new Promise<void>((resolve) => {
      timer.set(CLOSE_WAIT, resolve);
      this.#onMainEnded = resolve;
      if (this.#hasMainEnded) resolve();
      this.#transport?.closed.then(() => resolve(), resolve);
      const finishLane = async (lane: number) => (await this.#writers.get(lane))?.close();
      const channels = [...this.#writers.keys()].filter((lane) => lane !== 0);
      Promise.allSettled(channels.map(finishLane))
        .then(() => finishLane(0))
        .catch(ignore);
    });
    timer.clear();
    this.close(reason);
  }

  async #run(invite: Invite): Promise<void> {
    const server = invite.code === undefined ? invite : await this.#lookUp(invite, invite.code);
    const transport = server && (await this.#dial(server, "/farcall/1"));
    if (!transport) return;
    transport.ready.then(() => this.#start(transport)).catch(ignore);
    this.#closedWith(await transport.closed);
  }

  async #dial({ address, key }: Invite, path: string): Promise<WebTransport | undefined> {
    const hashes = await Promise.resolve(key && certificateHashes(key));
    if (!this.#events) return undefined;
    this.#transport = new WebTransport(`https://${address}${path}`, hashes ? { serverCertificateHashes: hashes } : {});
    return this.#transport;
  }

  /** Asks the matchmaker for the host's web invite. If there is none, this ends the link. */
  async #lookUp(matchmaker: Invite, code: string): Promise<Invite | undefined> {
    const transport = await this.#dial(matchmaker, `/farcall/1/code/${code}`);
    if (!transport) return undefined;
    transport.ready.catch(ignore);
    const info = await transport.closed;
    const { host, isRelayed, problem } = readLookUp(matchmaker, info);
    this.isRelayed = isRelayed;
    this.problem = problem;
    if (!host) this.#closedWith(info);
    return host;
  }

  #closedWith({ closeCode = CODE_CLOSED, reason = "" }: WebTransportCloseInfo): void {
    this.#end(closeCode === CODE_CLOSED ? (fromBase32(reason) ?? new Uint8Array()) : undefined);
  }

  #start(transport: WebTransport): void {
    const datagrams: WebTransportDatagramDuplexStream & { createWritable?: () => WritableStream } = transport.datagrams;
    this.#datagrams = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    this.#report((events) => events.opened());
    void readAll(datagrams.readable as ReadableStream<Uint8Array>, (bytes) => {
      // The limit only bounds the work that one datagram can cause.
      if (bytes.length <= 2 * MAX_DATAGRAM_BYTES) this.#report((events) => events.datagram(bytes));
    });
    void readAll(transport.incomingUnidirectionalStreams as ReadableStream<ReadableStream<Uint8Array>>, (stream) => {
      if (++this.#streams <= LANES) void this.#readLane(stream);
      else this.#report((events) => events.failed(badValue("the server opened too many streams")));
    });
  }

  async #readLane(stream: ReadableStream<Uint8Array>): Promise<void> {
    let lane: number | undefined;
    this.#openStreams++;
    await readAll(stream, (chunk) => {
      const isFirst = lane === undefined;
      const number = (lane ??= chunk[0]);
      if (number === undefined) return;
      this.#report((events) => {
        if (isFirst && (number >= LANES || this.#lanes.has(number))) throw badValue("a stream is not a new lane");
        this.#lanes.add(number);
        events.data(number, isFirst ? chunk.subarray(1) : chunk);
      });
    });
    this.#openStreams--;
    if (lane === 0) {
      this.#hasMainEnded = true;
      this.#onMainEnded();
    }
    if (this.#hasMainEnded && this.#openStreams === 0) this.#report((events) => events.drained());
  }

  async #openLane(lane: number): Promise<Writer> {
    if (!this.#transport) throw new Error("the link is not open");
    const stream = (await this.#transport.createUnidirectionalStream()) as WritableStream<Uint8Array>;
    const writer = stream.getWriter();
    writer.write(Uint8Array.of(lane)).catch(ignore);
    return writer;
  }

  #report(report: (events: LinkEvents) => void): void {
    try {
      if (this.#events) report(this.#events);
    } catch (error) {
      this.#events?.failed(error);
    }
  }

  #end(reason: Uint8Array | undefined): void {
    this.#report((events) => events.closed(reason));
    this.#events = undefined;
  }
}

/** Reads until the stream ends or fails. */
async function readAll<T>(stream: ReadableStream<T>, take: (chunk: T) => void): Promise<void> {
  try {
    const reader = stream.getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) take(next.value);
  } catch {
    ignore();
  }
}
