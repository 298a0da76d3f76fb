// The objects that the client sees. Each change queues the game's callbacks for it.

import { badValue } from "../errors.js";
import { topic } from "../listeners.js";
import type { ServerClock } from "../session/clock.js";
import type { SessionContext } from "../session/session.js";
import type { Id, PeerId } from "../types.js";
import type { Welcome } from "../wire/greeting.js";
import type { Field } from "../wire/table.js";
import { noteWork } from "../work.js";
import { Memory } from "./memory.js";
import type { Notifications } from "./notifications.js";
import { Part, type WorldObject } from "./part.js";
import { RenderClock } from "./render-clock.js";

/** This includes the object's entry among its parent's children. */
const OBJECT_BYTES = 640;

type Why = "despawned" | "out_of_sight" | "detached" | "moved";

export class World {
  readonly memory: Memory;
  readonly renderClock: RenderClock;
  readonly #objects = new Map<bigint, WorldObject>();
  readonly #byHandle = new Map<number, Part>();
  readonly #byType = new Map<string, Set<Part>>();
  /** A parent may arrive after its child, so the children are not kept in the parent. */
  readonly #children = new Map<bigint, Set<Id>>();

  constructor(
    readonly welcome: Welcome,
    readonly context: SessionContext,
    clock: ServerClock,
    readonly notifications: Notifications,
  ) {
    this.memory = new Memory(context.limits.worldBytes);
    this.renderClock = new RenderClock(clock);
  }

  objectId(offset: bigint): Id {
    return BigInt.asUintN(64, this.welcome.origin + offset) as Id;
  }

  peerId(offset: bigint): PeerId {
    return (offset && BigInt.asUintN(64, this.welcome.origin + offset)) as PeerId;
  }

  object(id: bigint): WorldObject | undefined {
    return this.#objects.get(id);
  }

  part(handle: number): Part | undefined {
    return this.#byHandle.get(handle);
  }

  ofType(type: string): Iterable<Part> {
    return this.#byType.get(type) ?? [];
  }

  /** Returns the parts of an object, or the part of the singleton with this name. */
  partsOf(target: bigint | string): Part[] {
    if (typeof target !== "string") return [...(this.object(target)?.parts.values() ?? [])];
    const [first] = this.ofType(target);
    return first?.type.isSingleton ? [first] : [];
  }

  children(id: bigint): Id[] {
    return [...(this.#children.get(id) ?? [])];
  }

  /** A private value may arrive late, in a datagram, after the client has lost the right to it. */
  holds(object: WorldObject, { holders }: Field): boolean {
    if (holders === "owner") return object.owner === this.welcome.peer;
    return holders === "everyone" || (holders === "group" && object.isMember);
  }

  addObject(id: Id, owner: PeerId): void {
    if (this.#objects.has(id)) return;
    this.memory.add(OBJECT_BYTES);
    this.#objects.set(id, { id, owner, parent: undefined, isMember: false, parts: new Map() });
  }

  addPart(object: WorldObject, handle: number, typeNumber: number): Part {
    const type = this.welcome.table.types[typeNumber];
    if (!type) throw badValue("a part of a type that is not in the table");
    if (this.#byHandle.has(handle) || object.parts.has(type.name)) throw badValue("a part that is here already");
    const part = new Part(object, type, handle, this.memory);
    object.parts.set(type.name, part);
    this.#byHandle.set(handle, part);
    this.#byType.set(type.name, (this.#byType.get(type.name) ?? new Set<Part>()).add(part));
    this.#notify("appear", part, () => [part.fields]);
    return part;
  }

  noteChanged(part: Part, names: readonly string[]): void {
    if (names.length > 0) this.#notify("change", part, () => [part.fields, names]);
  }

  setOwner(object: WorldObject, owner: PeerId): void {
    object.owner = owner;
    for (const part of object.parts.values()) this.#notify("owner", part, () => [owner]);
    this.#forgetPrivateFields(object);
  }

  setMember(object: WorldObject, isMember: boolean): void {
    object.isMember = isMember;
    this.#forgetPrivateFields(object);
  }

  setParent(object: WorldObject, parent: Id | undefined): void {
    this.#leaveParent(object);
    object.parent = parent;
    if (parent !== undefined) this.#children.set(parent, (this.#children.get(parent) ?? new Set<Id>()).add(object.id));
    for (const part of object.parts.values()) this.#notify("parent", part, () => [parent]);
  }

  removePart(part: Part, why: Why): void {
    part.object.parts.delete(part.type.name);
    this.#byHandle.delete(part.handle);
    this.#byType.get(part.type.name)?.delete(part);
    part.release();
    this.#notify("gone", part, () => [part.fields, why]);
  }

  removeObject(object: WorldObject, why: Why): void {
    for (const part of object.parts.values()) this.removePart(part, why);
    this.#leaveParent(object);
    this.#objects.delete(object.id);
    this.memory.add(-OBJECT_BYTES);
  }

  /** Removes everything, because the client has left the zone. */
  clear(): void {
    for (const object of this.#objects.values()) this.removeObject(object, "moved");
    this.notifications.deliver();
  }

  #leaveParent({ id, parent }: WorldObject): void {
    if (parent === undefined) return;
    const siblings = this.#children.get(parent);
    siblings?.delete(id);
    if (siblings?.size === 0) this.#children.delete(parent);
  }

  #forgetPrivateFields(object: WorldObject): void {
    for (const part of object.parts.values()) {
      noteWork(part.baseBytes);
      const lost = part.slots.filter((slot) => slot.value !== undefined && !this.holds(object, slot.field));
      for (const slot of lost) part.forget(slot);
      const names = lost.map(({ field }) => field.name);
      this.noteChanged(part, names);
    }
  }

  #notify(kind: string, part: Part, args: () => unknown[]): void {
    const { listeners } = this.context;
    noteWork(part.baseBytes);
    const name = topic(kind, part.type.name);
    if (listeners.has(name)) this.notifications.add(() => listeners.emit(name, part.object.id, ...args()));
  }
}
