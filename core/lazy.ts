import { createRequire } from "node:module";

/**
 * Defers loading a module to its first use, so that a stack pays only for the SDKs that it needs.
 *
 * @example const eks = lazy<typeof import("./eks")>(__filename, "./eks");
 */
export function lazy<Module>(from: string, id: string): () => Module {
  return () => createRequire(from)(id) as Module;
}
