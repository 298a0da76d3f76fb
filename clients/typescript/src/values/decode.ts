// Decodes a value by its shape, in the compact form or with its names.
//
// The library decodes the scalars. Containers are read here, because a key may be of any type, and because each
// container counts against the limits before it is built.

import { Decoder } from "@msgpack/msgpack";

import { badValue, overLimit } from "../errors.js";
import type { AllLimits } from "../limits.js";
import { fromBigEndian } from "../wire/bytes.js";
import { EXT_I128, EXT_NAMED, EXT_SOME, EXT_U128, type Head, headAt, NIL, valueEnd } from "../wire/scan.js";
import { noteWork } from "../work.js";
import { ANY, isNullable, type Members, type Shape, U8 } from "./shape.js";

/** About what a JavaScript engine needs for a scalar in a container, and for an empty container. */
const NODE_BYTES = 24;
const CONTAINER_BYTES = 192;
/** The members that a value leaves out are filled in. These two keep that work in proportion to the bytes received. */
const FREE_BYTES = 8192;
const MAX_GROWTH = 1024;

const scalars = new Decoder({ useBigInt64: true });
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

export interface Decoded {
  value: unknown;
  /** An estimate of the memory that the value takes. */
  size: number;
}

/** `bytes` must be one whole value. The result shares no memory with them. */
export function decode(bytes: Uint8Array, shape: Shape, limits: AllLimits): Decoded {
  const decoder = new ValueDecoder(bytes, limits);
  const head = headAt(bytes, 0);
  if (head.kind === "ext" && bytes[head.start - 1] === EXT_NAMED) decoder.position = head.start;
  const value = decoder.read(shape, 0);
  if (decoder.position !== bytes.length) throw misfit();
  return { value, size: decoder.size };
}

/** Returns the value of a field that the server has not set: zero, false, empty or the first variant. */
export function emptyValue(shape: Shape, limits: AllLimits): Decoded {
  const decoder = new ValueDecoder(new Uint8Array(), limits);
  return { value: decoder.empty(shape, 0), size: decoder.size };
}

const misfit = () => badValue("the value does not fit its shape");

class ValueDecoder {
  position = 0;
  size = 0;
  readonly #maxSize: number;

  constructor(
    readonly bytes: Uint8Array,
    readonly limits: AllLimits,
  ) {
    this.#maxSize = Math.min(limits.decodedBytes, FREE_BYTES + MAX_GROWTH * bytes.length);
  }

  read(shape: Shape, depth: number): unknown {
    if (shape.kind === "option") return this.#option(shape.item, depth);
    const at = this.position;
    const head = this.#head(depth);
    const scalar = () => scalars.decode(this.bytes.subarray(at, head.end));
    const child = (item: Shape) => this.read(item, depth + 1);
    switch (shape.kind) {
      case "any":
        return this.#any(head, scalar, depth);
      case "unit":
        if (head.kind === "nil") return null;
        break;
      case "bool":
        if (head.kind === "bool") return scalar();
        break;
      case "f32":
      case "f64":
        if (head.kind === "float" || head.kind === "int") return Number(scalar());
        break;
      case "int": {
        const number = head.kind === "int" ? BigInt(scalar() as number | bigint) : this.#wideInteger(head);
        const wrapped = shape.isSigned ? BigInt.asIntN(shape.bits, number) : BigInt.asUintN(shape.bits, number);
        if (wrapped === number) return shape.bits > 32 ? number : Number(number);
        break;
      }
      case "string":
        if (head.kind === "string") return this.#string(head);
        break;
      case "bytes":
        if (head.kind === "bin") return this.#binary(head);
        if (head.kind === "array") return Uint8Array.from(this.#items(head, () => child(U8)) as number[]);
        break;
      case "list":
        if (head.kind === "array" && head.children === (shape.length ?? head.children)) {
          return this.#items(head, () => child(shape.item));
        }
        if (head.kind === "bin" && head.start === head.end && !shape.length) return [];
        break;
      case "tuple":
        if (head.kind === "array" && head.children === shape.items.length) return shape.items.map(child);
        if (head.kind === "bin" && head.end - head.start === shape.items.length) return [...this.#binary(head)];
        break;
      case "map":
        if (head.kind === "map") return new Map(this.#entries(head, shape.key, shape.value, depth));
        break;
      case "struct":
        return this.#struct(shape, head, depth);
      case "enum":
        return this.#variant(shape, head, at, depth);
    }
    throw misfit();
  }

  empty(shape: Shape, depth: number): unknown {
    this.#count(NODE_BYTES, depth);
    const child = (item: Shape | undefined) => this.empty(item ?? ANY, depth + 1);
    switch (shape.kind) {
      case "any":
      case "unit":
      case "option":
        return null;
      case "bool":
        return false;
      case "int":
        return shape.bits > 32 ? 0n : 0;
      case "f32":
      case "f64":
        return 0;
      case "string":
        return "";
    }
    this.#count(CONTAINER_BYTES, depth);
    switch (shape.kind) {
      case "bytes":
        this.#count(shape.length ?? 0, depth);
        return new Uint8Array(shape.length ?? 0);
      case "list":
        this.#count(shape.length ?? 0, depth);
        return Array.from({ length: shape.length ?? 0 }, () => child(shape.item));
      case "tuple":
        return shape.items.map(child);
      case "map":
        return new Map();
      case "struct":
        return Object.fromEntries(shape.members.map((member) => [member.name, child(member.shape)]));
      case "enum": {
        const first = shape.members[0];
        return first?.shape ? { [first.name]: child(first.shape) } : first?.name;
      }
    }
  }

  #count(bytes: number, depth: number): void {
    if (depth > this.limits.nesting) throw overLimit("nesting");
    if (!(bytes >= 0 && (this.size += bytes) <= this.#maxSize)) throw overLimit("decoded_bytes");
    noteWork(bytes);
  }

  #head(depth: number): Head {
    const head = headAt(this.bytes, this.position);
    if (head.end + head.children > this.bytes.length) throw badValue("a value is cut short");
    const isContainer = head.kind === "map" || head.kind === "bin" || head.kind === "ext";
    this.#count(isContainer ? CONTAINER_BYTES : head.kind === "array" ? 2 * NODE_BYTES : NODE_BYTES, depth);
    this.position = head.end;
    return head;
  }

  #option(item: Shape, depth: number): unknown {
    if (this.bytes[this.position] === NIL) {
      this.#head(depth);
      return null;
    }
    if (!isNullable(item)) return this.read(item, depth);
    const head = headAt(this.bytes, this.position);
    if (head.kind === "ext" && this.bytes[head.start - 1] === EXT_SOME) this.position = head.start;
    this.#count(2 * NODE_BYTES, depth);
    return { Some: this.read(item, depth + 1) };
  }

  /** With no shape to go by, every integer is a `bigint` and every float a `number`. */
  #any(head: Head, scalar: () => unknown, depth: number): unknown {
    switch (head.kind) {
      case "int":
        return BigInt(scalar() as number | bigint);
      case "string":
        return this.#string(head);
      case "bin":
        return this.#binary(head);
      case "ext":
        return this.bytes[head.start - 1] === EXT_SOME ? null : this.#wideInteger(head);
      case "array":
        return this.#items(head, () => this.read(ANY, depth + 1));
      case "map": {
        const entries = this.#entries(head, ANY, ANY, depth);
        // `fromEntries` defines its properties, so a key such as `__proto__` is only a key.
        return entries.every(([key]) => typeof key === "string") ? Object.fromEntries(entries) : new Map(entries);
      }
      default:
        return scalar();
    }
  }

  #wideInteger({ kind, start, end }: Head): bigint {
    const type = this.bytes[start - 1];
    if (kind !== "ext" || end - start !== 16 || (type !== EXT_I128 && type !== EXT_U128)) throw misfit();
    const number = fromBigEndian(this.bytes.subarray(start, end));
    return type === EXT_I128 ? BigInt.asIntN(128, number) : number;
  }

  #string({ start, end }: Head): string {
    this.#count(2 * (end - start), 0);
    return utf8.decode(this.bytes.subarray(start, end));
  }

  #binary({ start, end }: Head): Uint8Array {
    this.#count(end - start, 0);
    return this.bytes.slice(start, end);
  }

  #items<T>(head: Head, read: () => T): T[] {
    const items = [];
    for (let left = head.kind === "map" ? head.children / 2 : head.children; left > 0; left--) items.push(read());
    return items;
  }

  #entries(head: Head, key: Shape, value: Shape, depth: number): [unknown, unknown][] {
    return this.#items(head, () => [this.read(key, depth + 1), this.read(value, depth + 1)]);
  }

  /** Reads the name or the position of a member, and returns its position. */
  #memberKey(shape: Members, depth: number): number {
    const key = this.read(ANY, depth);
    return typeof key === "bigint" ? Number(key) : typeof key === "string" ? (shape.positions.get(key) ?? -1) : -1;
  }

  #struct(shape: Members, head: Head, depth: number): object {
    const child = (item: Shape | undefined) => this.read(item ?? ANY, depth + 1);
    this.#count(NODE_BYTES, depth);
    if (head.kind === "array" && head.children === shape.members.length) {
      return Object.fromEntries(shape.members.map((member) => [member.name, child(member.shape)]));
    }
    if (head.kind !== "map") throw misfit();
    const values = new Map<number, unknown>();
    for (let left = head.children / 2; left > 0; left--) {
      const position = this.#memberKey(shape, depth);
      const member = shape.members[position];
      if (member) values.set(position, child(member.shape));
      else this.position = valueEnd(this.bytes, this.position);
    }
    return Object.fromEntries(
      shape.members.map((member, position) => [
        member.name,
        values.has(position) ? values.get(position) : this.empty(member.shape ?? ANY, depth + 1),
      ]),
    );
  }

  #variant(shape: Members, head: Head, at: number, depth: number): unknown {
    const hasContent = head.kind === "map" && head.children === 2;
    if (!hasContent) this.position = at;
    const variant = shape.members[this.#memberKey(shape, depth)];
    if (!variant || hasContent !== (variant.shape !== undefined)) throw misfit();
    return variant.shape ? { [variant.name]: this.read(variant.shape, depth + 1) } : variant.name;
  }
}
