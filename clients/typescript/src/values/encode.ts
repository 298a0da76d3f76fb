// Encodes a value by its shape. The library encodes the scalars.

import { Encoder, ExtData } from "@msgpack/msgpack";

import { badValue, overLimit } from "../errors.js";
import type { AllLimits } from "../limits.js";
import { pack } from "../wire/bytes.js";
import { isRecord, variant } from "../wire/record.js";
import { EXT_I128, EXT_SOME, EXT_U128 } from "../wire/scan.js";
import { ANY, isNullable, type Members, type Shape, U8 } from "./shape.js";

const plain = new Encoder();
const wide = new Encoder({ useBigInt64: true });
const floats = {
  f32: new Encoder({ forceIntegerToFloat: true, forceFloat32: true }),
  f64: new Encoder({ forceIntegerToFloat: true }),
};

/** With `isCompact`, members and variants go by their positions. Throws if the value does not fit the shape. */
export function encode(value: unknown, shape: Shape, limits: AllLimits, isCompact = false): Uint8Array {
  const encoder = new ValueEncoder(limits.nesting);
  encoder.write(value, shape, isCompact, 0);
  return pack(encoder.pieces);
}

class ValueEncoder {
  readonly pieces: Uint8Array[] = [];

  constructor(readonly nesting: number) {}

  write(value: unknown, shape: Shape, isCompact: boolean, depth: number): void {
    if (depth > this.nesting) throw overLimit("nesting");
    const child = (item: unknown, itemShape: Shape) => this.write(item, itemShape, isCompact, depth + 1);
    const expect = (isRight: boolean, what: string) => {
      if (!isRight) throw badValue(`expected ${what}`);
    };
    switch (shape.kind) {
      case "any":
        this.#any(value, depth);
        break;
      case "unit":
        this.#scalar(null);
        break;
      case "bool":
      case "string":
        expect(typeof value === (shape.kind === "bool" ? "boolean" : "string"), `a ${shape.kind}`);
        this.#scalar(value);
        break;
      case "f32":
      case "f64":
        expect(typeof value === "number", "a number");
        this.pieces.push(floats[shape.kind].encode(value));
        break;
      case "int": {
        const name = `${shape.isSigned ? "an i" : "a u"}${shape.bits}`;
        expect(typeof value === "bigint" || Number.isSafeInteger(value), name);
        const number = BigInt(value as bigint | number);
        expect(
          (shape.isSigned ? BigInt.asIntN(shape.bits, number) : BigInt.asUintN(shape.bits, number)) === number,
          name,
        );
        this.#integer(number);
        break;
      }
      case "option":
        if (value === null || value === undefined) this.#scalar(null);
        else if (isNullable(shape.item)) this.#some(value, shape.item, isCompact, depth);
        else this.write(value, shape.item, isCompact, depth);
        break;
      case "bytes": {
        expect(value instanceof Uint8Array, "a Uint8Array");
        const bytes = value as Uint8Array;
        expect(bytes.length === (shape.length ?? bytes.length), `${shape.length ?? 0} bytes`);
        // Only an array of 16 or more bytes travels as `bin`.
        if ((shape.length ?? 16) >= 16) this.#scalar(bytes);
        else child([...bytes], { kind: "list", item: U8, length: undefined });
        break;
      }
      case "list":
      case "tuple": {
        expect(Array.isArray(value), "an array");
        const items = value as unknown[];
        const length = shape.kind === "tuple" ? shape.items.length : (shape.length ?? items.length);
        expect(items.length === length, `${length} items`);
        this.#header("array", length);
        for (const [index, item] of items.entries()) {
          child(item, shape.kind === "list" ? shape.item : (shape.items[index] ?? ANY));
        }
        break;
      }
      case "map": {
        expect(value instanceof Map, "a Map");
        const map = value as Map<unknown, unknown>;
        this.#header("map", map.size);
        for (const [key, item] of map) {
          child(key, shape.key);
          child(item, shape.value);
        }
        break;
      }
      case "struct":
        expect(typeof value === "object" && value !== null, "an object");
        this.#struct(value as Record<string, unknown>, shape, isCompact && shape.isCompact, depth);
        break;
      case "enum":
        this.#variant(value, shape, isCompact && shape.isCompact, depth);
    }
  }

  #struct(value: Record<string, unknown>, shape: Members, isCompact: boolean, depth: number): void {
    this.#header(isCompact ? "array" : "map", shape.members.length);
    for (const member of shape.members) {
      if (!isCompact) this.#scalar(member.name);
      // A class may have getters, so only what every object inherits is left out.
      const isInherited = member.name in Object.prototype && !Object.hasOwn(value, member.name);
      this.write(isInherited ? undefined : value[member.name], member.shape ?? ANY, isCompact, depth + 1);
    }
  }

  #variant(value: unknown, shape: Members, isCompact: boolean, depth: number): void {
    const [name, content] = variant(value) ?? [];
    const position = name === undefined ? -1 : (shape.positions.get(name) ?? -1);
    const member = shape.members[position];
    if (!member) throw badValue("expected a variant of the enum");
    if (member.shape) this.#header("map", 1);
    this.#scalar(isCompact ? position : name);
    if (member.shape) this.write(content, member.shape, isCompact, depth + 1);
  }

  #some(value: unknown, item: Shape, isCompact: boolean, depth: number): void {
    const [name, content] = variant(value) ?? [];
    if (name !== "Some") throw badValue("expected null or { Some }");
    const start = this.pieces.length;
    this.write(content, item, isCompact, depth + 1);
    const bytes = pack(this.pieces.splice(start));
    const EXT_8 = 0xc7;
    const looksLikeNone = bytes[0] === 0xc0 || (bytes[0] === EXT_8 && bytes[2] === EXT_SOME);
    if (looksLikeNone) this.pieces.push(Uint8Array.of(EXT_8, bytes.length, EXT_SOME));
    this.pieces.push(bytes);
  }

  #any(value: unknown, depth: number): void {
    if (typeof value === "bigint") this.#integer(value);
    else if (Array.isArray(value)) this.write(value, { kind: "list", item: ANY, length: undefined }, false, depth);
    else if (value instanceof Map) this.write(value, { kind: "map", key: ANY, value: ANY }, false, depth);
    else if (isRecord(value)) this.#any(new Map(Object.entries(value).filter(([, item]) => item !== undefined)), depth);
    else if (typeof value !== "object" || value === null || value instanceof Uint8Array) this.#scalar(value);
    else throw badValue("expected plain data");
  }

  #scalar(value: unknown): void {
    // Half of a surrogate pair is not UTF-8, and the server would refuse the whole call.
    this.pieces.push(plain.encode(typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : value));
  }

  #integer(number: bigint): void {
    if (Number.isSafeInteger(Number(number))) {
      this.#scalar(Number(number));
    } else if (number >= -(2n ** 63n) && number < 2n ** 64n) {
      this.pieces.push(wide.encode(number));
    } else if (number >= -(2n ** 127n) && number < 2n ** 128n) {
      const bytes = Uint8Array.from({ length: 16 }, (_, index) => Number((number >> BigInt(120 - 8 * index)) & 255n));
      this.#scalar(new ExtData(number < 0n ? EXT_I128 : EXT_U128, bytes));
    } else {
      throw badValue("an integer has more than 128 bits");
    }
  }

  #header(kind: "array" | "map", length: number): void {
    const [fixed, sized] = kind === "array" ? [0x90, 0xdc] : [0x80, 0xde];
    if (length < 16) this.pieces.push(Uint8Array.of(fixed + length));
    else if (length < 65_536) this.pieces.push(Uint8Array.of(sized, length >> 8, length));
    else this.pieces.push(Uint8Array.of(sized + 1, length >>> 24, length >> 16, length >> 8, length));
  }
}
