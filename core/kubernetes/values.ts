import { isRecord } from "../objects";
import type { Values } from "./workloads";

/** Merges as Helm merges values files: maps key by key, and anything else by the later one. */
export function mergeValues(base: Values, overrides: Values): Values {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(overrides)) {
    const earlier = merged.get(key);
    if (value !== undefined)
      merged.set(key, isRecord(earlier) && isRecord(value) ? mergeValues(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}
