// The codes of a `Motion` frame. Bit operators have only 32 bits, so the arithmetic is in doubles.

import { badValue } from "../errors.js";
import { unzigzag } from "./bytes.js";

export class BitReader {
  #position = 0;

  constructor(readonly source: Uint8Array) {}

  take(count: number): number {
    if (count > 53) throw badValue("a number is too large");
    let number = 0;
    for (let scale = 1; count > 0; count--, scale *= 2) {
      const byte = this.source[this.#position >> 3];
      if (byte === undefined) throw badValue("a list of bits is cut short");
      number += ((byte >> (this.#position++ & 7)) & 1) * scale;
    }
    return number;
  }

  small(): number {
    const width = this.#unary();
    return 2 ** width - 1 + this.take(width);
  }

  steps(count: number): number[] {
    const width = this.small();
    return Array.from({ length: count }, () => unzigzag(this.#unary() * 2 ** width + this.take(width)));
  }

  #unary(): number {
    let zeros = 0;
    while (this.take(1) === 0) zeros++;
    return zeros;
  }
}
