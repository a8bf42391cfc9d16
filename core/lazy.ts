import { createRequire } from "node:module";

/**
 * Defers loading a module to its first use, so that a stack pays only for the SDKs that it needs.
 *
 * @example const eks = lazy<typeof import("./eks")>(__filename, "./eks");
 */
export function lazy<Module>(from: string, id: string): () => Module {
  return () => createRequire(from)(id) as Module;
}

/** Makes each named thing once, when it is first asked for. */
export function memoize<Value>(make: (name: string) => Value): (name: string) => Value {
  const made = new Map<string, Value>();
  return (name) => {
    if (!made.has(name)) made.set(name, make(name));
    return made.get(name) as Value;
  };
}
