import { own } from "../objects";
import type { K0sIdentityInputs, K0sIdentityOutputs } from "../resources/k0s";
import { quorumOf } from "./quorum";

type Generations = K0sIdentityInputs["generations"];

/** The members whose generation has ever risen, the latest first. A run that failed may have left any of them to do. */
export function rebuiltAfter(
  olds: (Pick<K0sIdentityOutputs, "rebuilt"> & { readonly generations?: Generations }) | undefined,
  generations: Generations = {},
): string[] {
  if (!olds) return [];
  const raised = Object.entries(generations).filter(([name, now]) => now > (own(olds.generations ?? {}, name) ?? 1));
  const earlier = (olds.rebuilt ?? []).filter((name) => Object.hasOwn(generations, name));
  return [...new Set([...raised.map(([name]) => name), ...earlier])];
}

/**
 * The members that are rebuilt in turn, in their order. A majority of the controllers stays out of the line, since
 * every turn works through them.
 */
export function rebuildLine(
  rebuilt: readonly string[],
  controllers: readonly string[],
  workers: readonly string[],
): string[] {
  const spare = controllers.length - quorumOf(controllers.length);
  const lined = rebuilt.filter((name) => controllers.includes(name)).slice(0, spare);
  return [...controllers.filter((name) => lined.includes(name)), ...workers.filter((name) => rebuilt.includes(name))];
}
