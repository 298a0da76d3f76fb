// The shapes of the server's table, with their names resolved. A shape may contain itself.

import { isRecord, list, member, text, variant } from "../wire/record.js";

/** A struct or an enum with a longer name is never compact. */
const MAX_COMPACT_NAME_BYTES = 64;

export interface Member {
  name: string;
  /** A unit variant has none. */
  shape: Shape | undefined;
}

export interface Members {
  kind: "struct" | "enum";
  members: Member[];
  positions: Map<string, number>;
  isCompact: boolean;
}

export type Shape =
  | { kind: "any" | "unit" | "bool" | "f32" | "f64" | "string" }
  | { kind: "int"; bits: number; isSigned: boolean }
  | { kind: "bytes"; length: number | undefined }
  | { kind: "option"; item: Shape }
  | { kind: "list"; item: Shape; length: number | undefined }
  | { kind: "tuple"; items: Shape[] }
  | { kind: "map"; key: Shape; value: Shape }
  | Members;

export const ANY: Shape = { kind: "any" };
export const U8: Shape = { kind: "int", bits: 8, isSigned: false };

/** Whether `Some(x)` needs a wrapper, because `x` may be null itself. */
export function isNullable(shape: Shape): boolean {
  return shape.kind === "option" || shape.kind === "unit";
}

export class ShapeReader {
  readonly #named = new Map<string, Shape>();

  constructor(definitions: unknown) {
    const entries = Object.entries(isRecord(definitions) ? definitions : {});
    // Each name gets its object first, so that no definition is followed while another is read.
    for (const [name] of entries) this.#named.set(name, { kind: "any" });
    for (const [name, definition] of entries) {
      const shape = this.read(definition);
      const isDefinition = shape.kind === "struct" || shape.kind === "enum";
      if (isDefinition) Object.assign(this.#named.get(name) ?? {}, shape);
    }
  }

  /** A shape that this client does not know counts as `any`. */
  read(value: unknown): Shape {
    const [kind, content] = variant(value) ?? ["any"];
    switch (kind) {
      case "unit":
      case "bool":
      case "f32":
      case "f64":
      case "string":
        return { kind };
      case "char":
        return { kind: "string" };
      case "bytes":
        return { kind, length: undefined };
      case "id":
      case "peer":
        return this.read("u64");
      case "option":
        return { kind, item: this.read(content) };
      case "list":
        return this.#sequence(content, undefined);
      case "array":
        return this.#sequence(list(content)[0], Number(list(content)[1]));
      case "tuple":
        return { kind, items: list(content).map((item) => this.read(item)) };
      case "map":
        return { kind, key: this.read(list(content)[0]), value: this.read(list(content)[1]) };
      case "struct":
      case "enum":
        return this.#members(kind, list(content));
      case "named":
        return this.#named.get(text(content)) ?? ANY;
      default:
        if (!/^[ui](8|16|32|64|128)$/.test(kind)) return ANY;
        return { kind: "int", bits: Number(kind.slice(1)), isSigned: kind.startsWith("i") };
    }
  }

  #sequence(item: unknown, length: number | undefined): Shape {
    return item === "u8" ? { kind: "bytes", length } : { kind: "list", item: this.read(item), length };
  }

  #members(kind: Members["kind"], items: unknown[]): Members {
    const members = items.map((item) => {
      const shape = member(item, "shape");
      return { name: text(member(item, "name")), shape: shape === undefined ? undefined : this.read(shape) };
    });
    const encoder = new TextEncoder();
    return {
      kind,
      members,
      positions: new Map(members.map(({ name }, position) => [name, position])),
      isCompact: members.every(({ name }) => encoder.encode(name).length <= MAX_COMPACT_NAME_BYTES),
    };
  }
}
