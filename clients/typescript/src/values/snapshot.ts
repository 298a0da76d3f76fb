// Copies a value that will be encoded later. `structuredClone` would refuse a proxy, and would lose a class's getters.

export function snapshot(value: unknown): unknown {
  const copies = new Map<object, unknown>();
  const copy = (item: unknown): unknown => {
    if (typeof item !== "object" || item === null) return item;
    if (copies.has(item)) return copies.get(item);
    // An object that is met again within itself stands for itself.
    copies.set(item, item);
    const made = copyObject(item, copy);
    copies.set(item, made);
    return made;
  };
  return copy(value);
}

function copyObject(value: object, copy: (item: unknown) => unknown): unknown {
  if (value instanceof Uint8Array) return Uint8Array.from(value);
  if (Array.isArray(value)) return value.map(copy);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [copy(key), copy(item)]));
  const prototype = Object.getPrototypeOf(value) as object | null;
  // A getter may read private fields, which no copy has.
  if (hasGetters(prototype)) return value;
  return Object.setPrototypeOf(
    Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item)])),
    prototype,
  );
}

function hasGetters(prototype: object | null): boolean {
  if (prototype === null || prototype === Object.prototype) return false;
  const hasOwn = Object.values(Object.getOwnPropertyDescriptors(prototype)).some((member) => "get" in member);
  return hasOwn || hasGetters(Object.getPrototypeOf(prototype) as object | null);
}
