// The server's table: its types, fields and methods, numbered as on the wire.

import { badValue } from "../errors.js";
import { type Shape, ShapeReader } from "../values/shape.js";
import { list, member, text } from "./record.js";

const MAX_FIELDS = 64;
/** Names are joined and compared for each frame, so their length must not be the server's choice. */
const MAX_NAME_LENGTH = 1024;

export interface Field {
  name: string;
  shape: Shape;
  holders: string;
  isLatest: boolean;
  isAngle: boolean;
  precision: number | undefined;
}

export interface Method {
  number: number;
  type: string;
  name: string;
  fullName: string;
  event: string | undefined;
  argNames: string[];
  args: Shape & { kind: "tuple" };
  reply: "none" | "value" | "stream";
  returns: Shape;
  runsOnServerOnly: boolean;
  isServersOwn: boolean;
  delivery: string;
  channel: string | undefined;
}

export interface PartType {
  name: string;
  isSingleton: boolean;
  fields: Field[];
  methods: Map<string, Method>;
}

export interface Table {
  types: PartType[];
  methods: Method[];
}

export function readTable(table: unknown): Table {
  if (member(table, "types") === undefined) throw badValue("the server sent no table");
  const shapes = new ShapeReader(member(table, "shapes"));
  const methods: Method[] = [];
  const types = list(member(table, "types")).map((type) => {
    const name = readName(member(type, "name"));
    const fields = list(member(type, "fields")).map((field) => readField(field, shapes));
    if (fields.length > MAX_FIELDS) throw badValue("a type has too many fields");
    const own = new Map<string, Method>();
    for (const item of list(member(type, "methods"))) {
      const method = readMethod(item, name, methods.length, shapes);
      methods.push(method);
      own.set(method.name, method);
    }
    return { name, isSingleton: member(type, "singleton") === true, fields, methods: own };
  });
  return { types, methods };
}

function readName(value: unknown): string {
  const name = text(value);
  if (name.length > MAX_NAME_LENGTH) throw badValue("a name in the table is too long");
  return name;
}

function optionalName(value: unknown): string | undefined {
  return value === undefined || value === null ? undefined : readName(value);
}

function readField(field: unknown, shapes: ShapeReader): Field {
  const precision = member(field, "precision");
  return {
    name: readName(member(field, "name")),
    shape: shapes.read(member(field, "shape")),
    holders: text(member(field, "holders")),
    isLatest: member(field, "latest") === true,
    isAngle: /^(\[|Option<)*Angle\b/.test(text(member(field, "type"))),
    precision: typeof precision === "number" ? precision : undefined,
  };
}

function readMethod(method: unknown, type: string, number: number, shapes: ShapeReader): Method {
  const get = (key: string) => member(method, key);
  const name = readName(get("name"));
  const args = list(get("args"));
  const returns = get("returns");
  return {
    number,
    type,
    name,
    fullName: `${type}.${name}`,
    event: optionalName(get("event")),
    argNames: args.map((arg) => readName(member(arg, "name"))),
    args: { kind: "tuple", items: args.map((arg) => shapes.read(member(arg, "shape"))) },
    reply: typeof returns !== "string" ? "none" : returns.startsWith("ReplyStream<") ? "stream" : "value",
    returns: shapes.read(get("returns_shape")),
    runsOnServerOnly: get("to") === "server",
    isServersOwn: get("from") === "server",
    delivery: text(get("delivery")),
    channel: optionalName(get("channel")),
  };
}
