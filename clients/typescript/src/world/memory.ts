import { overLimit } from "../errors.js";

/** An estimate of the memory that the objects take. */
export class Memory {
  #bytes = 0;

  constructor(readonly maxBytes: number) {}

  /** Histories grow only while this is true, so that the rest is left for the objects. */
  get isPlentiful(): boolean {
    return this.#bytes < this.maxBytes / 2;
  }

  add(bytes: number): void {
    this.#bytes += bytes;
    if (bytes > 0 && this.#bytes > this.maxBytes) throw overLimit("world_bytes");
  }
}
